#include "core/pin/settings.h"

#include "base/units.h"
#include "core/pin/format.h"
#include "core/pin/value_rule.h"

static int choose(struct str value, const char *no, const char *yes, bool *out, struct error *err)
{
    if (!str_is(value, no) && !str_is(value, yes))
        return error_set(err, "the choices are `%s` and `%s`", no, yes);
    *out = str_is(value, yes);
    return 0;
}

int settings_set(struct settings *settings, const char *key, struct str value, struct error *err)
{
    if (strcmp(key, "on_change") == 0)
        return choose(value, "item", "all", &settings->stop_on_any_change, err);
    if (strcmp(key, "unknown_args") == 0)
        return choose(value, "refuse", "strip", &settings->strip_unknown_args, err);
    if (!unit_parse(UNIT_TIME, value, &settings->recheck))
        return error_set(err, "a duration is a whole number and a unit, such as 500ms, 30s or 5m");
    return 0;
}

static bool has_label(const struct strv *labels, enum item_kind kind, struct str name)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return labels->len && strv_has(labels, item_label(&scratch, kind, name));
}

bool settings_withhold(const struct settings *settings, enum item_kind kind, struct str name)
{
    return has_label(&settings->withheld, kind, name);
}

bool settings_bare(const struct settings *settings, enum item_kind kind, struct str name)
{
    return has_label(&settings->bare, kind, name);
}

void settings_write(struct json_writer *w, const char *key, const struct settings *settings)
{
    json_open(w, key, '{');
    json_put_bool(w, "sandbox", !settings->no_sandbox);
    json_put_text(w, "on_change", settings->stop_on_any_change ? "all" : "item");
    json_put_text(w, "recheck", unit_format(UNIT_TIME, settings->recheck).text);
    json_put_text(w, "unknown_args", settings->strip_unknown_args ? "strip" : "refuse");
    json_put_list(w, "withhold", &settings->withheld);
    json_put_list(w, "bare", &settings->bare);
    json_put_list(w, "args", &settings->value_rules);
    json_put_list(w, "waive", &settings->waived);
    if (settings->dev_until)
        json_put_int(w, "dev_until", settings->dev_until);
    json_close(w, '}');
}

static int read_optional(struct arena *arena, const struct json *object, const char *key,
                         struct strv *out, struct error *err)
{
    return json_get(object, key) ? json_get_list(arena, object, key, out, err) : 0;
}

int settings_read(struct arena *arena, const struct json *object, struct settings *out,
                  struct error *err)
{
    const char *const *keys = WORDS("sandbox", "on_change", "recheck", "unknown_args", "withhold",
                                    "bare", "args", "waive", "dev_until");
    if (format_check_members(object, "`settings`", keys, false, err) < 0)
        return -1;
    if (!json_is(json_get(object, "sandbox"), JSON_BOOL))
        return error_set(err, "settings.sandbox is not true or false");
    out->no_sandbox = json_is_false(json_get(object, "sandbox"));
    for (const char *const *key = WORDS("on_change", "recheck", "unknown_args"); *key; key++)
        if (settings_set(out, *key, json_string(json_get(object, *key)), err) < 0)
            return error_prefix(err, "settings.%s", *key);
    if (json_get(object, "dev_until") &&
        !json_integer(json_get(object, "dev_until"), &out->dev_until))
        return error_set(err, "settings.dev_until is not a time");
    if (read_optional(arena, object, "waive", &out->waived, err) < 0)
        return -1;
    if (read_optional(arena, object, "bare", &out->bare, err) < 0)
        return -1;
    if (read_optional(arena, object, "args", &out->value_rules, err) < 0)
        return -1;
    EACH(text, out->value_rules) {
        struct value_rule rule;
        if (value_rule_parse(*text, &rule, err) < 0)
            return error_prefix(err, "settings.args");
    }
    return json_get_list(arena, object, "withhold", &out->withheld, err);
}
