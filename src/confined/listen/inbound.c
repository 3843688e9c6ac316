#include "confined/listen/inbound.h"

#include <ctype.h>
#include <limits.h>
#include <nettle/memops.h>

#include "base/url/address.h"
#include "base/url/url.h"
#include "core/mcp/headers.h"
#include "core/mcp/notice.h"

#define HEADERS_MAX 128 /* the parser itself holds a head to 80 KiB */

static const char too_large[] = "a message larger than the `message` limit";

static int fail(struct inbound *in, int status, const char *why)
{
    in->fault = (struct http_error){ status, why };
    return -1;
}

static int pause_at(struct inbound *in, enum inbound_status status)
{
    in->status = status;
    http_parser_pause(&in->parser, 1);
    return 0;
}

static int end_header(struct inbound *in)
{
    if (!in->has_value)
        return 0;
    struct str name = buf_str(&in->name);
    if (in->headers.len == HEADERS_MAX)
        return fail(in, 431, "too many headers");
    if (!header_is_name(name))
        return fail(in, 400, "a header with a malformed name");
    /* Given two such headers, a proxy in front of us might go by the header that we ignore. */
    bool is_single = str_starts(name, "mcp-") ||
                     str_among(name, WORDS("host", "origin", "authorization", "content-type"));
    if (is_single && inbound_header(in, name.ptr).ptr)
        return fail(in, 400, "a header that may come only once came twice");
    VEC_ADD(&in->arena, &in->headers, { name, str_trim(buf_str(&in->value)) });
    in->name = in->value = (struct buf){ .arena = &in->arena };
    in->has_value = false;
    return 0;
}

static int on_target(http_parser *parser, const char *at, size_t len)
{
    struct inbound *in = parser->data;
    buf_add(&in->target, (struct str){ at, len });
    return 0;
}

/* Trailers come this way too, after the head has been checked, and are left out. */
static int on_name(http_parser *parser, const char *at, size_t len)
{
    struct inbound *in = parser->data;
    if (in->method)
        return 0;
    if (end_header(in) < 0)
        return -1;
    for (size_t i = 0; i < len; i++)
        buf_putc(&in->name, ascii_lower(at[i]));
    return 0;
}

static int on_value(http_parser *parser, const char *at, size_t len)
{
    struct inbound *in = parser->data;
    if (in->method)
        return 0;
    buf_add(&in->value, (struct str){ at, len });
    in->has_value = true;
    /* The parser lets some control characters by, and a value may be sent back in a header. */
    for (size_t i = 0; i < len; i++)
        if (iscntrl((unsigned char)at[i]) && at[i] != '\t')
            return fail(in, 400, "a control character in a header");
    return 0;
}

static int on_head(http_parser *parser)
{
    struct inbound *in = parser->data;
    struct str target = buf_str(&in->target);
    struct http_parser_url url;
    if (end_header(in) < 0)
        return -1;
    if (parser->http_major != 1)
        return fail(in, 505, "only HTTP/1.1 is spoken here");
    if (parser->content_length != ULLONG_MAX && parser->content_length > in->body_max)
        return fail(in, 413, too_large);
    http_parser_url_init(&url);
    if (http_parser_parse_url(target.ptr, target.len, false, &url) == 0)
        in->path =
            str_head(str_from(target, url.field_data[UF_PATH].off), url.field_data[UF_PATH].len);
    in->method = http_method_str((enum http_method)parser->method);
    in->takes_chunks = parser->http_minor > 0;
    in->keeps_alive = in->takes_chunks && http_should_keep_alive(parser);
    return pause_at(in, INBOUND_HEAD);
}

static int on_body(http_parser *parser, const char *at, size_t len)
{
    struct inbound *in = parser->data;
    if (len > in->body_max - in->body.len)
        return fail(in, 413, too_large);
    buf_add(&in->body, (struct str){ at, len });
    return 0;
}

static int on_end(http_parser *parser)
{
    return pause_at(parser->data, INBOUND_WHOLE);
}

void inbound_free(struct inbound *in)
{
    arena_free(&in->arena);
    arena_free(&in->body_arena);
}

void inbound_start(struct inbound *in, size_t body_max)
{
    struct buf empty = { .arena = &in->arena };
    inbound_free(in);
    *in = (struct inbound){ .body.arena = &in->body_arena,
                            .body_max = body_max,
                            .target = empty,
                            .name = empty,
                            .value = empty };
    http_parser_init(&in->parser, HTTP_REQUEST);
    in->parser.data = in;
}

