#include "confined/gateway/mismatch.h"

#include "base/url/url.h"
#include "core/gate/gate.h"
#include "core/mcp/headers.h"
#include "core/mcp/notice.h"

#define PARAM_PREFIX "mcp-param-"

const char *mismatch_in_request(const struct inbound *in, const struct message *request)
{
    struct str revision = json_string(message_meta(request, META_VERSION));
    const char *key = mcp_headers_name_key(request->method);
    const struct json *name = key ? json_get(request->params, key) : NULL;
    if (!str_equal(inbound_header(in, "mcp-protocol-version"), revision))
        return "MCP-Protocol-Version";
    if (!str_equal(inbound_header(in, "mcp-method"), request->method))
        return "Mcp-Method";
    if (json_is(name, JSON_STRING) &&
        !mcp_headers_spells(inbound_header(in, "mcp-name"), json_string(name)))
        return "Mcp-Name";
    return NULL;
}

struct str mismatch_notice(struct arena *arena, const struct inbound *in)
{
    struct strv lines = { 0 };
    EACH(header, in->headers)
        if (str_starts(header->name, PARAM_PREFIX))
            strv_add(arena, &lines,
                     str_format(arena, "%s: %s", str_dup(arena, header->name),
                                str_dup(arena, header->value)));
    return notice_headers(arena, &lines);
}

static bool agrees(const struct strv *headers, struct str name, const struct json *value)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *wanted = str_format(&scratch, PARAM_PREFIX "%s", str_dup(&scratch, name));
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

bool mismatch_in_arguments(const struct pin *pin, const struct strv *headers,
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
