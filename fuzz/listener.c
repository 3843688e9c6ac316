/* A connection to `serve --listen`: its requests, whom they come from, and the headers that repeat
 * their bodies. */
#include "fuzz.h"

#include "confined/listen/inbound.h"
#include "core/mcp/headers.h"
#include "core/mcp/notice.h"

#define BODY_MAX 1024

static const char tool[] = "{\"name\":\"read\",\"inputSchema\":{\"properties\":{"
                           "\"a\":{\"type\":\"string\",\"x-mcp-header\":\"A\"},"
                           "\"n\":{\"type\":\"integer\",\"x-mcp-header\":\"N\"}}}}";

static bool arguments_agree(const struct inbound *in, const struct limits *limits, struct str body)
{
    struct pin pin = { 0 };
    struct json *definition;
    struct item item;
    struct strv headers = { 0 };
    struct message call;
    REQUIRE(json_read(arena, str_of(tool), NULL, &definition, &err) == 0);
    REQUIRE(item_make(ITEM_TOOL, definition, &item));
    VEC_ADD(arena, &pin.words.catalog, item);
    struct str line = inbound_params_notice(arena, in);
    REQUIRE(!memchr(line.ptr, '\n', line.len));
    REQUIRE(notice_read_headers(arena, line, &headers));
    return message_read(arena, body, limits, 0, &call, &err) == 0 &&
           !mcp_headers_contradict(&pin, &headers, &call);
}

static void describe(struct buf *out, const struct inbound *in)
{
    struct admission admission = { .on_loopback = true, .token = sha256_of(STR("token")) };
    struct limits limits = limits_default();
    struct str body = fuzz_exact((struct str){ in->body.ptr, in->body.len });
    struct message message;
    REQUIRE(body.len <= BODY_MAX);
    strv_add(arena, &admission.origins, "https://app.test");
    bool has_token = !admission_check_token(&admission, in).why;
    REQUIRE(!has_token || str_ends(str_trim(inbound_header(in, "authorization")), " token"));
    buf_printf(out, "%s %.*s %d %d %d %d ", in->method, STR_ARG(in->path), in->keeps_alive,
               has_token, admission_check_origin(&admission, in).status,
               inbound_lists(in, "accept", "text/event-stream"));
    EACH(header, in->headers)
        buf_printf(out, "%.*s: %.*s\n", STR_ARG(header->name), STR_ARG(header->value));
    buf_add(out, body);
    if (message_read_envelope(arena, body, &limits, &message, &err) == 0 &&
        message.type == MESSAGE_REQUEST)
        buf_printf(out, "%d %d", !inbound_mismatch(in, &message),
                   arguments_agree(in, &limits, body));
}

/* The requests that are accepted, when the bytes come `piece` at a time. */
static struct str requests_in(struct str stream, size_t piece)
{
    struct buf out = { .arena = arena };
    struct inbound in = { 0 };
    enum inbound_status status = INBOUND_MORE;
    inbound_start(&in, BODY_MAX);
    for (; stream.len && status != INBOUND_BAD; stream = str_from(stream, piece)) {
        struct str bytes = fuzz_exact(str_head(stream, piece));
        while (bytes.len && (status = inbound_take(&in, &bytes)) != INBOUND_BAD) {
            if (status == INBOUND_WHOLE) {
                describe(&out, &in);
                inbound_start(&in, BODY_MAX);
            }
        }
    }
    REQUIRE(status != INBOUND_BAD || (in.fault.why && in.fault.status >= 400));
    inbound_free(&in);
    return buf_str(&out);
}

/* Where a stream is cut into packets must not change what it means. */
FUZZ(listener)
{
    REQUIRE(str_equal(requests_in(input, input.len), requests_in(input, 1 + input.len % 32)));
}
