/* What a remote server sends to the http process: events, challenges, forms and addresses. */
#include "fuzz.h"

#include "confined/remote/oauth.h"
#include "confined/remote/sse.h"
#include "core/mcp/headers.h"

#define EVENT_MAX 1024

static struct str events_in(struct str stream, size_t piece)
{
    struct buf out = { .arena = arena };
    struct sse sse = { 0 };
    struct sse_event event;
    enum sse_status status = SSE_MORE;
    for (; stream.len && status != SSE_TOO_LARGE; stream = str_from(stream, piece)) {
        struct str bytes = fuzz_exact(str_head(stream, piece));
        while ((status = sse_next(&sse, &bytes, EVENT_MAX, &event)) == SSE_EVENT) {
            buf_printf(&out, "%s %s %zu %zu ", event.type, sse.last_id, sse.retry, event.data.len);
            buf_add(&out, event.data);
        }
        REQUIRE(header_is_plain(str_of(sse.last_id))); /* it goes back in a header */
    }
    buf_printf(&out, "%d", status == SSE_TOO_LARGE);
    sse_reset(&sse);
    arena_free(&sse.arena);
    return buf_str(&out);
}

static void check_url(struct str text)
{
    struct url base;
    struct url url;
    struct url again;
    REQUIRE(url_parse(arena, STR("https://mcp.test/a/b?c"), &base, &err) == 0);
    if (url_resolve(arena, &base, text, &url, &err) < 0)
        return;
    REQUIRE(url.secure || url_is_loopback(&url));
    REQUIRE(header_is_plain(str_of(url.text)) && !strpbrk(url.origin, " @\\?#"));
    REQUIRE(url_parse(arena, str_of(url.text), &again, &err) == 0);
    REQUIRE(strcmp(url.text, again.text) == 0 && strcmp(url.host, again.host) == 0);
    REQUIRE(url.port == again.port);
}

static void check_oauth(struct str text)
{
    check_url(str_of(oauth_challenge_value(arena, text, "resource_metadata")));
    const char *scopes = oauth_scope_union(arena, "a", oauth_challenge_value(arena, text, "scope"));
    REQUIRE(header_is_plain(str_of(scopes)));
    oauth_form_value(arena, text, "code");

    struct buf form = { .arena = arena };
    const char *value = str_dup(arena, text);
    oauth_form_add(&form, "state", value);
    oauth_form_add(&form, "code", "ours");
    REQUIRE(str_is(str_of(oauth_form_value(arena, buf_str(&form), "state")), value));
    REQUIRE(str_is(str_of(oauth_form_value(arena, buf_str(&form), "code")), "ours"));
}

/* [TOOL, ARGUMENTS]. Neither may add a line to a request's headers. */
static void check_headers(struct str text)
{
    struct json *pair;
    REQUIRE(header_is_plain(str_of(mcp_header(arena, "Mcp-Name", text))));
    if (json_read(arena, text, NULL, &pair, &err) < 0 || json_count(pair) < 2 ||
        !mcp_headers_is_sound(pair->first))
        return;
    struct strv lines = mcp_headers_arguments(arena, pair->first, pair->first->next);
    EACH(line, lines)
        REQUIRE(header_is_plain(str_of(*line)));
}

FUZZ(remote)
{
    /* Where a stream is cut into packets must not change its events. */
    REQUIRE(str_equal(events_in(input, input.len), events_in(input, 1 + input.len % 32)));
    check_url(input);
    check_oauth(input);
    check_headers(input);
}