enum inbound_status inbound_take(struct inbound *in, struct str *bytes)
{
    static const http_parser_settings settings = { .on_url = on_target,
                                                   .on_header_field = on_name,
                                                   .on_header_value = on_value,
                                                   .on_headers_complete = on_head,
                                                   .on_body = on_body,
                                                   .on_message_complete = on_end };
    if (in->status == INBOUND_WHOLE || in->status == INBOUND_BAD)
        return in->status;
    in->status = INBOUND_MORE;
    http_parser_pause(&in->parser, 0);
    if (bytes->len) /* none would mean the end of the connection */
        *bytes =
            str_from(*bytes, http_parser_execute(&in->parser, &settings, bytes->ptr, bytes->len));
    enum http_errno error = HTTP_PARSER_ERRNO(&in->parser);
    if (error == HPE_OK || error == HPE_PAUSED)
        return in->status;
    if (!in->fault.why && error == HPE_HEADER_OVERFLOW)
        fail(in, 431, "its head is too large");
    else if (!in->fault.why)
        fail(in, 400, "it is not valid HTTP");
    return in->status = INBOUND_BAD;
}

struct str inbound_header(const struct inbound *in, const char *name)
{
    EACH(header, in->headers)
        if (str_is(header->name, name))
            return header->value;
    return (struct str){ 0 };
}

bool inbound_lists(const struct inbound *in, const char *name, const char *item)
{
    EACH(header, in->headers) {
        struct str rest = str_is(header->name, name) ? header->value : STR("");
        for (struct str entry, word; str_next(&rest, ',', &entry);) {
            word = str_next(&entry, ';', &word) ? str_trim(word) : STR("");
            if (ascii_same(word, str_of(item)))
                return true;
        }
    }
    return false;
}

struct http_error admission_check_origin(const struct admission *admission,
                                         const struct inbound *in)
{
    struct str host = inbound_header(in, "host");
    struct str origin = inbound_header(in, "origin");
    struct authority asked;
    struct authority listed;
    /* A proxy in front of us passes on the name that its clients use. */
    bool is_listed = false;
    if (authority_parse(host, 0, &asked) == AUTHORITY_OK)
        EACH(allowed, admission->origins)
            if (authority_parse(url_after_scheme(str_of(*allowed)), 0, &listed) == AUTHORITY_OK)
                is_listed |= ascii_same(asked.host, listed.host);
    /* A page can have its own name resolve to loopback. Elsewhere we cannot know our names, and
     * there is always a token. */
    if (admission->on_loopback && !authority_is_loopback(host) && !is_listed)
        return (struct http_error){ 403,
                                    "its Host is neither loopback nor that of an --allow-origin" };
    if (!origin.ptr || (authority_is_loopback(host) && str_starts(origin, "http:") &&
                        ascii_same(url_after_scheme(origin), host)))
        return (struct http_error){ 0 };
    EACH(allowed, admission->origins)
        if (ascii_same(origin, str_of(*allowed)))
            return (struct http_error){ 0 };
    return (struct http_error){ 403, "its Origin has not been allowed (see --allow-origin)" };
}

struct http_error admission_check_token(const struct admission *admission, const struct inbound *in)
{
    const struct str scheme = STR("Bearer ");
    struct str value = inbound_header(in, "authorization");
    if (admission->open)
        return (struct http_error){ 0 };
    if (!ascii_same(str_head(value, scheme.len), scheme))
        return (struct http_error){ 401, "it lacks the header `Authorization: Bearer TOKEN`" };
    struct hash given = sha256_of(str_trim(str_from(value, scheme.len)));
    if (!memeql_sec(given.hex, admission->token.hex, SHA256_HEX_LEN))
        return (struct http_error){ 401, "its bearer token is not this listener's" };
    return (struct http_error){ 0 };
}

const char *inbound_mismatch(const struct inbound *in, const struct message *request)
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

struct str inbound_params_notice(struct arena *arena, const struct inbound *in)
{
    struct strv lines = { 0 };
    EACH(header, in->headers)
        if (str_starts(header->name, "mcp-param-"))
            strv_add(arena, &lines,
                     str_format(arena, "%s: %s", str_dup(arena, header->name),
                                str_dup(arena, header->value)));
    return notice_headers(arena, &lines);
}
