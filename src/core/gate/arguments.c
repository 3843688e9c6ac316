/* Holding a call's arguments to the approved schema, and their values to the pin's --arg rules. */
#include "core/gate/gate.h"

#include "base/path.h"
#include "base/pattern.h"
#include "core/gate/methods.h"
#include "core/pin/schema.h"
#include "core/pin/value_rule.h"

#define MATCH_STEPS_USUAL 200
#define MATCH_STEPS_MAX 100000

struct checker {
    struct schema_walker walker;
    const struct json *prompt;       /* a prompt lists its arguments, and has no schema; or NULL */
    const struct settings *settings; /* or NULL */
    struct str name;
    bool strip;
    const struct json *undeclared;
};

/* PCRE2 does not say what a match cost, so it is charged its limit. That limit holds for each
 * starting place, and a scan along the key does not count towards it. */
static enum match match_within(struct schema_walker *walker, const struct pattern *compiled,
                               struct str key, uint32_t limit)
{
    walker->steps += LESSER((limit + (uint64_t)key.len) * (1 + key.len / 64), walker->steps_max);
    return schema_is_exhausted(walker) ? MATCH_NONE : pattern_match(compiled, key, limit);
}

static bool pattern_matches(struct schema_walker *walker, struct str pattern, struct str key)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct error ignored;
    if (schema_is_exhausted(walker))
        return false;
    walker->steps += 1 + pattern.len;
    const struct pattern *compiled = pattern_compile(&scratch, pattern, PATTERN_SCHEMA, &ignored);
    if (!compiled)
        return false;
    enum match match = match_within(walker, compiled, key, MATCH_STEPS_USUAL);
    if (match == MATCH_OUT_OF_STEPS)
        match = match_within(walker, compiled, key, MATCH_STEPS_MAX);
    return match == MATCH_FOUND;
}

static void check_children(struct checker *checker, const struct schemas *schemas,
                           struct json *value, bool at_root)
{
    bool is_object = value->type == JSON_OBJECT;
    struct schema_question question = { is_object ? ABOUT_MEMBER : ABOUT_ELEMENT,
                                        .at_root = at_root };
    for (struct json **link = &value->first, *child;
         (child = *link) && !schema_is_exhausted(&checker->walker); question.index++) {
        bool is_refused = checker->prompt;
        if (checker->prompt) {
            JSON_EACH(argument, json_get(checker->prompt, "arguments")) {
                checker->walker.steps++;
                is_refused &= !str_equal(json_string(json_get(argument, "name")), child->key);
            }
        } else if (is_object || child->type >= JSON_ARRAY) {
            AUTO_ARENA struct arena scratch = { 0 };
            question.key = child->key;
            struct schema_answer answer = schema_ask(&checker->walker, &scratch, schemas, question);
            if (answer.opinion == OPINION_DECLARED)
                check_children(checker, answer.inner, child, false);
            is_refused = answer.opinion == OPINION_CLOSED;
            if (is_refused && at_root && checker->settings)
                is_refused = !settings_allow_argument(checker->settings, checker->name, child->key);
        }
        if (is_refused && !checker->undeclared)
            checker->undeclared = child;
        if (is_refused && checker->strip)
            *link = child->next;
        else
            link = &child->next;
    }
}

static bool walk(const struct item *approved, const struct settings *settings,
                 struct json *arguments, bool strip, const struct json **undeclared)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct json *root = json_get(approved->definition, "inputSchema");
    struct checker checker = { .walker = { &scratch, root, .steps_max = SCHEMA_STEPS_MAX,
                                           .matches = pattern_matches },
                               .settings = settings,
                               .name = approved->name,
                               .strip = strip };
    if (approved->kind == ITEM_PROMPT)
        checker.prompt = approved->definition;
    check_children(&checker, &(struct schemas){ .schema = root }, arguments, true);
    *undeclared = checker.undeclared;
    return !schema_is_exhausted(&checker.walker);
}

bool arguments_check(const struct item *approved, const struct settings *settings,
                     struct json *arguments, bool strip, const struct json **undeclared)
{
    *undeclared = NULL;
    if (!arguments || arguments->type == JSON_NULL)
        return true;
    /* A dry run comes first. A tree left half stripped could pass a later check, and the bytes that
     * it no longer matches would be sent. */
    if (arguments->type != JSON_OBJECT || !walk(approved, settings, arguments, false, undeclared))
        return false;
    return !strip || !*undeclared || walk(approved, settings, arguments, true, undeclared);
}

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

static bool value_keeps(const struct value_rule *rule, const struct json *value)
{
    struct str text = value->type == JSON_STRING ? value->string : value->raw;
    if (value->type == JSON_NULL)
        return true;
    if (value->type == JSON_OBJECT || text.len > VALUE_MAX)
        return false;
    if (rule->kind == VALUE_HOST)
        return has_host(rule->value, text);
    if (rule->kind == VALUE_FOLDER)
        return is_in_folder(rule->value, text);
    if (rule->kind == VALUE_PATTERN)
        return value_pattern_matches(rule->value, text);
    for (struct str list = rule->value, choice; str_next(&list, ',', &choice);)
        if (str_equal(choice, text))
            return true;
    return false;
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
