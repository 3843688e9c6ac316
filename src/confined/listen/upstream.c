#include "confined/listen/upstream.h"

#include <inttypes.h>

#include "base/file.h"

#define UNSENT_MAX MIB

struct upstream *upstream_find(const struct listener *l, struct str session)
{
    EACH_LINKED(upstream, l->upstreams)
        if (!upstream->ended && str_is(session, upstream->session))
            return upstream;
    return NULL;
}

/* Many clients never end their sessions, and must not lock out the next for all of `idle`. */
static bool make_room_for_session(struct listener *l)
{
    struct upstream *stalest = NULL;
    size_t sessions = 0;
    EACH_LINKED(upstream, l->upstreams) {
        if (upstream->ended || upstream_is_shared(upstream))
            continue;
        sessions++;
        if (!upstream->users && (!stalest || upstream->used_at < stalest->used_at))
            stalest = upstream;
    }
    if (sessions < l->setup.limits.sessions)
        return true;
    if (!stalest || l->now - stalest->used_at < (int64_t)(l->setup.limits.idle / 60))
        return false;
    upstream_end(l, stalest, "");
    return true;
}

struct upstream *upstream_open(struct listener *l, bool shared, struct http_error *why_not)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct upstream *upstream = ARENA_NEW(&arena, struct upstream);
    struct error ignored;
    *why_not =
        (struct http_error){ 503, "as many sessions are in use as the `sessions` limit allows" };
    if (!shared && !make_room_for_session(l))
        return NULL;
    why_not->why = "no session can be started now";
    if (!shared && random_hex(upstream->session, sizeof(upstream->session), &ignored) < 0)
        return NULL;
    if (channel_send(l->channel, MSG_EMPTY(session_request), NEVER, &ignored) < 0)
        return NULL;
    if (fd_receive(l->sessions, &upstream->in.fd, 1) <= 0)
        return NULL;
    upstream->out.fd = upstream->in.fd;
    upstream->used_at = l->now;
    upstream->arena = arena;
    arena = (struct arena){ 0 };
    upstream->next = l->upstreams;
    return l->upstreams = upstream;
}

struct str client_serial_text(struct arena *arena, const struct listener_client *client)
{
    return str_of(str_format(arena, "%" PRId64, client->serial));
}

void upstream_cancel(const struct listener_client *client)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str id = upstream_is_shared(client->upstream) ? client_serial_text(&scratch, client)
                                                         : client->id.raw;
    outbox_add(&client->upstream->out, message_cancellation(&scratch, id));
}

void upstream_end(struct listener *l, struct upstream *upstream, const char *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *text = str_format(&scratch, "pinlatch: there will be no answer: %s", why);
    EACH_LINKED(client, l->clients) {
        if (client->upstream != upstream)
            continue;
        struct str last = STR("");
        if (client->purpose != FOR_EVENTS) {
            upstream_cancel(client);
            last = message_error(&scratch, client->id.raw, RPC_SERVER_FAILED, text);
        }
        upstream_finish(l, client, 200, last);
    }
    outbox_flush(&upstream->out);
    upstream->ended = true;
}

void upstream_free(struct upstream *upstream)
{
    AUTO_ARENA struct arena itself = upstream->arena;
    fd_close(&upstream->in.fd);
    arena_free(&upstream->in.arena);
    arena_free(&upstream->out.arena);
    arena_free(&upstream->unsent.arena);
}

void upstream_join(struct listener *l, struct upstream *upstream, struct listener_client *client,
                   enum client_purpose purpose)
{
    client->upstream = upstream;
    client->purpose = purpose;
    client->serial = ++l->serial;
    upstream->users++;
    if (!client->http.takes_events || !outbox_waiting(&upstream->unsent))
        return;
    for (struct str rest = buf_str(&upstream->unsent.data), text; str_next(&rest, '\n', &text);)
        connection_stream(&client->http, text);
    upstream->unsent.data.len = 0;
}

