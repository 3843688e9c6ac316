/* Several schemas can apply to one value, all at once (allOf, $ref) or as alternatives (anyOf,
 * oneOf). A `shape` is that expression. To go into a member or an element we ask the shape what it
 * says of it, which gives an opinion and the shape that applies one level down. */
#include "core/gate/arguments.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/pin/schema.h"

#define STEPS_MAX ((size_t)20 * 1000 * 1000)
#define MATCH_STEPS_USUAL 200
#define MATCH_STEPS_MAX 100000
#define CHAIN_MAX 64 /* schemas within schemas that apply to the same value */

struct shape {
    const struct json *schema; /* or NULL, and it is made of `parts` */
    bool alternatives;
    VEC(const struct shape *) parts;
};

/* With no parts to satisfy, anything goes. */
static const struct shape anything;

/* In the order in which they prevail when all apply at once. */
enum opinion { IRRELEVANT, SILENT, CLOSED, DECLARED };

struct answer {
    enum opinion opinion;
    const struct shape *inner; /* if DECLARED */
};

struct resolved {
    const struct json *reference, *target;
};

struct checker {
    struct arena *arena;
    const struct json *root;
    VEC(struct resolved) references;
    bool strip;
    size_t steps;
    const struct json *undeclared;
};

/* What is asked: about one member of an object, or one element of an array. */
struct question {
    struct checker *checker;
    struct arena *arena;
    const struct json *container, *child;
    size_t index;
    bool at_root;
    const struct json *chain[CHAIN_MAX];
    size_t chain_len;
};

static bool exhausted(const struct checker *checker)
{
    return checker->steps > STEPS_MAX;
}

/* Finding a target can take a search of the whole schema, so each is found once. */
static const struct json *resolve(struct checker *checker, const struct json *reference)
{
    checker->steps += checker->references.len / 8;
    EACH(known, checker->references)
        if (known->reference == reference)
            return known->target;
    const struct json *target = schema_resolve(checker->root, reference);
    checker->steps += checker->root->raw.len / 64;
    VEC_ADD(checker->arena, &checker->references, { reference, target });
    return target;
}

static bool same_shape(const struct shape *a, const struct shape *b)
{
    return a == b || (a->schema && a->schema == b->schema);
}

/* Flattening and dropping repeats is what keeps a recursive schema from growing at each level. */
static void add_part(struct question *q, struct shape *whole, const struct shape *part)
{
    if (!part->schema && part->parts.len && part->alternatives == whole->alternatives) {
        EACH(inner, part->parts)
            add_part(q, whole, *inner);
        return;
    }
    q->checker->steps += whole->parts.len;
    EACH(present, whole->parts)
        if (same_shape(*present, part))
            return;
    VEC_ADD(q->arena, &whole->parts, part);
}

static const struct shape *join(struct question *q, bool alternatives, const struct shape *a,
                                const struct shape *b)
{
    if (!a || same_shape(a, b))
        return b;
    struct shape *whole = ARENA_NEW(q->arena, struct shape);
    whole->alternatives = alternatives;
    add_part(q, whole, a);
    add_part(q, whole, b);
    return whole;
}

static struct answer declared(struct question *q, const struct json *schema)
{
    const struct json *only = json_first(schema);
    if (only && !only->next && str_is(only->key, "$ref")) {
        const struct json *target = resolve(q->checker, only);
        schema = target ? target : schema;
    }
    struct shape *shape = ARENA_NEW(q->arena, struct shape);
    shape->schema = schema;
    return (struct answer){ DECLARED, shape };
}

static struct answer both(struct question *q, struct answer a, struct answer b)
{
    if (a.opinion == DECLARED && b.opinion == DECLARED)
        return (struct answer){ DECLARED, join(q, false, a.inner, b.inner) };
    return a.opinion >= b.opinion ? a : b;
}

/* An alternative that is silent allows anything, except at the root, where silence is closed. */
static struct answer either(struct question *q, struct answer a, struct answer b)
{
    if (a.opinion < b.opinion)
        return either(q, b, a);
    if (b.opinion == DECLARED)
        return (struct answer){ DECLARED, join(q, true, a.inner, b.inner) };
    if (b.opinion == SILENT && !q->at_root)
        return a.opinion == DECLARED ? (struct answer){ DECLARED, &anything } : b;
    return a;
}

