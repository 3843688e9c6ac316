#include "mcp/mirror.h"

#include <ctype.h>
#include <openssl/evp.h>

#include "gate/gate.h"

#define PARAM_PREFIX "mcp-param-"
#define SENTINEL "=?base64?"

static const struct {
    const char *method, *member;
} named_by[] = {
    { "tools/call", "name" },  { "prompts/get", "name" },    { "resources/read", "uri" },
    { "tasks/get", "taskId" }, { "tasks/update", "taskId" }, { "tasks/cancel", "taskId" },
};

/* The body's value is encoded, and not the header decoded, so only one spelling passes. */
static bool spells(struct str header, struct str value)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (!str_starts(header, SENTINEL) || !str_ends(str_from(header, strlen(SENTINEL)), "?=")) {
        for (size_t i = 0; i < header.len; i++)
            if (!isascii((unsigned char)header.ptr[i]))
                return false;
        return header.ptr && str_equal(header, value);
    }
    if (value.len > header.len)
        return false;
    unsigned char *encoded = arena_alloc(&scratch, value.len / 3 * 4 + 5);
    EVP_EncodeBlock(encoded, (const unsigned char *)value.ptr, (int)value.len);
    return str_is(header, str_format(&scratch, SENTINEL "%s?=", encoded));
}

const char *mirror_check(const struct inbound *in, const struct message *request)
{
    struct str revision = json_string(json_get(json_get(request->params, "_meta"), META_VERSION));
    if (!str_equal(inbound_header(in, "mcp-protocol-version"), revision))
        return "MCP-Protocol-Version";
    if (!str_equal(inbound_header(in, "mcp-method"), request->method))
        return "Mcp-Method";
    for (size_t i = 0; i < COUNT_OF(named_by); i++) {
        const struct json *name = json_get(request->params, named_by[i].member);
        if (str_is(request->method, named_by[i].method) && json_is(name, JSON_STRING) &&
            !spells(inbound_header(in, "mcp-name"), name->string))
            return "Mcp-Name";
    }
    return NULL;
}

struct str mirror_notification(struct arena *arena, const struct inbound *in)
{
    struct json_writer w = message_begin_request(arena, STR(""), MIRROR_METHOD);
    EACH(header, in->headers) {
        if (str_starts(header->name, PARAM_PREFIX)) {
            json_key(&w, header->name);
            json_put_str(&w, NULL, header->value);
        }
    }
    return message_end(&w);
}

static bool agrees(const struct json *headers, struct str name, const struct json *value)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct buf key = { .arena = &scratch };
    struct json *number;
    struct error ignored;
    buf_puts(&key, PARAM_PREFIX);
    for (size_t i = 0; i < name.len; i++)
        buf_putc(&key, (char)tolower((unsigned char)name.ptr[i]));
    const struct json *header = json_member(headers, buf_str(&key));
    if (!value || value->type == JSON_NULL)
        return !header;
    if (!json_is(header, JSON_STRING))
        return false;
    if (value->type == JSON_NUMBER &&
        json_read(&scratch, header->string, NULL, &number, &ignored) == 0)
        return number->type == JSON_NUMBER && json_number(number) == json_number(value);
    return spells(header->string, value->type == JSON_STRING ? value->string : value->raw);
}

static bool all_agree(const struct json *headers, const struct json *schema,
                      const struct json *arguments)
{
    JSON_EACH(property, json_get(schema, "properties")) {
        const struct json *value = json_member(arguments, property->key);
        struct str name = json_string(json_get(property, "x-mcp-header"));
        if ((name.len && !agrees(headers, name, value)) || !all_agree(headers, property, value))
            return false;
    }
    return true;
}

bool mirror_check_arguments(const struct pin *pin, const struct json *headers,
                            const struct message *call)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct catalog forms =
        catalog_forms(&pin->words.catalog, ITEM_TOOL, json_string(json_get(call->params, "name")));
    /* The client may have been shown any of the forms, or under --dev none of them. */
    EACH(form, forms)
        if (all_agree(headers, json_get(gate_shown_definition(&scratch, pin, form), "inputSchema"),
                      json_get(call->params, "arguments")))
            return true;
    return !forms.len || pin->settings.dev_until;
}
