#include "app/clients/references.h"

#include "core/pin/portable.h"

static const struct {
    const char *name;
    enum reference_kind kind;
    bool editors_only;
} known[] = {
    { "HOME", REFERENCE_HOME, false },
    { "PWD", REFERENCE_WORKSPACE, false },
    { "CLAUDE_PROJECT_DIR", REFERENCE_WORKSPACE, false },
    { "workspaceFolder", REFERENCE_WORKSPACE, false },
    { "workspaceRoot", REFERENCE_WORKSPACE, true },
    { "workspaceFolderBasename", REFERENCE_WORKSPACE_NAME, true },
    { "userHome", REFERENCE_HOME, true },
    { "pathSeparator", REFERENCE_SLASH, true },
    { "/", REFERENCE_SLASH, true },
};

/* What stands between the braces. */
static void classify(struct arena *arena, enum expansion expansion, struct str inside,
                     struct piece *out)
{
    bool prefixed = expansion == EXPANDS_EDITOR || expansion == EXPANDS_OPENCODE;
    const char *split = str_find(inside, prefixed ? STR(":") : STR(":-"));
    struct str first = split ? str_head(inside, (size_t)(split - inside.ptr)) : inside;
    const char *second = split ? str_dup(arena, str_from(inside, first.len + 2 - prefixed)) : NULL;
    out->name = prefixed && second ? second : str_dup(arena, first);
    out->fallback = prefixed ? NULL : second;
    if (prefixed && second && !str_is(first, "env")) {
        out->kind = str_is(first, "file") ? REFERENCE_FILE : REFERENCE_OPAQUE;
        return;
    }
    out->kind = is_variable_name(str_of(out->name)) ? REFERENCE_VARIABLE : REFERENCE_OPAQUE;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(out->name, known[i].name) == 0 &&
            (!known[i].editors_only || expansion == EXPANDS_EDITOR))
            out->kind = known[i].kind;
}

/* The length of the reference that `text` starts with, or 0. */
static size_t reference_at(enum expansion expansion, struct str text, struct str *inside)
{
    size_t opening = expansion == EXPANDS_OPENCODE
                         ? str_starts(text, "{env:") || str_starts(text, "{file:")
                     : expansion != EXPANDS_NOTHING && str_starts(text, "${") ? 2
                                                                              : 0;
    const char *end = opening ? memchr(text.ptr, '}', text.len) : NULL;
    if (end) {
        *inside = str_from(str_head(text, (size_t)(end - text.ptr)), opening);
        return inside->len ? opening + inside->len + 1 : 0;
    }
    if (expansion != EXPANDS_SHELL || !str_starts(text, "$"))
        return 0;
    *inside = (struct str){ text.ptr + 1, 0 };
    while (inside->len + 1 < text.len &&
           str_only((struct str){ inside->ptr + inside->len, 1 }, ALPHANUMERIC "_"))
        inside->len++;
    return is_variable_name(*inside) ? inside->len + 1 : 0;
}

bool piece_next(struct arena *arena, enum expansion expansion, struct str *rest, struct piece *out)
{
    struct str inside;
    size_t len = reference_at(expansion, *rest, &inside);
    *out = (struct piece){ 0 };
    if (len)
        classify(arena, expansion, inside, out);
    else
        while (len < rest->len && !reference_at(expansion, str_from(*rest, len), &inside))
            len++;
    out->text = str_head(*rest, len);
    *rest = str_from(*rest, len);
    return len;
}