void upstream_leave(struct listener *l, struct listener_client *client)
{
    client->upstream->users--;
    client->upstream->used_at = l->now;
    client->upstream = NULL;
}

void upstream_finish(struct listener *l, struct listener_client *client, int status,
                     struct str message)
{
    connection_answer(&client->http, status, message);
    upstream_leave(l, client);
}

struct listener_client *upstream_awaiting(const struct listener *l, const struct upstream *upstream,
                                          const struct request_id *id)
{
    EACH_LINKED(client, l->clients)
        if (client->upstream == upstream && client->purpose != FOR_EVENTS &&
            str_equal(client->id.key, id->key))
            return client;
    return NULL;
}

static void refuse_question(struct upstream *upstream, struct arena *arena, const struct message *m,
                            const char *why)
{
    if (m->type == MESSAGE_REQUEST)
        outbox_add(&upstream->out, message_error(arena, m->id.raw, RPC_REFUSED, why));
}

/* The stream for a message that is no response. Progress names its request. What a server asks or
 * logs is most likely about the latest request, and must come before its result. */
static struct listener_client *stream_for(const struct listener *l, const struct upstream *upstream,
                                          struct arena *arena, const struct message *m)
{
    struct listener_client *latest[2] = { NULL, NULL }; /* of requests, and of GET streams */
    struct request_id progress = { 0 };
    request_id_of(arena, json_get(m->params, "progressToken"), &progress);
    EACH_LINKED(client, l->clients) {
        if (client->upstream != upstream || !client->http.takes_events ||
            client->http.stage == STAGE_CLOSED)
            continue;
        bool is_get = client->purpose == FOR_EVENTS;
        if (!is_get && progress.key.len && str_equal(client->progress.key, progress.key))
            return client;
        if (!latest[is_get] || client->serial > latest[is_get]->serial)
            latest[is_get] = client;
    }
    bool about_request =
        m->type == MESSAGE_REQUEST ||
        str_among(m->method, WORDS("notifications/message", "notifications/cancelled"));
    return latest[!about_request] ? latest[!about_request] : latest[about_request];
}

static void route_in_session(struct listener *l, struct upstream *upstream, struct arena *arena,
                             const struct message *m)
{
    if (m->type != MESSAGE_RESPONSE) {
        struct listener_client *stream = stream_for(l, upstream, arena, m);
        if (stream)
            connection_stream(&stream->http, m->line);
        else if (outbox_waiting(&upstream->unsent) + m->line.len < UNSENT_MAX)
            outbox_add(&upstream->unsent, m->line);
        else
            refuse_question(upstream, arena, m, "pinlatch: the client has no stream open");
        return;
    }
    struct listener_client *client = upstream_awaiting(l, upstream, &m->id);
    if (!client)
        return; /* the client has hung up */
    bool opening = client->purpose == FOR_INITIALIZE;
    if (opening && m->result)
        buf_printf(&client->http.headers, "Mcp-Session-Id: %s\r\n", upstream->session);
    upstream_finish(l, client, 200, m->line);
    if (opening && !m->result)
        upstream_end(l, upstream, "");
}

static struct listener_client *client_by_serial(const struct listener *l,
                                                const struct upstream *upstream,
                                                const struct json *value)
{
    int64_t serial;
    if (json_integer(value, &serial))
        EACH_LINKED(client, l->clients)
            if (client->upstream == upstream && client->serial == serial)
                return client;
    return NULL;
}

