#include "core/pin/schema.h"

#include "base/text.h"
#include "base/units.h"

#define MENTION_STEPS 16 /* a mention costs memory, and its reader sorts it */
#define CHAIN_MAX 64     /* schemas within schemas that apply to the same value */

const struct schemas schemas_none;

/* A question on its way through the schemas. */
struct inquiry {
    struct schema_walker *walker;
    struct arena *arena;
    struct schema_question about;
    const struct json *chain[CHAIN_MAX];
    size_t chain_len;
};

static const struct json *step(struct arena *arena, const struct json *value, struct str token)
{
    size_t index;
    if (json_is(value, JSON_ARRAY) && unit_parse(UNIT_COUNT, token, &index)) {
        for (value = json_first(value); value && index; index--)
            value = value->next;
        return value;
    }
    struct buf key = { .arena = arena };
    for (size_t i = 0; i < token.len; i++) {
        if (token.ptr[i] == '~' && i + 1 < token.len)
            buf_putc(&key, token.ptr[++i] == '1' ? '/' : '~');
        else
            buf_putc(&key, token.ptr[i]);
    }
    return json_member(value, buf_str(&key));
}

static const struct json *find_labelled(const struct json *value, const char *key, struct str label)
{
    if (str_equal(json_string(json_get(value, key)), label))
        return value;
    JSON_EACH(child, value) {
        const struct json *found = find_labelled(child, key, label);
        if (found)
            return found;
    }
    return NULL;
}

const struct json *schema_resolve(const struct json *root, const struct json *reference)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str fragment = json_string(reference);
    struct str document;
    if (!str_next(&fragment, '#', &document))
        return NULL;
    const struct json *target = document.len ? find_labelled(root, "$id", document) : root;
    fragment = percent_decode(&scratch, fragment);
    if (fragment.len && !str_starts(fragment, "/")) {
        const struct json *dynamic = find_labelled(target, "$dynamicAnchor", fragment);
        target = dynamic ? dynamic : find_labelled(target, "$anchor", fragment);
        return target ? target : find_labelled(root, "$id", reference->string); /* draft-07 */
    }
    fragment = str_from(fragment, 1);
    for (struct str token; target && str_next(&fragment, '/', &token);)
        target = step(&scratch, target, token);
    return target;
}

/* Finding a target can take a search of the whole schema, so each is found once. */
static const struct json *resolve(struct schema_walker *walker, const struct json *reference)
{
    walker->steps += walker->references.len / 8;
    EACH(known, walker->references)
        if (known->reference == reference)
            return known->target;
    const struct json *target = schema_resolve(walker->root, reference);
    walker->steps += walker->root->raw.len / 64;
    VEC_ADD(walker->arena, &walker->references, { reference, target });
    return target;
}

static bool same_schemas(const struct schemas *a, const struct schemas *b)
{
    return a == b || (a->schema && a->schema == b->schema);
}

/* Flattening and dropping repeats is what keeps a recursive schema from growing at each level. */
static void add_part(struct inquiry *q, struct schemas *whole, const struct schemas *part)
{
    if (!part->schema && part->parts.len && part->alternatives == whole->alternatives) {
        EACH(inner, part->parts)
            add_part(q, whole, *inner);
        return;
    }
    q->walker->steps += whole->parts.len;
    EACH(present, whole->parts)
        if (same_schemas(*present, part))
            return;
    VEC_ADD(q->arena, &whole->parts, part);
}

static const struct schemas *join(struct inquiry *q, bool alternatives, const struct schemas *a,
                                  const struct schemas *b)
{
    if (same_schemas(a, b))
        return b;
    struct schemas *whole = ARENA_NEW(q->arena, struct schemas);
    whole->alternatives = alternatives;
    add_part(q, whole, a);
    add_part(q, whole, b);
    return whole;
}

/* An answer that sets no bounds on the inside of the member or element. */
static struct schema_answer bare_answer(enum opinion opinion)
{
    return (struct schema_answer){ opinion, &schemas_none };
}

static struct schema_answer declared(struct inquiry *q, const struct json *schema)
{
    const struct json *only = json_first(schema);
    if (only && !only->next && str_is(only->key, "$ref")) {
        const struct json *target = resolve(q->walker, only);
        schema = target ? target : schema;
    }
    struct schemas *schemas = ARENA_NEW(q->arena, struct schemas);
    schemas->schema = schema;
    return (struct schema_answer){ OPINION_DECLARED, schemas };
}

