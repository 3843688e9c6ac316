#include "app/clients/env_override.h"

#include "app/clients/references.h"
#include "base/path.h"

bool path_is_outside_project(const char *path, const char *root)
{
    return path[0] == '/' && path_is_plain(path) && !strpbrk(path, "${") &&
           !path_below(path, root) && !path_below(path, "/proc") && !path_below(path, "/dev");
}

/* "~" for the home, "$" for the client's own PATH, or NULL. A reference that the client might leave
 * as it is written would be a relative folder. */
static const char *stand_in(const struct piece *piece, enum expansion expansion)
{
    if (piece->fallback || (expansion == EXPANDS_EDITOR && !str_starts(piece->text, "${env:") &&
                            !str_is(piece->text, "${userHome}")))
        return NULL;
    if (piece->kind == REFERENCE_HOME)
        return "~";
    return piece->kind == REFERENCE_VARIABLE && strcmp(piece->name, "PATH") == 0 ? "$" : NULL;
}

/* A checkout may be anywhere in a home, but hardly where tools install themselves. */
static bool folder_is_safe(const char *folder, const char *root)
{
    if (strcmp(folder, "~/bin") == 0 || str_starts(str_of(folder), "~/."))
        return path_is_plain(folder) && !strpbrk(folder + 1, "$~");
    return strcmp(folder, "$") == 0 ||
           (!strchr(folder, '~') && path_is_outside_project(folder, root));
}

static bool search_is_safe(struct arena *arena, struct str text, enum expansion expansion,
                           const char *root)
{
    struct buf folders = { .arena = arena };
    for (struct piece piece; piece_next(arena, expansion, &text, &piece);) {
        const char *part = piece.kind ? stand_in(&piece, expansion) : str_dup(arena, piece.text);
        if (!part || (!piece.kind && strpbrk(part, "$~")))
            return false;
        buf_puts(&folders, part);
    }
    buf_putc(&folders, ':'); /* an empty last one is the current folder */
    for (struct str rest = buf_str(&folders), folder; str_next(&rest, ':', &folder);) {
        folder.len -= folder.len > 1 && str_ends(folder, "/");
        if (!folder_is_safe(str_dup(arena, folder), root))
            return false;
    }
    return true;
}

bool env_overrides_gate(struct arena *arena, const struct variable *variable,
                        enum expansion expansion, const char *root)
{
    if (!variable->written && !variable->is_from_file)
        return false;
    if (strcmp(variable->name, "PATH") != 0)
        return variable_name_overrides_gate(variable->name);
    return variable->is_from_file
               ? !search_is_safe(arena, str_of(variable->value), EXPANDS_NOTHING, root)
               : !search_is_safe(arena, str_of(variable->written), expansion, root);
}

bool env_overrides_hook(struct arena *arena, const struct variable *variable, const char *root)
{
    struct str name = str_of(variable->name);
    return env_overrides_gate(arena, variable, EXPANDS_NOTHING, root) ||
           str_starts(name, "BASH_FUNC_") ||
           str_among(name,
                     WORDS("BASH_ENV", "ZDOTDIR", "SHELL", "CLAUDE_CODE_SHELL",
                           "CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR"));
}
