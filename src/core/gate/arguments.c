#include "core/gate/arguments.h"

#include "core/pin/schema.h"

#define STEPS_MAX ((size_t)20 * 1000 * 1000)

struct checker {
    struct schema_walker walker;
    bool strip;
    const struct json *undeclared;
};

static void found_undeclared(struct checker *checker, struct json **link)
{
    if (!checker->undeclared)
        checker->undeclared = *link;
    if (checker->strip)
        *link = (*link)->next;
}

static void check_children(struct checker *checker, const struct schemas *schemas,
                           struct json *value, bool at_root)
{
    bool is_object = value->type == JSON_OBJECT;
    size_t index = 0;
    for (struct json **link = &value->first, *child;
         (child = *link) && !schema_is_exhausted(&checker->walker);) {
        if (is_object || child->type >= JSON_ARRAY) {
            AUTO_ARENA struct arena scratch = { 0 };
            struct schema_question question = { .topic = is_object ? ABOUT_MEMBER : ABOUT_ELEMENT,
                                                .key = child->key,
                                                .index = index,
                                                .at_root = at_root };
            struct schema_answer answer = schema_ask(&checker->walker, &scratch, schemas, question);
            if (answer.opinion == OPINION_DECLARED)
                check_children(checker, answer.inner, child, false);
            else if (answer.opinion == OPINION_CLOSED)
                found_undeclared(checker, link);
        }
        index++;
        if (*link == child)
            link = &child->next;
    }
}

static void check_prompt(struct checker *checker, const struct json *prompt, struct json *arguments)
{
    for (struct json **link = &arguments->first, *child;
         (child = *link) && !schema_is_exhausted(&checker->walker);) {
        bool known = false;
        JSON_EACH(argument, json_get(prompt, "arguments")) {
            checker->walker.steps++;
            known |= str_equal(json_string(json_get(argument, "name")), child->key);
        }
        if (!known)
            found_undeclared(checker, link);
        if (*link == child)
            link = &child->next;
    }
}

static bool walk(const struct item *approved, struct json *arguments, bool strip,
                 const struct json **undeclared)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct json *root = json_get(approved->definition, "inputSchema");
    struct checker checker = { .walker = { &scratch, root, .steps_max = STEPS_MAX },
                               .strip = strip };
    if (approved->kind == ITEM_PROMPT)
        check_prompt(&checker, approved->definition, arguments);
    else
        check_children(&checker, &(struct schemas){ .schema = root }, arguments, true);
    *undeclared = checker.undeclared;
    return !schema_is_exhausted(&checker.walker);
}

bool arguments_check(const struct item *approved, struct json *arguments, bool strip,
                     const struct json **undeclared)
{
    *undeclared = NULL;
    if (!arguments || arguments->type == JSON_NULL)
        return true;
    /* A dry run comes first. A tree left half stripped could pass a later check, and the bytes that
     * it no longer matches would be sent. */
    if (arguments->type != JSON_OBJECT || !walk(approved, arguments, false, undeclared))
        return false;
    return !strip || !*undeclared || walk(approved, arguments, true, undeclared);
}
