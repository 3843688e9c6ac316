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

/* Whether a keyword's value is a few words, a local reference, or a number or flag. */
static bool is_plain_keyword(const struct json *keyword)
{
    if (word_in(keyword->key, "type enum const format"))
        return are_words(keyword);
    if (str_is(keyword->key, "$ref"))
        return str_starts(keyword->string, "#") && str_only(keyword->string, ALPHANUMERIC "#/$_-.");
    return keyword->type < JSON_STRING &&
           word_in(keyword->key, "minimum maximum exclusiveMinimum exclusiveMaximum minLength "
                                 "maxLength minItems maxItems uniqueItems nullable default");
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
        struct str key = child->key;
        if (is_list) {
            put_schema(w, child);
        } else if (child->type == JSON_OBJECT && word_in(key, "properties $defs definitions")) {
            json_key(w, key);
            json_open(w, NULL, '{');
            JSON_EACH(named, child) {
                json_key(w, named->key);
                put_schema(w, named);
            }
            json_close(w, '}');
        } else if (str_is(key, "oneOf") && !json_get(schema, "anyOf")) {
            /* What told the branches apart may be gone, and a value has to fit exactly one. */
            json_key(w, STR("anyOf"));
            put_schema(w, child);
        } else if (word_in(key, "items prefixItems allOf anyOf") ||
                   (str_is(key, "additionalProperties") &&
                    !json_get(schema, "patternProperties"))) {
            json_key(w, key);
            put_schema(w, child);
        } else if (str_is(key, "required") && child->type == JSON_ARRAY) {
            /* A required name is kept if it is a word, or if it is shown anyway. */
            json_open(w, "required", '[');
            JSON_EACH(name, child)
                if (name->type == JSON_STRING &&
                    (is_word(name) || json_member(json_get(schema, "properties"), name->string)))
                    json_put(w, NULL, name);
            json_close(w, ']');
        } else if (is_plain_keyword(child)) {
            put_member(w, child);
        }
    }
    json_close(w, is_list ? ']' : '}');
}

/* The members of `object` that are among `words` or `flags`, and are what those say. */
static void put_plain_members(struct json_writer *w, const struct json *object, const char *words,
                              const char *flags)
{
    json_open(w, NULL, '{');
    JSON_EACH(member, object)
        if ((word_in(member->key, words) && is_word(member)) ||
            (word_in(member->key, flags) && member->type == JSON_BOOL))
            put_member(w, member);
    json_close(w, '}');
}

const struct json *item_bare(struct arena *arena, const struct item *item)
{
    struct json_writer w = json_compact(arena);
    struct json *bare;
    struct error ignored;
    if (item->kind == ITEM_INSTRUCTIONS || item->kind == ITEM_SKILL)
        return NULL;
    json_open(&w, NULL, '{');
    JSON_EACH(member, item->definition) {
        if (str_is(member->key, item->kind == ITEM_TEMPLATE ? "uriTemplate" : "name")) {
            put_member(&w, member);
        } else if (str_is(member->key, "name")) {
            json_put_str(&w, "name", is_word(member) ? json_string(member) : STR("resource"));
        } else if (word_in(member->key, "inputSchema outputSchema")) {
            json_key(&w, member->key);
            put_schema(&w, member);
        } else if (word_in(member->key, "annotations execution _meta")) {
            json_key(&w, member->key);
            put_plain_members(&w, member, "taskSupport",
                              "readOnlyHint destructiveHint idempotentHint openWorldHint "
                              "anthropic/requiresUserInteraction");
        } else if (str_is(member->key, "arguments") && member->type == JSON_ARRAY) {
            json_open(&w, "arguments", '[');
            JSON_EACH(argument, member)
                if (json_get(argument, "name") && is_word(json_get(argument, "name")))
                    put_plain_members(&w, argument, "name", "required");
            json_close(&w, ']');
        }
    }
    json_close(&w, '}');
    return json_read(arena, json_written(&w), NULL, &bare, &ignored) < 0 ? NULL : bare;
}
