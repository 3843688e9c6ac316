#include "core/pin/value_rule.h"

#include "base/pattern.h"
#include "base/text.h"
#include "base/url/url.h"

#define MATCH_STEPS_MAX 1000000

/* The first name of each is the one that is written. */
static const char *const kind_names[][5] = {
    [VALUE_HOST] = { "host", "hosts" },
    [VALUE_FOLDER] = { "folder", "dir", "under", "path" },
    [VALUE_ONE_OF] = { "list", "enum", "one-of", "oneof" },
    [VALUE_PATTERN] = { "pattern", "regex" },
};

bool value_pattern_matches(struct str pattern, struct str text)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct error ignored;
    const struct pattern *compiled = pattern_compile(&scratch, pattern, PATTERN_WHOLE, &ignored);
    return compiled && pattern_match(compiled, text, MATCH_STEPS_MAX) == MATCH_FOUND;
}

static int check_pattern(struct str pattern, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (!pattern_compile(&scratch, pattern, PATTERN_WHOLE, err))
        return error_prefix(err, "the pattern is faulty");
    return 0;
}

static int check_hosts(struct str list, struct error *err)
{
    struct host_rule rule;
    for (struct str host; str_next(&list, ',', &host);) {
        if (host_rule_parse(host, &rule, err) < 0)
            return -1;
        if (rule.form == HOST_ANY || (str_find(host, STR(":")) && !str_ends(host, "]")))
            return error_set(err, "a rule's hosts are names, *.NAME or addresses, with no port");
    }
    return 0;
}

int value_rule_parse(const char *text, struct value_rule *out, struct error *err)
{
    struct str rest = str_of(text);
    struct str kind = STR("");
    *out = (struct value_rule){ .target = STR("") };
    if (!utf8_valid(rest) || !str_next(&rest, '=', &out->target) ||
        !str_find(out->target, STR(".")) || !str_next(&rest, ':', &kind) || !rest.len)
        return error_set(
            err, "a rule is TOOL.ARGUMENT=KIND:VALUE, where KIND is host, folder, list or pattern");
    while (out->kind < VALUE_PATTERN && !str_among(kind, kind_names[out->kind]))
        out->kind++;
    if (!str_among(kind, kind_names[out->kind]))
        return error_set(err, "a rule's kind is host, folder, list or pattern");
    out->value = rest;
    if (out->kind == VALUE_PATTERN)
        return check_pattern(rest, err);
    return out->kind == VALUE_HOST ? check_hosts(rest, err) : 0;
}

const char *value_rule_text(struct arena *arena, const struct value_rule *rule)
{
    return str_format(arena, "%s=%s:%s", str_dup(arena, rule->target), kind_names[rule->kind][0],
                      str_dup(arena, rule->value));
}

bool value_rule_path(const struct value_rule *rule, struct str tool, struct str *path)
{
    *path = str_from(rule->target, tool.len + 1);
    return str_equal(str_head(rule->target, tool.len), tool) &&
           str_starts(str_from(rule->target, tool.len), ".");
}