static struct schema_answer both(struct inquiry *q, struct schema_answer a, struct schema_answer b)
{
    if (a.opinion == OPINION_DECLARED && b.opinion == OPINION_DECLARED)
        return (struct schema_answer){ OPINION_DECLARED, join(q, false, a.inner, b.inner) };
    return a.opinion >= b.opinion ? a : b;
}

/* An alternative that is silent allows anything, except at the root, where silence is closed. */
static struct schema_answer either(struct inquiry *q, struct schema_answer a,
                                   struct schema_answer b)
{
    if (a.opinion < b.opinion)
        return either(q, b, a);
    if (b.opinion == OPINION_DECLARED)
        return (struct schema_answer){ OPINION_DECLARED, join(q, true, a.inner, b.inner) };
    if (b.opinion == OPINION_SILENT && !q->about.at_root)
        return bare_answer(a.opinion == OPINION_DECLARED ? OPINION_DECLARED : OPINION_SILENT);
    return a;
}

static void mention_members(struct inquiry *q, const struct json *schema)
{
    struct schema_mentions *mentions = q->about.mentions;
    JSON_EACH(keyword, schema) {
        bool is_map = keyword->type == JSON_OBJECT;
        json_list *list;
        if (str_is(keyword->key, is_map ? "properties" : "required"))
            list = &mentions->names;
        else if (is_map && str_is(keyword->key, "patternProperties"))
            list = &mentions->patterns;
        else
            continue;
        JSON_EACH(entry, keyword) {
            q->walker->steps += MENTION_STEPS;
            if (is_map || entry->type == JSON_STRING)
                VEC_ADD(q->arena, list, entry);
        }
    }
}

static struct schema_answer ask_of_member(struct inquiry *q, const struct json *schema)
{
    const struct json *properties = json_get(schema, "properties");
    const struct json *patterns = json_get(schema, "patternProperties");
    bool is_named = q->about.topic == ABOUT_MEMBER;
    struct schema_answer answer = bare_answer(OPINION_SILENT);
    if (q->about.mentions)
        mention_members(q, schema);
    JSON_EACH(property, properties) {
        q->walker->steps++;
        if (is_named && str_equal(property->key, q->about.key) && properties->type == JSON_OBJECT)
            answer = json_is_false(property) ? bare_answer(OPINION_CLOSED) : declared(q, property);
    }
    if (json_is(patterns, JSON_OBJECT))
        JSON_EACH(pattern, patterns) {
            q->walker->steps++;
            if (json_is_false(pattern) || q->about.topic == ABOUT_OTHER_MEMBER)
                continue;
            bool applies = !is_named && str_equal(pattern->key, q->about.key);
            if (is_named && q->walker->matches)
                applies = q->walker->matches(q->walker, pattern->key, q->about.key);
            if (applies)
                answer = both(q, answer, declared(q, pattern));
        }
    if (answer.opinion != OPINION_SILENT)
        return answer;

    const struct json *additional = json_get(schema, "additionalProperties");
    const struct json *unevaluated = json_get(schema, "unevaluatedProperties");
    const struct json *extra = additional ? additional : unevaluated;
    if (json_is_true(extra) || json_is(extra, JSON_OBJECT))
        return declared(q, extra);
    if (json_first(properties) || json_first(patterns) || json_is_false(additional) ||
        json_is_false(unevaluated))
        answer.opinion = OPINION_CLOSED;
    /* No call could succeed without a required name, even where `properties` forgets it. */
    const struct json *required = json_get(schema, "required");
    q->walker->steps += json_count(required);
    if (is_named && (answer.opinion == OPINION_CLOSED || q->about.at_root) &&
        json_has_string(required, q->about.key))
        return bare_answer(OPINION_DECLARED);
    return answer;
}