/* PCRE2 does not say what a match cost, so it is charged its limit. That limit holds for each
 * starting place, and a scan along the key does not count towards it. */
static int match_within(struct checker *checker, const pcre2_code *compiled, struct str key,
                        uint32_t limit)
{
    checker->steps += LESSER((limit + (uint64_t)key.len) * (1 + key.len / 64), STEPS_MAX);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    int status = PCRE2_ERROR_NOMATCH;
    if (!exhausted(checker) && data && context && pcre2_set_match_limit(context, limit) == 0)
        status = pcre2_match(compiled, (PCRE2_SPTR)key.ptr, key.len, 0, 0, data, context);
    pcre2_match_context_free(context);
    pcre2_match_data_free(data);
    return status;
}

static bool pattern_matches(struct checker *checker, struct str pattern, struct str key)
{
    int code;
    PCRE2_SIZE offset;
    if (exhausted(checker))
        return false;
    checker->steps += 1 + pattern.len;
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)pattern.ptr, pattern.len,
                      PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY, &code, &offset, NULL);
    if (!compiled)
        return false;
    int status = match_within(checker, compiled, key, MATCH_STEPS_USUAL);
    if (status == PCRE2_ERROR_MATCHLIMIT)
        status = match_within(checker, compiled, key, MATCH_STEPS_MAX);
    pcre2_code_free(compiled);
    return status >= 0;
}

static struct answer ask_of_member(struct question *q, const struct json *schema)
{
    const struct json *properties = json_get(schema, "properties");
    const struct json *patterns = json_get(schema, "patternProperties");
    struct answer answer = { SILENT, NULL };
    JSON_EACH(property, properties) {
        q->checker->steps++;
        if (str_equal(property->key, q->child->key) && properties->type == JSON_OBJECT)
            answer =
                json_is_false(property) ? (struct answer){ CLOSED, NULL } : declared(q, property);
    }
    if (json_is(patterns, JSON_OBJECT))
        JSON_EACH(pattern, patterns)
            if (!json_is_false(pattern) && pattern_matches(q->checker, pattern->key, q->child->key))
                answer = both(q, answer, declared(q, pattern));
    if (answer.opinion != SILENT)
        return answer;
    if (schema_extra_members(schema))
        return declared(q, schema_extra_members(schema));
    if (json_first(properties) || json_first(patterns) ||
        json_is_false(json_get(schema, "additionalProperties")) ||
        json_is_false(json_get(schema, "unevaluatedProperties")))
        answer.opinion = CLOSED;
    /* No call could succeed without a required name, even where `properties` forgets it. */
    const struct json *required = json_get(schema, "required");
    q->checker->steps += json_count(required);
    if ((answer.opinion == CLOSED || q->at_root) && json_has_string(required, q->child->key))
        return (struct answer){ DECLARED, &anything };
    return answer;
}

static struct answer ask_of_element(struct question *q, const struct json *schema)
{
    const struct json *tuple = json_get(schema, "prefixItems");
    const struct json *rest = json_get(schema, "items");
    if (json_is(rest, JSON_ARRAY)) { /* draft-07 */
        tuple = rest;
        rest = json_get(schema, "additionalItems");
    }
    size_t index = 0;
    JSON_EACH(element, tuple) {
        q->checker->steps++;
        if (index++ == q->index)
            return declared(q, element);
    }
    rest = rest ? rest : json_get(schema, "unevaluatedItems");
    return rest ? declared(q, rest) : (struct answer){ SILENT, NULL };
}

/* Whether `schema` is about values of another type, as the null in "an object or null" is. */
static bool is_for_another_type(const struct question *q, const struct json *schema)
{
    const struct json *type = json_get(schema, "type");
    struct str wanted = q->container->type == JSON_OBJECT ? STR("object") : STR("array");
    if (type)
        return !str_equal(json_string(type), wanted) && !json_has_string(type, wanted);
    return json_get(schema, "enum") || json_get(schema, "const");
}

/* Whether a silent `schema` only adds a condition, as {"required":["a"]} and {"not":{}} do. */
static bool is_mere_condition(const struct json *schema)
{
    return !json_get(schema, "type") && (json_get(schema, "required") || json_get(schema, "not"));
}

static struct answer ask_schema(struct question *q, const struct json *schema);

