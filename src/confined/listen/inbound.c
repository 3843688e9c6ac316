#include "confined/listen/inbound.h"

#include <ctype.h>
#include <limits.h>

#include "base/ascii.h"
#include "base/url/url.h"

#define HEADERS_MAX 128 /* the parser itself holds a head to 80 KiB */

static const struct http_error too_large = { 413, "a message larger than the `message` limit" };

static int fail(struct inbound *in, struct http_error fault)
{
    in->fault = fault;
    return -1;
}

static int pause_at(struct inbound *in, enum inbound_status status)
{
    in->status = status;
    http_parser_pause(&in->parser, 1);
    return 0;
}

/* Of two, a proxy in front of us might go by the other. */
static bool must_be_single(struct str name)
{
    return str_starts(name, "mcp-") ||
           str_among(name, WORDS("host", "origin", "authorization", "content-type"));
}

static int end_header(struct inbound *in)
{
    if (!in->has_value)
        return 0;
    struct str name = buf_str(&in->name);
    if (in->headers.len == HEADERS_MAX)
        return fail(in, (struct http_error){ 431, "too many headers" });
    if (!header_is_name(name))
        return fail(in, (struct http_error){ 400, "a header with a malformed name" });
    if (must_be_single(name) && inbound_header(in, name.ptr).ptr)
        return fail(in, (struct http_error){ 400, "a header that may come only once came twice" });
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

/* Trailers come this way too, after the head has been judged, and are left out. */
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
            return fail(in, (struct http_error){ 400, "a control character in a header" });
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
        return fail(in, (struct http_error){ 505, "only HTTP/1.1 is spoken here" });
    if (parser->content_length != ULLONG_MAX && parser->content_length > in->body_max)
        return fail(in, too_large);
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
        return fail(in, too_large);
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
    if (!in->fault.why)
        in->fault = error == HPE_HEADER_OVERFLOW
                        ? (struct http_error){ 431, "its head is too large" }
                        : (struct http_error){ 400, "it is not valid HTTP" };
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
