#include "core/pin/portable.h"

#include "base/path.h"

bool is_variable_name(struct str name)
{
    return name.len && str_only(name, ALPHANUMERIC "_") && !str_only(str_head(name, 1), DIGITS);
}

const char *portable_path(struct arena *arena, const struct machine *machine, const char *path)
{
    struct buf out = { .arena = arena };
    const char *rest = machine->workspace ? path_below(path, machine->workspace) : NULL;
    if (machine->plugin && path_below(path, machine->plugin)) {
        rest = path_below(path, machine->plugin);
        buf_puts(&out, PLUGIN_ROOT);
    } else if (rest) {
        buf_puts(&out, "${workspace}");
    } else if (strcmp(machine->home, "/") != 0 && (rest = path_below(path, machine->home))) {
        buf_puts(&out, "~");
    }
    if (rest && *rest)
        buf_putc(&out, '/');
    for (const char *p = rest ? rest : path; *p; p++) {
        if (p[0] == '$' && p[1] == '{')
            buf_putc(&out, '$');
        buf_putc(&out, *p);
    }
    return buf_str(&out).ptr;
}

int portable_check_path(const char *value, struct error *err)
{
    struct str rest = str_of(value);
    struct str part = STR("");
    bool rooted =
        str_next(&rest, '/', &part) && str_among(part, WORDS("", "~", "${workspace}", PLUGIN_ROOT));
    if (!rooted)
        return error_set(err, "a path must start with /, ~ or ${workspace}");
    for (const char *at = value + part.len; (at = strstr(at, "${")); at += 2)
        if (at[-1] != '$')
            return error_set(err, "a path may use ~ and ${workspace}, but no variable");
    return path_is_plain(value) ? 0
                                : error_set(err, "a path may not hold . or .. or an empty name");
}

struct reference {
    struct str name;
    const char *fallback; /* NULL if there is none */
};

/* Moves plain text from `rest` to `out` up to the next reference. False at the end. */
static bool next_reference(struct str *rest, struct buf *out, struct reference *reference)
{
    while (rest->len) {
        struct str inside = str_starts(*rest, "${") ? str_until(str_from(*rest, 2), "}") : STR("");
        const char *split = str_find(inside, STR(":-"));
        struct str name = split ? str_head(inside, (size_t)(split - inside.ptr)) : inside;
        if (is_variable_name(name) && inside.len + 2 < rest->len) {
            reference->name = name;
            reference->fallback =
                split ? str_dup(out->arena, str_from(inside, name.len + 2)) : NULL;
            *rest = str_from(*rest, inside.len + 3);
            return true;
        }
        bool escaped = str_starts(*rest, "$${");
        buf_add(out, escaped ? STR("${") : str_head(*rest, 1));
        *rest = str_from(*rest, escaped ? 3 : 1);
    }
    return false;
}

int portable_expand(struct arena *arena, const struct machine *machine, const char *word,
                    const char **out, struct error *err)
{
    struct buf text = { .arena = arena };
    struct str rest = str_of(word);
    if (str_is(rest, "~") || str_starts(rest, "~/")) {
        buf_puts(&text, machine->home);
        rest = str_from(rest, 1);
    }
    for (struct reference reference; next_reference(&rest, &text, &reference);) {
        const char *name = str_dup(arena, reference.name);
        bool is_workspace = strcmp(name, "workspace") == 0;
        const char *value;
        if (is_workspace)
            value = machine->workspace;
        else if (strcmp(name, "plugin") == 0)
            value = machine->plugin;
        else
            value = strcmp(name, "data") == 0 ? machine->data : machine_variable(machine, name);
        if (reference.fallback && (!value || !*value))
            value = reference.fallback;
        if (!value && is_workspace)
            return error_set(err,
                             "${workspace} has a meaning only in a project's .pinlatch folder");
        if (!value)
            return error_set(err, "the variable %s is not set; set it where pinlatch is started",
                             name);
        buf_puts(&text, value);
    }
    *out = buf_str(&text).ptr;
    return 0;
}

void portable_variables(struct arena *arena, const char *word, struct strv *names)
{
    struct buf ignored = { .arena = arena };
    struct str rest = str_of(word);
    for (struct reference reference; next_reference(&rest, &ignored, &reference);)
        if (!str_among(reference.name, WORDS("workspace", "plugin", "data")))
            strv_add_once(arena, names, str_dup(arena, reference.name));
}
