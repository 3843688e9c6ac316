#include "core/pin/catalog.h"

#define WORD_MAX 40

static bool is_word(const struct json *value)
{
    struct str text = value->string;
    return value->type < JSON_STRING || (value->type == JSON_STRING && text.len <= WORD_MAX &&
                                         str_only(text, ALPHANUMERIC "_-"));
}

static bool are_words(const struct json *value)
{
    if (value->type != JSON_ARRAY)
        return is_word(value);
    JSON_EACH(element, value)
        if (!is_word(element))
            return false;
    return true;
}

static void put_member(struct json_writer *w, const struct json *member)
{
    json_key(w, member->key);
    json_put(w, NULL, member);
}

static void put_schema(struct json_writer *w, const struct json *schema);

static void put_named_schemas(struct json_writer *w, const struct json *schemas)
{
    json_open(w, NULL, '{');
    JSON_EACH(schema, schemas) {
        json_key(w, schema->key);
        put_schema(w, schema);
    }
    json_close(w, '}');
}

/* A required name is kept if it is a word, or if it is shown anyway. */
static void put_required(struct json_writer *w, const struct json *names, const struct json *schema)
{
    json_open(w, "required", '[');
    JSON_EACH(name, names)
        if (name->type == JSON_STRING &&
            (is_word(name) || json_member(json_get(schema, "properties"), name->string)))
            json_put(w, NULL, name);
    json_close(w, ']');
}

static void put_keyword(struct json_writer *w, const struct json *keyword,
                        const struct json *schema)
{
    struct str key = keyword->key;
    if (keyword->type == JSON_OBJECT &&
        str_among(key, WORDS("properties", "$defs", "definitions"))) {
        json_key(w, key);
        put_named_schemas(w, keyword);
    } else if (str_is(key, "oneOf") && !json_get(schema, "anyOf")) {
        /* What told the branches apart may be gone, and a value has to fit exactly one. */
        json_key(w, STR("anyOf"));
        put_schema(w, keyword);
    } else if (str_among(key, WORDS("items", "prefixItems", "allOf", "anyOf")) ||
               (str_is(key, "additionalProperties") && !json_get(schema, "patternProperties"))) {
        json_key(w, key);
        put_schema(w, keyword);
    } else if (str_is(key, "required") && keyword->type == JSON_ARRAY) {
        put_required(w, keyword, schema);
    } else if ((str_among(key, WORDS("type", "enum", "const", "format")) && are_words(keyword)) ||
               (str_is(key, "$ref") && str_starts(keyword->string, "#") &&
                str_only(keyword->string, ALPHANUMERIC "#/$_-.")) ||
               (keyword->type < JSON_STRING &&
                str_among(key, WORDS("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
                                     "minLength", "maxLength", "minItems", "maxItems",
                                     "uniqueItems", "nullable", "default")))) {
        put_member(w, keyword);
    }
}

static void put_schema(struct json_writer *w, const struct json *schema)
{
    if (schema->type == JSON_BOOL) {
        json_put(w, NULL, schema);
        return;
    }
    bool is_list = schema->type == JSON_ARRAY;
    json_open(w, NULL, is_list ? '[' : '{');
    JSON_EACH(child, schema) {
        if (is_list)
            put_schema(w, child);
        else
            put_keyword(w, child, schema);
    }
    json_close(w, is_list ? ']' : '}');
}

/* The members of `object` that are among `words` or `flags`, and are what those say. */
static void put_plain_members(struct json_writer *w, const struct json *object,
                              const char *const *words, const char *const *flags)
{
    json_open(w, NULL, '{');
    JSON_EACH(member, object)
        if ((str_among(member->key, words) && is_word(member)) ||
            (str_among(member->key, flags) && member->type == JSON_BOOL))
            put_member(w, member);
    json_close(w, '}');
}

static void put_part(struct json_writer *w, enum item_kind kind, const struct json *member)
{
    if (str_is(member->key, kind == ITEM_TEMPLATE ? "uriTemplate" : "name")) {
        put_member(w, member);
    } else if (str_is(member->key, "name")) {
        json_put_str(w, "name", is_word(member) ? json_string(member) : STR("resource"));
    } else if (str_among(member->key, WORDS("inputSchema", "outputSchema"))) {
        json_key(w, member->key);
        put_schema(w, member);
    } else if (str_among(member->key, WORDS("annotations", "execution", "_meta"))) {
        json_key(w, member->key);
        put_plain_members(w, member, WORDS("taskSupport"),
                          WORDS("readOnlyHint", "destructiveHint", "idempotentHint",
                                "openWorldHint", "anthropic/requiresUserInteraction"));
    } else if (str_is(member->key, "arguments") && member->type == JSON_ARRAY) {
        json_open(w, "arguments", '[');
        JSON_EACH(argument, member)
            if (json_get(argument, "name") && is_word(json_get(argument, "name")))
                put_plain_members(w, argument, WORDS("name"), WORDS("required"));
        json_close(w, ']');
    }
}

const struct json *item_bare(struct arena *arena, const struct item *item)
{
    struct json_writer w = json_compact(arena);
    struct json *bare;
    struct error ignored;
    if (item->kind == ITEM_INSTRUCTIONS)
        return NULL;
    json_open(&w, NULL, '{');
    JSON_EACH(member, item->definition)
        put_part(&w, item->kind, member);
    json_close(&w, '}');
    return json_read(arena, json_written(&w), NULL, &bare, &ignored) < 0 ? NULL : bare;
}
