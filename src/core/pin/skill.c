#include "core/pin/skill.h"

static const struct {
    const char *key, *prefix;
} kinds[RUNTIMES] = { { "python", "pypi:" }, { "node", "npm:" } };

struct strv skill_wants(struct arena *arena, const struct skill *skill, enum runtime kind)
{
    struct strv wanted = { 0 };
    if (!skill->own_packages_off)
        wanted = strv_copy(arena, kind == RUNTIME_PYTHON ? &skill->scan.python_packages
                                                         : &skill->scan.node_packages);
    EACH(spec, skill->with)
        if (str_starts(str_of(*spec), kinds[kind].prefix))
            strv_add_once(arena, &wanted, *spec + strlen(kinds[kind].prefix));
    strv_sort(&wanted);
    return wanted;
}

int requirement_name(struct arena *arena, enum runtime kind, const char *text, const char **name,
                     struct error *err)
{
    bool scoped = kind == RUNTIME_NODE && text[0] == '@';
    struct str head = { text, scoped + strspn(text + scoped,
                                              scoped ? ALPHANUMERIC "._-/" : ALPHANUMERIC "._-") };
    struct str rest = str_of(text + head.len);
    bool plain =
        kind == RUNTIME_NODE
            ? !rest.len || (rest.ptr[0] == '@' && rest.ptr[1] != '.' &&
                            str_only(str_from(rest, 1), ALPHANUMERIC ".+-*^~<>=| "))
            : str_only(rest, ALPHANUMERIC ".+-_*~<>=!,;[]()'\" ") && !str_find(rest, STR(" -"));
    bool is_archive = str_ends(head, ".tgz") || str_ends(head, ".whl") || str_ends(head, ".gz") ||
                      str_ends(head, ".zip");
    if (head.len == scoped || !str_only(str_head(str_from(head, scoped), 1), ALPHANUMERIC) ||
        !plain || is_archive || str_find(head, STR("..")))
        return error_set(err, "`%.*s` is not a package from a registry, as NAME or NAME%s",
                         STR_ARG(str_of(text)), kind == RUNTIME_NODE ? "@VERSION" : "==VERSION");
    *name = str_dup(arena, head);
    return 0;
}

const char *capability_use_id(struct arena *arena, const struct capability_use *use)
{
    return str_format(arena, "%s:%s", capability_name(use->capability), use->file);
}

void skill_write(struct json_writer *w, const char *key, const struct skill *skill)
{
    json_open(w, key, '{');
    scan_result_write(w, "survey", &skill->scan);
    json_put_list(w, "with", &skill->with);
    json_put_bool(w, "own_packages", !skill->own_packages_off);
    for (enum runtime kind = 0; kind < RUNTIMES; kind++) {
        if (!packages_are_frozen(&skill->packages[kind]))
            continue;
        json_open(w, kinds[kind].key, '{');
        json_put_list(w, "wanted", &skill->packages[kind].wanted);
        frozen_write(w, "frozen", &skill->packages[kind].frozen);
        json_close(w, '}');
    }
    json_close(w, '}');
}

int skill_read(struct arena *arena, const struct json *object, struct skill *out, struct error *err)
{
    *out = (struct skill){ .own_packages_off = json_is_false(json_get(object, "own_packages")) };
    if (scan_result_read(arena, json_get(object, "survey"), &out->scan, err) < 0 ||
        json_get_list(arena, object, "with", &out->with, err) < 0)
        return error_prefix(err, "skill");
    for (enum runtime kind = 0; kind < RUNTIMES; kind++) {
        const struct json *packages = json_get(object, kinds[kind].key);
        struct packages *into = &out->packages[kind];
        if (!packages)
            continue;
        if (json_get_list(arena, packages, "wanted", &into->wanted, err) < 0 ||
            frozen_read(arena, json_get(packages, "frozen"), &into->frozen, err) < 0)
            return error_prefix(err, "skill.%s", kinds[kind].key);
    }
    return 0;
}
