#include "core/gate/values.h"

#include "base/path.h"
#include "base/url/host.h"
#include "base/url/url.h"
#include "core/gate/methods.h"
#include "core/pin/value_rule.h"

#define VALUE_MAX (64 * KIB)

static bool has_host(struct str hosts, struct str value)
{
    struct host_rule given;
    struct host_rule allowed;
    struct error ignored;
    if (host_rule_parse(url_find_authority(value), &given, &ignored) < 0 ||
        given.form == HOST_WILDCARD)
        return false;
    for (struct str host; str_next(&hosts, ',', &host);)
        if (host_rule_parse(host, &allowed, &ignored) == 0 && host_rule_names(&allowed, given.host))
            return true;
    return false;
}

/* By its text alone. Where the server would take a relative path from is not ours to know. */
static bool is_in_folder(struct str folder, struct str value)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str rest = value;
    if (!str_starts(value, "/") || !str_starts(folder, "/") || str_find(value, STR("\0")))
        return false;
    for (struct str name; str_next(&rest, '/', &name);)
        if (str_is(name, ".."))
            return false;
    return path_below(path_tidy(&scratch, str_dup(&scratch, value)), str_dup(&scratch, folder));
}

static bool is_listed(struct str list, struct str value)
{
    for (struct str choice; str_next(&list, ',', &choice);)
        if (str_equal(choice, value))
            return true;
    return false;
}

static bool value_keeps(const struct value_rule *rule, const struct json *value)
{
    struct str text = value->type == JSON_STRING ? value->string : value->raw;
    if (value->type == JSON_NULL)
        return true;
    if (value->type == JSON_OBJECT || text.len > VALUE_MAX)
        return false;
    switch (rule->kind) {
    case VALUE_HOST:
        return has_host(rule->value, text);
    case VALUE_FOLDER:
        return is_in_folder(rule->value, text);
    case VALUE_LIST:
        return is_listed(rule->value, text);
    default:
        return value_pattern_matches(rule->value, text);
    }
}

/* Arrays on the way are gone through. Some servers read a string as the JSON that it holds, so one
 * that stands where the path goes on breaks the rule. */
static bool keeps(const struct value_rule *rule, struct str path, const struct json *value)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str name;
    if (value->type == JSON_ARRAY) {
        JSON_EACH(element, value)
            if (!keeps(rule, path, element))
                return false;
        return true;
    }
    if (!str_next(&path, '.', &name))
        return value_keeps(rule, value);
    struct str key = name;
    str_next(&name, '[', &key);
    const char *wanted = str_dup(&scratch, key);
    JSON_EACH(member, value)
        if ((strcmp(wanted, "*") == 0 || str_is(member->key, wanted) ||
             could_be_read_as(member->key, wanted)) &&
            !keeps(rule, path, member))
            return false;
    return value->type != JSON_STRING;
}

const char *values_broken_rule(const struct strv *rules, struct str tool,
                               const struct json *arguments)
{
    EACH(text, *rules) {
        struct value_rule rule;
        struct str path;
        struct error ignored;
        if (value_rule_parse(*text, &rule, &ignored) < 0 ||
            (arguments && value_rule_path(&rule, tool, &path) && !keeps(&rule, path, arguments)))
            return *text;
    }
    return NULL;
}