static void answer_shared(struct listener *l, struct upstream *upstream, struct arena *arena,
                          const struct message *m)
{
    const struct json *id = json_get(m->root, "id");
    const struct json *subscription = json_get(json_get(m->result, "_meta"), META_SUBSCRIPTION);
    struct listener_client *client = client_by_serial(l, upstream, id);
    int64_t code = m->error ? message_error_code(m) : 0;
    int status = code == RPC_NO_METHOD ? 404 : 200;
    if (code == RPC_HEADER_MISMATCH || code == RPC_MISSING_CAPABILITY ||
        code == RPC_UNSUPPORTED_VERSION)
        status = 400;
    if (client)
        upstream_finish(l, client, status,
                        message_readdress(arena, m->line, id, subscription, client->id.raw));
    /* A server that has only the handshake answers a probe with these codes. The client will open a
     * session next, and this process of the server would be left idle beside the session's. */
    upstream->has_served |= !code;
    if (!upstream->has_served && !upstream->users &&
        (code == RPC_NO_METHOD || code == RPC_INVALID_PARAMS))
        upstream_end(l, upstream, "");
}

/* A log message names no request, so it goes to a client only if no other client could
 * have caused it. */
static struct listener_client *sole_caller(const struct listener *l,
                                           const struct upstream *upstream)
{
    struct listener_client *sole = NULL;
    EACH_LINKED(client, l->clients) {
        if (client->upstream != upstream || client->purpose != FOR_RESPONSE)
            continue;
        if (sole)
            return NULL;
        sole = client;
    }
    return sole && sole->wants_logs && sole->serial > upstream->abandoned_at ? sole : NULL;
}

static void notify_shared(struct listener *l, struct upstream *upstream, struct arena *arena,
                          const struct message *m)
{
    bool is_progress = str_is(m->method, "notifications/progress");
    bool is_end = str_is(m->method, "notifications/cancelled");
    const struct json *subscription = message_meta(m, META_SUBSCRIPTION);
    const struct json *address = subscription;
    if (is_progress || is_end)
        address = json_get(m->params, is_progress ? "progressToken" : "requestId");
    struct listener_client *client = !address && str_is(m->method, "notifications/message")
                                         ? sole_caller(l, upstream)
                                         : client_by_serial(l, upstream, address);
    if (!client || (is_progress && !client->progress.raw.len) ||
        (is_end && client->purpose != FOR_SUBSCRIPTION))
        return;
    /* One slow reader cannot be allowed to hold up a server that others share, as it would if it
     * filled the buffers. */
    const struct limits *limits = &l->setup.limits;
    if (outbox_waiting(&client->http.out) > LESSER(limits->message, limits->buffers / 2))
        client->http.stage = STAGE_CLOSED;
    if (client->http.takes_events)
        connection_stream(&client->http,
                          message_readdress(arena, m->line, address, is_end ? subscription : NULL,
                                            is_progress ? client->progress.raw : client->id.raw));
    if (is_end)
        upstream_finish(l, client, 202, STR(""));
}

static void route_message(struct listener *l, struct upstream *upstream, struct str text)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct message m;
    struct error ignored;
    if (message_read_envelope(&arena, text, &l->setup.limits, &m, &ignored) < 0)
        return; /* an error with no id */
    if (!upstream_is_shared(upstream))
        route_in_session(l, upstream, &arena, &m);
    else if (m.type == MESSAGE_RESPONSE)
        answer_shared(l, upstream, &arena, &m);
    else if (m.type == MESSAGE_NOTIFICATION)
        notify_shared(l, upstream, &arena, &m);
    else
        refuse_question(upstream, &arena, &m,
                        "pinlatch: outside a session there is no client to ask");
}

void upstream_read(struct listener *l, struct upstream *upstream)
{
    const struct limits *limits = &l->setup.limits;
    struct str text;
    inbox_fill(&upstream->in);
    /* A gateway's own list can be longer than any message that it was sent. */
    size_t max = GREATER(limits->buffers, 2 * limits->message);
    enum line_status status;
    while (!upstream->ended && (status = inbox_next(&upstream->in, max, &text))) {
        if (status == LINE_READY)
            route_message(l, upstream, text);
        else
            upstream_end(l, upstream, "it was larger than the `buffers` limit");
    }
    if (upstream->in.ended)
        upstream_end(l, upstream, "the session has ended");
}
