/* Making a message into HTTP requests. */
#include "confined/remote/exchange.h"

#include "core/mcp/headers.h"

#define NOTIFICATION_TIMEOUT (30 * SECONDS)
#define GOODBYE_TIMEOUT (2 * SECONDS)

struct exchange *exchange_add(struct bridge *b, enum purpose purpose, bool at_front)
{
    struct arena arena = { 0 };
    struct exchange *e = ARENA_NEW(&arena, struct exchange);
    struct exchange **link = &b->first;
    while (*link && !at_front)
        link = &(*link)->next;
    *e = (struct exchange){ .next = *link, .bridge = b, .arena = arena, .purpose = purpose };
    *link = e;
    return e;
}

struct exchange *exchange_add_message(struct bridge *b, const struct message *m, bool at_front)
{
    struct exchange *e = exchange_add(b,
                                      m->type == MESSAGE_REQUEST        ? FOR_REQUEST
                                      : m->type == MESSAGE_NOTIFICATION ? FOR_NOTIFICATION
                                                                        : FOR_RESPONSE,
                                      at_front);
    struct arena *arena = &e->arena;
    struct str revision = json_string(message_meta(m, META_VERSION));
    const char *key = mcp_headers_name_key(m->method);
    e->body = str_copy(arena, m->line);
    e->method = str_copy(arena, m->method);
    e->id = (struct request_id){ str_copy(arena, m->id.raw), str_copy(arena, m->id.key) };
    if (str_is(revision, MODERN_REVISION) || exchange_is(e, "server/discover") ||
        (m->type != MESSAGE_REQUEST && !b->session.initialize.len))
        e->revision = MODERN_REVISION;
    if (m->method.len)
        strv_add(arena, &e->headers, mcp_header(arena, "Mcp-Method", m->method));
    /* Older servers have no use for it, and a long one could be too much for them. */
    if (e->revision && key && json_is(json_get(m->params, key), JSON_STRING))
        strv_add(arena, &e->headers,
                 mcp_header(arena, "Mcp-Name", json_string(json_get(m->params, key))));
    return e;
}

bool exchange_is_repeatable(const struct exchange *e)
{
    return e->purpose == FOR_LISTENING || e->purpose == FOR_NOTIFICATION ||
           e->purpose == FOR_RESPONSE || e->resuming || str_ends(e->method, "/list") ||
           str_among(e->method,
                     WORDS("initialize", "server/discover", "ping", "resources/read",
                           "resources/subscribe", "resources/unsubscribe", "subscriptions/listen",
                           "logging/setLevel", "completion/complete", "tasks/get", "tasks/result"));
}

static bool has_header(const struct strv *headers, struct str line)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str name;
    str_next(&line, ':', &name);
    EACH(header, *headers)
        if (header_is(str_of(*header), str_dup(&scratch, name)))
            return true;
    return false;
}

static struct strv headers_for(struct exchange *e, bool is_post)
{
    struct arena *arena = &e->sending;
    struct bridge *b = e->bridge;
    struct strv headers = strv_copy(arena, is_post ? &e->headers : &(struct strv){ 0 });
    bool in_session = e->epoch && !exchange_is(e, "initialize");
    const char *revision = e->revision ? e->revision : in_session ? b->session.revision : NULL;
    strv_add_all(arena, &headers,
                 is_post ? WORDS("Content-Type: application/json",
                                 "Accept: application/json, text/event-stream")
                         : WORDS("Accept: text/event-stream"));
    if (revision)
        strv_add(arena, &headers, str_format(arena, "MCP-Protocol-Version: %s", revision));
    if (e->epoch && b->session.id && (in_session || e->resuming))
        strv_add(arena, &headers, str_format(arena, "Mcp-Session-Id: %s", b->session.id));
    if (!is_post && e->sse.last_id[0])
        strv_add(arena, &headers, str_format(arena, "Last-Event-ID: %s", e->sse.last_id));
    e->token = str_dup(arena, str_of(e->purpose == FOR_GOODBYE ? b->bearer.login.access_token
                                                               : bearer_token(&b->bearer)));
    if (*e->token)
        strv_add(arena, &headers, str_format(arena, "Authorization: Bearer %s", e->token));
    /* Configs often repeat Accept or Content-Type, where ours have to win. */
    const struct strv ours = headers;
    headers = strv_copy(arena, &ours);
    EACH(header, b->setup->headers)
        if (!has_header(&ours, str_of(*header)))
            strv_add(arena, &headers, *header);
    return headers;
}

