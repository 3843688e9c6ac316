#include "confined/scan/rules.h"

static bool covers(struct str pattern, struct str name)
{
    bool open = pattern.ptr[pattern.len - 1] == '*';
    struct str stem = str_head(pattern, pattern.len - open);
    return str_equal(str_head(name, stem.len), stem) &&
           (open || name.len == stem.len || name.ptr[stem.len] == '.');
}

struct rule_match rules_match_name(const struct rules *rules, struct str name)
{
    struct rule_match best = { HARMLESS, 0 };
    char start[4] = { 0 };
    /* Every name in a script is looked up, so only patterns that start alike are compared. */
    for (size_t i = 0; i < LESSER(name.len, sizeof(start) - 1) && name.ptr[i] != '.'; i++)
        start[i] = name.ptr[i];
    for (const struct name_rule *rule = rules->names; *start && rule->patterns; rule++) {
        for (const char *at = rule->patterns; (at = strstr(at, start)); at++) {
            struct str pattern = { at, strcspn(at, " ") };
            if ((at == rule->patterns || at[-1] == ' ') && pattern.len > best.len &&
                covers(pattern, name))
                best = (struct rule_match){ rule->effects, pattern.len };
        }
    }
    return best;
}

unsigned rules_match_method(const struct rules *rules, struct str method)
{
    for (const struct name_rule *rule = rules->methods; rule->patterns; rule++) {
        struct str rest = str_of(rule->patterns);
        for (struct str pattern; str_next(&rest, ' ', &pattern);) {
            bool open = pattern.ptr[0] == '*';
            pattern = str_from(pattern, open);
            if (method.len >= pattern.len &&
                str_equal(str_from(method, open ? method.len - pattern.len : 0), pattern))
                return rule->effects;
        }
    }
    return HARMLESS;
}

void rules_report(const struct scanned_file *source, unsigned effects, size_t line, struct str what)
{
    for (enum capability capability = 0; capability < CAPABILITIES; capability++)
        if (effects & CAPABILITY_BIT(capability))
            source_see(source, capability, line, what);
}
