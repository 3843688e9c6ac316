#include "core/pin/scan_result.h"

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

static int read_use(struct arena *arena, const struct json *entry, struct capability_use *out,
                    struct error *err)
{
    int64_t line;
    out->file = json_text(arena, json_get(entry, "file"));
    out->what = str_dup(arena, json_string(json_get(entry, "what")));
    if (!capability_parse(json_string(json_get(entry, "capability")), &out->capability) ||
        !out->file || !json_integer(json_get(entry, "line"), &line) || line < 0)
        return error_set(err, "an observation lacks a known capability, a file or a line");
    out->line = (size_t)line;
    out->is_incidental = json_is_true(json_get(entry, "incidental"));
    return 0;
}

int scan_result_read(struct arena *arena, const struct json *object, struct scan_result *out,
                     struct error *err)
{
    const struct json *declared = json_get(object, "declared");
    *out = (struct scan_result){ .name = str_dup(arena, json_string(json_get(object, "name"))),
                                 .description =
                                     str_dup(arena, json_string(json_get(object, "description"))),
                                 .entry = json_text(arena, json_get(object, "entry")),
                                 .declares = json_is(declared, JSON_ARRAY) };
    JSON_EACH(name, declared) {
        enum capability capability;
        if (!capability_parse(json_string(name), &capability))
            return error_set(err, "it declares a capability that this version does not know");
        out->declared |= CAPABILITY_BIT(capability);
    }
    JSON_EACH(entry, json_get(object, "observed")) {
        struct capability_use use;
        if (read_use(arena, entry, &use, err) < 0)
            return -1;
        VEC_ADD(arena, &out->observed, use);
    }
    if (json_get_list(arena, object, "egress", &out->egress, err) < 0 ||
        json_get_list(arena, object, "python_packages", &out->python_packages, err) < 0)
        return -1;
    return json_get_list(arena, object, "node_packages", &out->node_packages, err);
}