static void stop(struct exchange *e)
{
    if (e->transfer.handle)
        libcurl.multi_remove_handle(e->bridge->multi, e->transfer.handle);
    http_close(&e->transfer);
    sse_reset(&e->sse);
    arena_free(&e->sending);
    e->transfer = (struct http_transfer){ 0 };
}

static const char *address_of(const struct exchange *e)
{
    const struct bridge *b = e->bridge;
    if (e->moved_to)
        return e->moved_to;
    if (e->to_endpoint)
        return b->session.endpoint;
    return b->moved_to ? b->moved_to : b->setup->url.text;
}

void exchange_start(struct exchange *e)
{
    struct bridge *b = e->bridge;
    bool is_get = e->purpose == FOR_LISTENING || e->resuming;
    bool is_post = !is_get && e->purpose != FOR_GOODBYE;
    struct error err;
    stop(e);
    e->epoch = e->revision ? 0 : b->session.epoch;
    e->to_endpoint = is_post && e->epoch && b->session.endpoint;
    e->started = clock_now();
    struct http_request request = {
        .method = is_post  ? "POST"
                  : is_get ? "GET"
                           : "DELETE",
        .headers = headers_for(e, is_post),
        .body = e->body,
        .timeout = e->purpose == FOR_GOODBYE              ? GOODBYE_TIMEOUT
                   : is_post && e->purpose != FOR_REQUEST ? NOTIFICATION_TIMEOUT
                                                          : 0,
        .once = !exchange_is_repeatable(e),
        .take = reply_take_bytes,
        .context = e,
    };
    e->stage = STAGE_ACTIVE;
    e->due = 0;
    if (url_parse(&e->sending, str_of(address_of(e)), &request.url, &err) < 0 ||
        http_open(&e->sending, b->setup->client, &request, &e->transfer, &err) < 0)
        exchange_fail(e, BLAME_TRANSPORT, err.text);
    else if (libcurl.multi_add_handle(b->multi, e->transfer.handle) != CURLM_OK)
        exchange_fail(e, BLAME_TRANSPORT, "libcurl cannot take another request");
}

void exchange_keep_address(const struct exchange *e)
{
    struct bridge *b = e->bridge;
    if (!e->moved_to || e->resuming)
        return;
    if (!e->to_endpoint) {
        arena_free(&b->moved);
        b->moved_to = str_dup(&b->moved, str_of(e->moved_to));
    } else if (e->epoch == b->session.epoch && b->session.arena.size < MIB) {
        b->session.endpoint = str_dup(&b->session.arena, str_of(e->moved_to));
    }
}

void exchange_requeue(struct exchange *e, int64_t delay)
{
    e->moved_to = NULL;
    e->stage = STAGE_QUEUED;
    e->due = delay ? clock_now() + delay : 0;
}

void exchange_free(struct exchange *e)
{
    stop(e);
    arena_free(&e->moved);
    struct arena arena = e->arena;
    arena_free(&arena);
}

void exchange_fail(struct exchange *e, enum notice_blame blame, const char *cause)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct bridge *b = e->bridge;
    if (e->stage == STAGE_DONE)
        return;
    e->stage = STAGE_DONE;
    if (e->purpose == FOR_REQUEST && !e->answered && !e->is_replay)
        outbox_add(&b->out, notice_failure(&scratch, e->id.raw, blame, cause));
    if (e->purpose == FOR_NOTIFICATION || e->purpose == FOR_RESPONSE)
        reply_remark(b, str_of(str_format(&scratch, "a message was lost: %s", cause)));
    if (e->epoch != b->session.epoch)
        return;
    if (e->purpose == FOR_LISTENING)
        session_lose_stream(b, blame, cause);
    else if (e->is_replay && e->purpose == FOR_REQUEST && !e->answered)
        session_lose(b, blame, cause);
}
