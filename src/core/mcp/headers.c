#include "core/mcp/headers.h"

#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "core/gate/gate.h"

#define OPENER "=?base64?"
#define CLOSER "?="
#define HEADERS_MAX 256

static bool looks_encoded(struct str text)
{
    return str_starts(text, OPENER) && str_ends(text, CLOSER);
}

static const char *encoded(struct arena *arena, struct str value)
{
    return str_format(arena, OPENER "%s" CLOSER, base64_encode(arena, value));
}

const char *mcp_header(struct arena *arena, const char *name, struct str value)
{
    bool survives =
        header_is_plain(value) && str_trim(value).len == value.len && !looks_encoded(value);
    return str_format(arena, "%s: %s", name,
                      survives ? str_dup(arena, value) : encoded(arena, value));
}

/* The value is encoded, and not the header decoded, so only one spelling passes. */
bool mcp_headers_spells(struct str header, struct str value)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (!looks_encoded(header))
        return header.ptr && header_is_plain(header) && str_equal(header, value);
    return value.len < header.len && str_is(header, encoded(&scratch, value));
}

const char *mcp_headers_name_key(struct str method)
{
    if (str_among(method, WORDS("tools/call", "prompts/get")))
        return "name";
    if (str_among(method, WORDS("tasks/get", "tasks/update", "tasks/cancel")))
        return "taskId";
    return str_is(method, "resources/read") ? "uri" : NULL;
}

static bool is_primitive(const struct json *type)
{
    const char *const *names = WORDS("string", "integer", "boolean");
    size_t found = str_among(json_string(type), names);
    JSON_EACH(choice, json_is(type, JSON_ARRAY) ? type : NULL) {
        found += str_among(json_string(choice), names);
        if (!str_among(json_string(choice), names) && !str_is(json_string(choice), "null"))
            return false;
    }
    return found > 0;
}

/* Only a schema that is `reached` from the root through `properties` alone may be annotated. */
static bool is_sound(struct arena *arena, const struct json *schema, bool reached,
                     struct strv *names)
{
    const struct json *annotation = json_get(schema, MCP_HEADER_ANNOTATION);
    if (annotation) {
        if (!header_is_name(json_string(annotation)) || !is_primitive(json_get(schema, "type")))
            return false;
        if (!reached || names->len == HEADERS_MAX)
            return false;
        const char *name = str_dup(arena, json_string(annotation));
        EACH(other, *names)
            if (strcasecmp(*other, name) == 0)
                return false;
        strv_add(arena, names, name);
    }
    JSON_EACH(member, schema) {
        if (str_among(member->key, WORDS("default", "const", "enum", "examples")))
            continue;
        if (!str_is(member->key, "properties") && !is_sound(arena, member, false, names))
            return false;
        JSON_EACH(property, str_is(member->key, "properties") ? member : NULL)
            if (!is_sound(arena, property, reached, names))
                return false;
    }
    return true;
}

bool mcp_headers_is_sound(const struct json *definition)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv names = { 0 };
    return is_sound(&scratch, json_get(definition, "inputSchema"), true, &names);
}

static void add_headers(struct arena *arena, const struct json *schema, const struct json *object,
                        struct strv *out)
{
    JSON_EACH(property, json_get(schema, "properties")) {
        const struct json *value = json_member(object, property->key);
        struct str name = json_string(json_get(property, MCP_HEADER_ANNOTATION));
        int64_t whole;
        if (json_is(value, JSON_OBJECT))
            add_headers(arena, property, value, out);
        if (!value || !header_is_name(name) || value->type == JSON_NULL ||
            value->type > JSON_STRING)
            continue;
        struct str text = value->type == JSON_STRING ? value->string : value->raw;
        if (json_integer(value, &whole))
            text = str_of(str_format(arena, "%" PRId64, whole));
        strv_add(arena, out,
                 mcp_header(arena, str_format(arena, "Mcp-Param-%s", str_dup(arena, name)), text));
    }
}

struct strv mcp_headers_arguments(struct arena *arena, const struct json *definition,
                                  const struct json *arguments)
{
    struct strv headers = { 0 };
    add_headers(arena, json_get(definition, "inputSchema"), arguments, &headers);
    return headers;
}

static bool agrees(const struct strv *headers, struct str name, const struct json *value)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *wanted = str_format(&scratch, "mcp-param-%s", str_dup(&scratch, name));
    struct str header = { 0 };
    struct json *number;
    struct error ignored;
    EACH(line, *headers)
        if (header_is(str_of(*line), wanted))
            header = header_value(str_of(*line));
    if (!value || value->type == JSON_NULL)
        return !header.ptr;
    if (value->type == JSON_NUMBER && header.len &&
        json_read(&scratch, header, NULL, &number, &ignored) == 0)
        return number->type == JSON_NUMBER && json_number(number) == json_number(value);
    return mcp_headers_spells(header, value->type == JSON_STRING ? value->string : value->raw);
}

static bool all_agree(const struct strv *headers, const struct json *schema,
                      const struct json *arguments)
{
    JSON_EACH(property, json_get(schema, "properties")) {
        const struct json *value = json_member(arguments, property->key);
        struct str name = json_string(json_get(property, MCP_HEADER_ANNOTATION));
        if ((name.len && !agrees(headers, name, value)) || !all_agree(headers, property, value))
            return false;
    }
    return true;
}

bool mcp_headers_contradict(const struct pin *pin, const struct strv *headers,
                            const struct message *call)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct catalog forms =
        catalog_forms(&pin->words.catalog, ITEM_TOOL, json_string(json_get(call->params, "name")));
    /* The client may have been shown any of the forms, or under --dev none of them. */
    EACH(form, forms)
        if (all_agree(headers, json_get(gate_shown_definition(&scratch, pin, form), "inputSchema"),
                      json_get(call->params, "arguments")))
            return false;
    return forms.len && !pin->settings.dev_until;
}
