#include "core/pin/value_rule.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/text.h"
#include "base/url/url.h"

#define MATCH_STEPS_MAX 1000000
#define MATCH_HEAP_KIB 20000

/* The first name of each is the one that is written. */
static const char *const kind_names[][5] = {
    [VALUE_HOST] = { "host", "hosts" },
    [VALUE_FOLDER] = { "folder", "dir", "under", "path" },
    [VALUE_ONE_OF] = { "list", "enum", "one-of", "oneof" },
    [VALUE_PATTERN] = { "pattern", "regex" },
};

static pcre2_code *compile(struct str pattern, int *code)
{
    PCRE2_SIZE offset;
    return pcre2_compile((PCRE2_SPTR)pattern.ptr, pattern.len,
                         PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOLLAR_ENDONLY,
                         code, &offset, NULL);
}

bool value_pattern_matches(struct str pattern, struct str text)
{
    int code;
    pcre2_code *compiled = compile(pattern, &code);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    bool matches = compiled && data && context &&
                   pcre2_set_match_limit(context, MATCH_STEPS_MAX) == 0 &&
                   pcre2_set_heap_limit(context, MATCH_HEAP_KIB) == 0 &&
                   pcre2_match(compiled, (PCRE2_SPTR)(text.len ? text.ptr : ""), text.len, 0, 0,
                               data, context) >= 0;
    pcre2_match_context_free(context);
    pcre2_match_data_free(data);
    pcre2_code_free(compiled);
    return matches;
}

static int check_pattern(struct str pattern, struct error *err)
{
    int code;
    PCRE2_UCHAR why[128];
    pcre2_code *compiled = compile(pattern, &code);
    bool valid = compiled;
    pcre2_code_free(compiled);
    if (valid)
        return 0;
    pcre2_get_error_message(code, why, sizeof(why));
    return error_set(err, "the pattern is faulty: %s", (const char *)why);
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
