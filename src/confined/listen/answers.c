/* What becomes of a message from a gateway. Lines do not say which request a message belongs to, so
 * that is worked out here. */
#include "confined/listen/listening.h"

#define UNSENT_MAX MIB

static void finish(struct listener *l, struct client *client, int status, struct str message)
{
    connection_answer(&client->http, status, message);
    line_leave(l, client);
}

static void turn_down(struct line *line, struct arena *arena, const struct message *m,
                      const char *why)
{
    if (m->type == MESSAGE_REQUEST)
        outbox_add(&line->out, message_error(arena, m->id.raw, RPC_REFUSED, why));
}

static void answer_in_session(struct listener *l, struct line *line, const struct message *m)
{
    struct client *client = line_awaiting(l, line, &m->id);
    if (!client)
        return; /* it has hung up */
    bool opening = client->purpose == FOR_INITIALIZE;
    if (opening && m->result)
        buf_printf(&client->http.headers, "Mcp-Session-Id: %s\r\n", line->session);
    finish(l, client, 200, m->line);
    if (opening && !m->result)
        line_end(l, line, "");
}

/* The stream for a message that is no response. Progress names its request. What a server asks or
 * logs is most likely about the latest one, and must come before that one's result. */
static struct client *stream_for(const struct listener *l, const struct line *line,
                                 struct arena *arena, const struct message *m)
{
    struct client *latest[2] = { NULL, NULL }; /* of requests, and of GET streams */
    struct request_id progress = { 0 };
    request_id_of(arena, json_get(m->params, "progressToken"), &progress);
    EACH_LINKED(client, l->clients) {
        if (client->line != line || !client->http.takes_events ||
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

static void send_in_session(struct listener *l, struct line *line, struct arena *arena,
                            const struct message *m)
{
    struct client *client = stream_for(l, line, arena, m);
    if (client)
        connection_stream(&client->http, m->line);
    else if (outbox_waiting(&line->unsent) + m->line.len < UNSENT_MAX)
        outbox_add(&line->unsent, m->line);
    else
        turn_down(line, arena, m, "pinlatch: the client has no stream open");
}

static struct client *by_serial(const struct listener *l, const struct line *line,
                                const struct json *value)
{
    int64_t serial;
    if (json_integer(value, &serial))
        EACH_LINKED(client, l->clients)
            if (client->line == line && client->serial == serial)
                return client;
    return NULL;
}

static int status_of(const struct message *response)
{
    switch (response->error ? message_error_code(response) : 0) {
    case RPC_NO_METHOD:
        return 404;
    case RPC_HEADER_MISMATCH:
    case RPC_MISSING_CAPABILITY:
    case RPC_UNSUPPORTED_VERSION:
        return 400;
    default:
        return 200;
    }
}

static void answer_shared(struct listener *l, struct line *line, struct arena *arena,
                          const struct message *m)
{
    const struct json *id = json_get(m->root, "id");
    const struct json *subscription = json_get(json_get(m->result, "_meta"), META_SUBSCRIPTION);
    struct client *client = by_serial(l, line, id);
    if (client)
        finish(l, client, status_of(m),
               message_readdress(arena, m->line, id, subscription, client->id.raw));
    /* That is how a server with only the handshake meets a probe. The client will open a session
     * next, and this process of the server would be left idle beside that one. */
    int64_t code = m->error ? message_error_code(m) : 0;
    line->has_served |= !code;
    if (!line->has_served && !line->users && (code == RPC_NO_METHOD || code == RPC_INVALID_PARAMS))
        line_end(l, line, "");
}

/* A log message names no request, so it goes to a client only if there is no other whose it could
 * be. */
static struct client *sole_caller(const struct listener *l, const struct line *line)
{
    struct client *sole = NULL;
    EACH_LINKED(client, l->clients) {
        if (client->line != line || client->purpose != FOR_RESPONSE)
            continue;
        if (sole)
            return NULL;
        sole = client;
    }
    return sole && sole->wants_logs && sole->serial > line->abandoned_at ? sole : NULL;
}

static void notify_shared(struct listener *l, struct line *line, struct arena *arena,
                          const struct message *m)
{
    bool is_progress = str_is(m->method, "notifications/progress");
    bool is_end = str_is(m->method, "notifications/cancelled");
    const struct json *subscription = message_meta(m, META_SUBSCRIPTION);
    const struct json *address = is_progress ? json_get(m->params, "progressToken")
                                 : is_end    ? json_get(m->params, "requestId")
                                             : subscription;
    struct client *client = !address && str_is(m->method, "notifications/message")
                                ? sole_caller(l, line)
                                : by_serial(l, line, address);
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
        finish(l, client, 202, STR(""));
}

void answer_route(struct listener *l, struct line *line, struct str text)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct message m;
    struct error ignored;
    if (message_read_envelope(&arena, text, &l->setup.limits, &m, &ignored) < 0)
        return; /* an error with no id */
    if (!line_is_shared(line) && m.type == MESSAGE_RESPONSE)
        answer_in_session(l, line, &m);
    else if (!line_is_shared(line))
        send_in_session(l, line, &arena, &m);
    else if (m.type == MESSAGE_RESPONSE)
        answer_shared(l, line, &arena, &m);
    else if (m.type == MESSAGE_NOTIFICATION)
        notify_shared(l, line, &arena, &m);
    else
        turn_down(line, &arena, &m, "pinlatch: outside a session there is no client to ask");
}