static struct answer ask_keyword(struct question *q, const struct json *keyword)
{
    struct answer answer = { IRRELEVANT, NULL };
    if (str_among(keyword->key, WORDS("anyOf", "oneOf"))) {
        JSON_EACH(branch, keyword)
            answer = either(q, answer, ask_schema(q, branch));
    } else if (str_among(keyword->key, WORDS("allOf", "dependentSchemas", "dependencies"))) {
        JSON_EACH(branch, keyword)
            answer = both(q, answer, ask_schema(q, branch));
    } else if (str_among(keyword->key, WORDS("if", "then", "else"))) {
        answer = ask_schema(q, keyword);
    } else if (str_among(keyword->key, WORDS("$ref", "$dynamicRef"))) {
        const struct json *target = resolve(q->checker, keyword);
        answer = target ? ask_schema(q, target) : (struct answer){ CLOSED, NULL };
    }
    return answer;
}

static struct answer ask_schema(struct question *q, const struct json *schema)
{
    struct answer answer = { IRRELEVANT, NULL };
    q->checker->steps++;
    if (json_is_true(schema))
        return (struct answer){ SILENT, NULL };
    for (size_t i = 0; i < q->chain_len; i++)
        if (q->chain[i] == schema)
            return answer;
    q->checker->steps += q->chain_len == CHAIN_MAX ? STEPS_MAX : 8;
    if (exhausted(q->checker) || !json_is(schema, JSON_OBJECT))
        return answer;

    answer =
        q->container->type == JSON_OBJECT ? ask_of_member(q, schema) : ask_of_element(q, schema);
    bool delegates = json_get(schema, "$ref") || json_get(schema, "$dynamicRef") ||
                     json_get(schema, "anyOf") || json_get(schema, "oneOf") ||
                     json_get(schema, "allOf");
    if (answer.opinion == SILENT &&
        (is_for_another_type(q, schema) || is_mere_condition(schema) || delegates))
        answer.opinion = IRRELEVANT;
    q->chain[q->chain_len++] = schema;
    JSON_EACH(keyword, schema) {
        q->checker->steps++;
        answer = both(q, answer, ask_keyword(q, keyword));
    }
    q->chain_len--;
    return answer;
}

static struct answer ask(struct question *q, const struct shape *shape)
{
    if (shape->schema)
        return ask_schema(q, shape->schema);
    struct answer answer = { shape->parts.len ? IRRELEVANT : SILENT, NULL };
    EACH(part, shape->parts)
        answer = (shape->alternatives ? either : both)(q, answer, ask(q, *part));
    return answer;
}

static void found_undeclared(struct checker *checker, struct json **link)
{
    if (!checker->undeclared)
        checker->undeclared = *link;
    if (checker->strip)
        *link = (*link)->next;
}

static void check_children(struct checker *checker, const struct shape *shape, struct json *value,
                           bool at_root)
{
    bool object = value->type == JSON_OBJECT;
    size_t index = 0;
    for (struct json **link = &value->first, *child; (child = *link) && !exhausted(checker);) {
        if (object || child->type >= JSON_ARRAY) {
            AUTO_ARENA struct arena scratch = { 0 };
            struct question q = { .checker = checker,
                                  .arena = &scratch,
                                  .container = value,
                                  .child = child,
                                  .index = index,
                                  .at_root = at_root };
            struct answer answer = ask(&q, shape);
            if (answer.opinion == DECLARED)
                check_children(checker, answer.inner, child, false);
            else if (answer.opinion == CLOSED || at_root)
                found_undeclared(checker, link);
        }
        index++;
        if (*link == child)
            link = &child->next;
    }
}

static void check_prompt(struct checker *checker, const struct json *prompt, struct json *arguments)
{
    for (struct json **link = &arguments->first, *child; (child = *link) && !exhausted(checker);) {
        bool known = false;
        JSON_EACH(argument, json_get(prompt, "arguments")) {
            checker->steps++;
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
    struct checker checker = { .arena = &scratch,
                               .root = json_get(approved->definition, "inputSchema"),
                               .strip = strip };
    if (approved->kind == ITEM_PROMPT)
        check_prompt(&checker, approved->definition, arguments);
    else
        check_children(&checker, &(struct shape){ .schema = checker.root }, arguments, true);
    *undeclared = checker.undeclared;
    return !exhausted(&checker);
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
