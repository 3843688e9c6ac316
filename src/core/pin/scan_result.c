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

unsigned survey_observed(const struct survey *survey)
{
    unsigned observed = 0;
    EACH(sighting, survey->observed)
        observed |= CAPABILITY_BIT(sighting->capability);
    return observed;
}

unsigned survey_undeclared(const struct survey *survey)
{
    unsigned allowed = survey->declared | CAPABILITY_BIT(CAPABILITY_ENV);
    unsigned undeclared = 0;
    EACH(sighting, survey->observed)
        if (!sighting->is_incidental || !(allowed & CAPABILITY_BIT(CAPABILITY_EXEC)))
            undeclared |= CAPABILITY_BIT(sighting->capability) & ~allowed;
    return survey->declares ? undeclared : 0;
}

void capabilities_write(struct json_writer *w, const char *key, unsigned capabilities)
{
    json_open(w, key, '[');
    for (enum capability capability = 0; capability < CAPABILITIES; capability++)
        if (capabilities & CAPABILITY_BIT(capability))
            json_put_text(w, NULL, names[capability]);
    json_close(w, ']');
}

void survey_write(struct json_writer *w, const char *key, const struct survey *survey)
{
    json_open(w, key, '{');
    json_put_str(w, "name", str_of(survey->name));
    json_put_str(w, "description", str_of(survey->description));
    json_put_text(w, "entry", survey->entry);
    if (survey->declares)
        capabilities_write(w, "declared", survey->declared);
    else
        json_put_text(w, "declared", NULL);
    json_put_list(w, "egress", &survey->egress);
    json_open(w, "observed", '[');
    EACH(sighting, survey->observed) {
        json_open(w, NULL, '{');
        json_put_text(w, "capability", names[sighting->capability]);
        json_put_text(w, "file", sighting->file);
        json_put_int(w, "line", (int64_t)sighting->line);
        json_put_str(w, "what", str_of(sighting->what));
        if (sighting->is_incidental)
            json_put_bool(w, "incidental", true);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_put_list(w, "python_packages", &survey->python_packages);
    json_put_list(w, "node_packages", &survey->node_packages);
    json_close(w, '}');
}

static int read_sighting(struct arena *arena, const struct json *entry, struct sighting *out,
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

int survey_read(struct arena *arena, const struct json *object, struct survey *out,
                struct error *err)
{
    const struct json *declared = json_get(object, "declared");
    *out = (struct survey){ .name = str_dup(arena, json_string(json_get(object, "name"))),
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
        struct sighting sighting;
        if (read_sighting(arena, entry, &sighting, err) < 0)
            return -1;
        VEC_ADD(arena, &out->observed, sighting);
    }
    if (json_get_list(arena, object, "egress", &out->egress, err) < 0 ||
        json_get_list(arena, object, "python_packages", &out->python_packages, err) < 0)
        return -1;
    return json_get_list(arena, object, "node_packages", &out->node_packages, err);
}
