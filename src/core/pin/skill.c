#include "core/pin/skill.h"

static const char *const names[CAPABILITIES] = {
    "network", "exec", "filesystem", "env", "dynamic", "autorun", "unscanned",
};

const char *capability_name(enum capability capability)
{
    return names[capability];
}

bool capability_parse(struct str name, enum capability *out)
{
    for (*out = 0; *out < CAPABILITIES; (*out)++)
        if (str_is(name, names[*out]))
            return true;
    return false;
}

unsigned scan_result_observed(const struct scan_result *scan)
{
    unsigned observed = 0;
    EACH(use, scan->observed)
        observed |= CAPABILITY_BIT(use->capability);
    return observed;
}

unsigned scan_result_undeclared(const struct scan_result *scan)
{
    unsigned allowed = scan->declared | CAPABILITY_BIT(CAPABILITY_ENV);
    unsigned undeclared = 0;
    EACH(use, scan->observed)
        if (!use->is_incidental || !(allowed & CAPABILITY_BIT(CAPABILITY_EXEC)))
            undeclared |= CAPABILITY_BIT(use->capability) & ~allowed;
    return scan->declares ? undeclared : 0;
}

void capabilities_write(struct json_writer *w, const char *key, unsigned capabilities)
{
    json_open(w, key, '[');
    for (enum capability capability = 0; capability < CAPABILITIES; capability++)
        if (capabilities & CAPABILITY_BIT(capability))
            json_put_text(w, NULL, names[capability]);
    json_close(w, ']');
}

void scan_result_write(struct json_writer *w, const char *key, const struct scan_result *scan)
{
    json_open(w, key, '{');
    json_put_str(w, "name", str_of(scan->name));
    json_put_str(w, "description", str_of(scan->description));
    json_put_text(w, "entry", scan->entry);
    if (scan->declares)
        capabilities_write(w, "declared", scan->declared);
    else
        json_put_text(w, "declared", NULL);
    json_put_list(w, "egress", &scan->egress);
    json_open(w, "observed", '[');
    EACH(use, scan->observed) {
        json_open(w, NULL, '{');
        json_put_text(w, "capability", names[use->capability]);
        json_put_text(w, "file", use->file);
        json_put_int(w, "line", (int64_t)use->line);
        json_put_str(w, "what", str_of(use->what));
        if (use->is_incidental)
            json_put_bool(w, "incidental", true);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_put_list(w, "python_packages", &scan->python_packages);
    json_put_list(w, "node_packages", &scan->node_packages);
    json_close(w, '}');
}

int scan_result_read(struct arena *arena, const struct json *object, struct scan_result *out,
                     struct error *err)
{
    const struct json *declared = json_get(object, "declared");
    *out = (struct scan_result){ .declares = json_is(declared, JSON_ARRAY) };
    out->name = str_dup(arena, json_string(json_get(object, "name")));
    out->description = str_dup(arena, json_string(json_get(object, "description")));
    out->entry = json_text(arena, json_get(object, "entry"));
    JSON_EACH(name, declared) {
        enum capability capability;
        if (!capability_parse(json_string(name), &capability))
            return error_set(err, "it declares a capability that this version does not know");
        out->declared |= CAPABILITY_BIT(capability);
    }
    JSON_EACH(entry, json_get(object, "observed")) {
        struct capability_use use = { .file = json_text(arena, json_get(entry, "file")) };
        int64_t line;
        if (!capability_parse(json_string(json_get(entry, "capability")), &use.capability) ||
            !use.file || !json_integer(json_get(entry, "line"), &line) || line < 0)
            return error_set(err, "an observation lacks a known capability, a file or a line");
        use.line = (size_t)line;
        use.what = str_dup(arena, json_string(json_get(entry, "what")));
        use.is_incidental = json_is_true(json_get(entry, "incidental"));
        VEC_ADD(arena, &out->observed, use);
    }
    if (json_get_list(arena, object, "egress", &out->egress, err) < 0 ||
        json_get_list(arena, object, "python_packages", &out->python_packages, err) < 0)
        return -1;
    return json_get_list(arena, object, "node_packages", &out->node_packages, err);
}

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
    size_t len = strspn(text + scoped, scoped ? ALPHANUMERIC "._-/" : ALPHANUMERIC "._-");
    struct str head = { text, scoped + len };
    struct str rest = str_of(text + head.len);
    bool plain = str_only(rest, ALPHANUMERIC ".+-_*~<>=!,;[]()'\" ") && !str_find(rest, STR(" -"));
    if (kind == RUNTIME_NODE)
        plain = !rest.len || (rest.ptr[0] == '@' && rest.ptr[1] != '.' &&
                              str_only(str_from(rest, 1), ALPHANUMERIC ".+-*^~<>=| "));
    bool is_archive = word_in(after_last(head, '.'), "tgz whl gz zip") && str_find(head, STR("."));
    if (!byte_is(text[scoped], BYTE_ALPHANUMERIC) || !plain || is_archive ||
        str_find(head, STR("..")))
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
    if (skill->has_all_autorun)
        json_put_bool(w, "all_autorun", true);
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
    *out = (struct skill){ .own_packages_off = json_is_false(json_get(object, "own_packages")),
                           .has_all_autorun = json_is_true(json_get(object, "all_autorun")) };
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