static struct schema_answer ask_of_element(struct inquiry *q, const struct json *schema)
{
    const struct json *tuple = json_get(schema, "prefixItems");
    const struct json *rest = json_get(schema, "items");
    if (json_is(rest, JSON_ARRAY)) { /* draft-07 */
        tuple = rest;
        rest = json_get(schema, "additionalItems");
    }
    if (q->about.mentions)
        q->about.mentions->tuple_len = GREATER(q->about.mentions->tuple_len, json_count(tuple));
    size_t index = 0;
    JSON_EACH(element, tuple) {
        q->walker->steps++;
        if (index++ == q->about.index)
            return declared(q, element);
    }
    rest = rest ? rest : json_get(schema, "unevaluatedItems");
    return rest ? declared(q, rest) : bare_answer(OPINION_SILENT);
}

/* Whether a silent `schema` is no opinion: it hands the question on, is about values of another
 * type, as the null in "an object or null" is, or only adds a condition, as {"not":{}} does. */
static bool is_irrelevant(const struct inquiry *q, const struct json *schema)
{
    const struct json *type = json_get(schema, "type");
    struct str wanted = q->about.topic != ABOUT_ELEMENT ? STR("object") : STR("array");
    JSON_EACH(keyword, schema)
        if (str_among(keyword->key, WORDS("$ref", "$dynamicRef", "anyOf", "oneOf", "allOf")) ||
            (!type && str_among(keyword->key, WORDS("enum", "const", "required", "not"))))
            return true;
    return type && !str_equal(json_string(type), wanted) && !json_has_string(type, wanted);
}

static struct schema_answer ask_schema(struct inquiry *q, const struct json *schema);

static struct schema_answer ask_keyword(struct inquiry *q, const struct json *keyword)
{
    struct schema_answer answer = bare_answer(OPINION_IRRELEVANT);
    if (str_among(keyword->key, WORDS("anyOf", "oneOf"))) {
        JSON_EACH(branch, keyword)
            answer = either(q, answer, ask_schema(q, branch));
    } else if (str_among(keyword->key, WORDS("allOf", "dependentSchemas", "dependencies"))) {
        JSON_EACH(branch, keyword)
            answer = both(q, answer, ask_schema(q, branch));
    } else if (str_among(keyword->key, WORDS("if", "then", "else"))) {
        answer = ask_schema(q, keyword);
    } else if (str_among(keyword->key, WORDS("$ref", "$dynamicRef"))) {
        const struct json *target = resolve(q->walker, keyword);
        answer = target ? ask_schema(q, target) : bare_answer(OPINION_CLOSED);
    }
    return answer;
}

static struct schema_answer ask_schema(struct inquiry *q, const struct json *schema)
{
    struct schema_answer answer = bare_answer(OPINION_IRRELEVANT);
    q->walker->steps++;
    if (json_is_true(schema))
        return bare_answer(OPINION_SILENT);
    for (size_t i = 0; i < q->chain_len; i++)
        if (q->chain[i] == schema)
            return answer;
    q->walker->steps += q->chain_len == CHAIN_MAX ? q->walker->steps_max : 8;
    if (schema_is_exhausted(q->walker) || !json_is(schema, JSON_OBJECT))
        return answer;

    answer = q->about.topic != ABOUT_ELEMENT ? ask_of_member(q, schema) : ask_of_element(q, schema);
    if (answer.opinion == OPINION_SILENT && is_irrelevant(q, schema))
        answer.opinion = OPINION_IRRELEVANT;
    q->chain[q->chain_len++] = schema;
    JSON_EACH(keyword, schema) {
        q->walker->steps++;
        answer = both(q, answer, ask_keyword(q, keyword));
    }
    q->chain_len--;
    return answer;
}

static struct schema_answer ask(struct inquiry *q, const struct schemas *schemas)
{
    if (schemas->schema)
        return ask_schema(q, schemas->schema);
    struct schema_answer answer = { schemas->parts.len ? OPINION_IRRELEVANT : OPINION_SILENT,
                                    &schemas_none };
    EACH(part, schemas->parts)
        answer = (schemas->alternatives ? either : both)(q, answer, ask(q, *part));
    return answer;
}

struct schema_answer schema_ask(struct schema_walker *walker, struct arena *arena,
                                const struct schemas *schemas, struct schema_question question)
{
    struct inquiry q = { .walker = walker, .arena = arena, .about = question };
    struct schema_answer answer = ask(&q, schemas);
    if (question.at_root && answer.opinion != OPINION_DECLARED)
        answer.opinion = OPINION_CLOSED;
    return answer;
}
