/* What becomes of a client's request, and then the listener's loop, which keeps to the limits. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "confined/listen/upstream.h"
#include "core/mcp/handshake.h"
#include "core/message/role.h"

#define ACCEPT_PAUSE 100
#define SPARE_AFTER 500 /* a connection that is younger may have a request on its way */
#define METHODS "POST, GET, DELETE"
#define SILENCE MINUTES

static const struct http_error stopping = { 503, "the listener is stopping" };
static const struct http_error takes_no_stream = { 406, "it does not accept text/event-stream" };

static void refuse(struct listener_client *client, struct str id, int code, struct http_error fault)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *text = str_format(&scratch, "pinlatch refused this request: %s", fault.why);
    if (fault.status == 401)
        buf_puts(&client->http.headers, "WWW-Authenticate: Bearer\r\n");
    else if (fault.status == 405)
        buf_puts(&client->http.headers, "Allow: " METHODS "\r\n");
    else if (fault.status == 503)
        buf_puts(&client->http.headers, "Retry-After: 5\r\n");
    connection_answer(&client->http, fault.status, message_error(&scratch, id, code, text));
}

static void refuse_http(struct listener_client *client, int status, const char *why)
{
    refuse(client, STR(""), RPC_REFUSED, (struct http_error){ status, why });
}

static bool method_is(const struct listener_client *client, const char *method)
{
    return strcmp(client->http.request.method, method) == 0;
}

static void check_head(struct listener *l, struct listener_client *client)
{
    struct connection *http = &client->http;
    struct str origin = inbound_header(&http->request, "origin");
    struct http_error fault = admission_check_origin(&l->setup.admission, &http->request);
    if (!fault.why && origin.len)
        buf_printf(&http->headers,
                   "Access-Control-Allow-Origin: %s\r\nVary: Origin\r\n"
                   "Access-Control-Expose-Headers: Mcp-Session-Id, WWW-Authenticate\r\n",
                   str_dup(&http->request.arena, origin));
    if (!fault.why && !str_among(http->request.path, WORDS(LISTEN_PATH, LISTEN_PATH "/")))
        fault = (struct http_error){ 404, "MCP is served at " LISTEN_PATH };
    if (!fault.why && origin.len && method_is(client, "OPTIONS")) {
        /* A browser asks this before it sends a page's request, and sends no token with it. */
        buf_printf(&http->headers,
                   "Access-Control-Allow-Methods: " METHODS
                   "\r\nAccess-Control-Allow-Headers: %s\r\n",
                   str_dup(&http->request.arena,
                           inbound_header(&http->request, "access-control-request-headers")));
        connection_answer(http, 204, STR(""));
        return;
    }
    if (!fault.why)
        fault = admission_check_token(&l->setup.admission, &http->request);
    if (fault.status == 401 || fault.status == 403) {
        /* Clients hide the body of a 401 or a 403, so whoever runs us is told too, now and then. */
        AUTO_ARENA struct arena scratch = { 0 };
        const char *text = str_format(&scratch, "pinlatch: refused a request: %s\n", fault.why);
        if (l->now >= l->silent_until &&
            poll(&(struct pollfd){ STDERR_FILENO, POLLOUT, 0 }, 1, 0) > 0 &&
            fd_write_all(STDERR_FILENO, str_of(text)) == 0)
            l->silent_until = l->now + SILENCE;
    }

    bool is_post = method_is(client, "POST");
    if (fault.why)
        refuse_http(client, fault.status, fault.why);
    else if (is_post && !inbound_lists(&http->request, "content-type", "application/json"))
        refuse_http(client, 415, "its Content-Type is not application/json");
    else if (is_post && !http->takes_json && !http->takes_events)
        refuse_http(client, 406, "it accepts neither JSON nor text/event-stream");
    else if (!is_post && !method_is(client, "GET") && !method_is(client, "DELETE"))
        refuse_http(client, 405, "its method is none of " METHODS);
    else
        connection_admit(http);
}

/* Refuses the request if it names no session that is there. */
static struct upstream *session_of(struct listener *l, struct listener_client *client,
                                   struct str id)
{
    struct str session = inbound_header(&client->http.request, "mcp-session-id");
    struct str revision = inbound_header(&client->http.request, "mcp-protocol-version");
    struct upstream *upstream = session.len ? upstream_find(l, session) : NULL;
    struct http_error fault = { 404, "its session has ended; send `initialize` again" };
    if (!session.len && !method_is(client, "POST") && !revision_has_handshake(revision)) {
        fault = (struct http_error){ 405, "without a session there is only POST" };
    } else if (!session.len) {
        fault = (struct http_error){ 400, "it has no Mcp-Session-Id; send `initialize` first" };
    } else if (revision.ptr && !revision_has_handshake(revision)) {
        fault = (struct http_error){ 400, "its MCP-Protocol-Version is none that has sessions" };
    } else if (upstream) {
        upstream->used_at = l->now;
        return upstream;
    }
    refuse(client, id, RPC_REFUSED, fault);
    return NULL;
}

static void await_response(struct listener *l, struct upstream *upstream,
                           struct listener_client *client, const struct message *m,
                           enum client_purpose purpose)
{
    struct arena *arena = &client->http.request.arena;
    const struct json *meta = json_get(m->params, "_meta");
    client->id = request_id_copy(arena, &m->id);
    client->progress = (struct request_id){ 0 };
    request_id_of(arena, json_get(meta, "progressToken"), &client->progress);
    client->wants_logs = json_get(meta, "io.modelcontextprotocol/logLevel") != NULL;
    upstream_join(l, upstream, client, purpose);
}

static void serve_initialize(struct listener *l, struct listener_client *client,
                             const struct message *m)
{
    struct http_error why_not;
    struct upstream *upstream = upstream_open(l, false, &why_not);
    if (!upstream) {
        refuse(client, m->id.raw, RPC_REFUSED, why_not);
        return;
    }
    /* The head must wait for the outcome, since only a success names a session. */
    client->http.takes_events = false;
    await_response(l, upstream, client, m, FOR_INITIALIZE);
    outbox_add(&upstream->out, m->line);
}

static void serve_in_session(struct listener *l, struct listener_client *client,
                             struct arena *arena, const struct message *m)
{
    struct upstream *upstream =
        session_of(l, client, m->type == MESSAGE_REQUEST ? m->id.raw : STR(""));
    if (!upstream)
        return;
    if (m->type == MESSAGE_REQUEST && upstream_awaiting(l, upstream, &m->id)) {
        refuse(client, m->id.raw, RPC_INVALID_REQUEST,
               (struct http_error){ 400, "an id that is already in use" });
        return;
    }
    outbox_add(&upstream->out, m->line);
    if (m->type == MESSAGE_REQUEST) {
        await_response(l, upstream, client, m, FOR_RESPONSE);
        return;
    }
    /* A cancelled request gets no response, so nothing else would end its answer. */
    struct request_id id;
    struct listener_client *cancelled = NULL;
    if (str_is(m->method, "notifications/cancelled") &&
        request_id_of(arena, json_get(m->params, "requestId"), &id))
        cancelled = upstream_awaiting(l, upstream, &id);
    if (cancelled) {
        if (cancelled->http.takes_events)
            connection_stream(&cancelled->http, STR(""));
        upstream_finish(l, cancelled, 202, STR(""));
    }
    connection_answer(&client->http, 202, STR(""));
}

/* Refuses a request that 2026-07-28 does not allow, and returns whether it did. */
static bool refuse_malformed(struct listener_client *client, struct arena *arena,
                             const struct message *m)
{
    const struct json *meta = json_get(m->params, "_meta");
    const struct json *progress = json_get(meta, "progressToken");
    const char *header = inbound_mismatch(&client->http.request, m);
    struct http_error fault = { 400, NULL };
    struct request_id usable;
    int code = RPC_INVALID_PARAMS;
    if (!json_is(json_get(meta, META_VERSION), JSON_STRING) ||
        !json_is(json_get(meta, META_CAPABILITIES), JSON_OBJECT)) {
        fault.why = "its _meta lacks " META_VERSION " or " META_CAPABILITIES;
    } else if (progress && progress->type != JSON_NULL &&
               !request_id_of(arena, progress, &usable)) {
        fault.why = "a progressToken that is neither a number nor a short string";
    } else if (header) {
        code = RPC_HEADER_MISMATCH;
        fault.why = str_format(arena, "the %s header is missing, or differs from the body", header);
    } else if (str_among(m->method,
                         WORDS("initialize", "ping", "logging/setLevel", "resources/subscribe",
                               "resources/unsubscribe", "tasks/list"))) {
        code = RPC_NO_METHOD; /* most of these would change or show what is everyone's */
        fault = (struct http_error){ 404, "that method exists only in a session" };
    } else if (str_is(m->method, "subscriptions/listen") && !client->http.takes_events) {
        code = RPC_REFUSED;
        fault = takes_no_stream;
    } else {
        return false;
    }
    refuse(client, m->id.raw, code, fault);
    return true;
}

static void serve_sessionless(struct listener *l, struct listener_client *client,
                              struct arena *arena, const struct message *m)
{
    struct http_error why_not = { 400, "a response, outside any session" };
    /* A notification could only be about another client's request: a client cancels its own
     * by closing the connection. */
    if (m->type == MESSAGE_NOTIFICATION) {
        connection_answer(&client->http, 202, STR(""));
        return;
    }
    if (m->type == MESSAGE_RESPONSE) {
        refuse(client, STR(""), RPC_INVALID_REQUEST, why_not);
        return;
    }
    if (refuse_malformed(client, arena, m))
        return;
    struct upstream *upstream = upstream_find(l, STR(""));
    if (!upstream && !(upstream = upstream_open(l, true, &why_not))) {
        refuse(client, m->id.raw, RPC_REFUSED, why_not);
        return;
    }
    await_response(l, upstream, client, m,
                   str_is(m->method, "subscriptions/listen") ? FOR_SUBSCRIPTION : FOR_RESPONSE);
    const struct json *progress = message_meta(m, "progressToken");
    struct str serial = client_serial_text(arena, client);
    if (str_is(m->method, "tools/call") && !l->setup.serves_skills)
        outbox_add(&upstream->out, inbound_params_notice(arena, &client->http.request));
    outbox_add(&upstream->out,
               message_readdress(arena, m->line, json_get(m->root, "id"),
                                 client->progress.raw.len ? progress : NULL, serial));
}

static void serve_post(struct listener *l, struct listener_client *client)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct inbound *in = &client->http.request;
    struct message m;
    struct error err;
    if (message_read_envelope(&arena, buf_str(&in->body), &l->setup.limits, &m, &err) < 0 ||
        message_check_keys(json_get(m.params, "_meta"), WORDS("progressToken"), &err) < 0) {
        refuse(client, m.type == MESSAGE_REQUEST ? m.id.raw : STR(""),
               m.root ? RPC_INVALID_REQUEST : RPC_PARSE_ERROR,
               (struct http_error){ 400, err.text });
        return;
    }
    /* The body is JSON, so these are mere white space. */
    for (size_t i = 0; i < in->body.len; i++)
        if (in->body.ptr[i] == '\n' || in->body.ptr[i] == '\r')
            in->body.ptr[i] = ' ';

    const struct json *stated = message_meta(&m, META_VERSION);
    struct str header = inbound_header(in, "mcp-protocol-version");
    bool by_body = stated && !revision_has_handshake(json_string(stated));
    bool by_header = header.ptr && !revision_has_handshake(header) &&
                     !str_is(m.method, "initialize") && !inbound_header(in, "mcp-session-id").len;
    if (m.type == MESSAGE_REQUEST && l->stop_at != NEVER)
        refuse(client, m.id.raw, RPC_REFUSED, stopping);
    else if (by_body || by_header)
        serve_sessionless(l, client, &arena, &m);
    else if (m.type == MESSAGE_REQUEST && str_is(m.method, "initialize"))
        serve_initialize(l, client, &m);
    else
        serve_in_session(l, client, &arena, &m);
}

static void serve_get_or_delete(struct listener *l, struct listener_client *client)
{
    struct upstream *upstream = session_of(l, client, STR(""));
    if (!upstream)
        return;
    if (method_is(client, "DELETE")) {
        upstream_end(l, upstream, "the client has ended the session");
        connection_answer(&client->http, 200, STR(""));
    } else if (l->stop_at != NEVER) {
        refuse_http(client, stopping.status, stopping.why);
    } else if (!client->http.takes_events) {
        refuse_http(client, takes_no_stream.status, takes_no_stream.why);
    } else {
        connection_stream(&client->http, STR(""));
        upstream_join(l, upstream, client, FOR_EVENTS);
    }
}

static bool is_between_requests(const struct listener_client *client)
{
    return client->http.stage == STAGE_HEAD || client->http.stage == STAGE_LINGERING;
}

static void accept_client(struct listener *l)
{
    struct connection *spare = NULL;
    size_t count = 0;
    EACH_LINKED(client, l->clients) {
        count++;
        struct connection *http = &client->http;
        if (!is_between_requests(client) || (http->admitted && http->unread.len) ||
            l->now - http->active_at < SPARE_AFTER)
            continue;
        /* Strangers go first, so that they cannot crowd out clients that have the token. */
        if (!spare || (http->admitted != spare->admitted ? spare->admitted
                                                         : http->active_at <= spare->active_at))
            spare = http;
    }
    bool is_full = count >= l->setup.limits.connections;
    if (is_full && spare)
        spare->stage = STAGE_CLOSED;

    bool has_room = !is_full || spare;
    int fd = has_room ? accept4(l->socket, NULL, NULL, SOCK_NONBLOCK) : -1;
    if (fd < 0) {
        l->accept_at = has_room && errno == EAGAIN ? 0 : l->now + ACCEPT_PAUSE;
        return;
    }
    struct arena arena = { 0 };
    struct listener_client *client = ARENA_NEW(&arena, struct listener_client);
    client->arena = arena;
    connection_open(&client->http, fd, l->setup.limits.message, l->now);
    client->next = l->clients;
    l->clients = client;
}

static bool is_behind(const struct upstream *upstream)
{
    return upstream && outbox_waiting(&upstream->out) > BACKLOG_MAX;
}

/* A body waits while a gateway that it may be for has not read earlier bodies. Only the body can
 * say which gateway, if the head names both a session and a method. */
static bool must_wait(const struct listener *l, const struct connection *http)
{
    if (http->stage != STAGE_BODY || strcmp(http->request.method, "POST") != 0)
        return false;
    struct str session = inbound_header(&http->request, "mcp-session-id");
    return (session.len && is_behind(upstream_find(l, session))) ||
           (inbound_header(&http->request, "mcp-method").len &&
            is_behind(upstream_find(l, STR(""))));
}

static void advance_client(struct listener *l, struct listener_client *client)
{
    struct connection *http = &client->http;
    for (enum inbound_status status; (status = connection_advance(http, l->now));) {
        if (status == INBOUND_BAD)
            refuse_http(client, http->request.fault.status, http->request.fault.why);
        else if (status == INBOUND_HEAD)
            check_head(l, client);
        else if (method_is(client, "POST"))
            serve_post(l, client);
        else
            serve_get_or_delete(l, client);
        if (status == INBOUND_WHOLE)
            connection_drop_body(http);
        http->held = must_wait(l, http);
    }
    if (http->stage == STAGE_BODY && http->request.body.len && l->held > l->setup.limits.buffers) {
        l->held -= LESSER(l->held, http->request.body.len);
        connection_drop_body(http);
        refuse_http(client, 503, "more is waiting than the `buffers` limit");
    }
}

/* A suspend does not count as idle time: a client that slept with us has not left its session. */
static int64_t expiry(const struct listener *l, const struct upstream *upstream)
{
    return upstream->users ? NEVER
                           : upstream->used_at + (int64_t)LESSER(l->setup.limits.idle, NEVER / 2);
}

/* Does all that needs no waiting, and lets go of what has ended. */
static void advance(struct listener *l)
{
    for (struct listener_client **link = &l->clients, *client; (client = *link);) {
        advance_client(l, client);
        if (client->http.stage != STAGE_CLOSED) {
            link = &client->next;
            continue;
        }
        *link = client->next;

        /* In a session a lost connection cancels nothing. Outside a session it cancels the request.
         */
        AUTO_ARENA struct arena itself = client->arena;
        struct upstream *upstream = client->upstream;
        if (upstream && upstream_is_shared(upstream)) {
            upstream_cancel(client);
            if (client->purpose == FOR_RESPONSE)
                upstream->abandoned_at = l->serial;
        }
        if (upstream)
            upstream_leave(l, client);
        if (upstream && client->purpose == FOR_INITIALIZE)
            upstream_end(l, upstream, "");
        connection_free(&client->http);
    }
    for (struct upstream **link = &l->upstreams, *upstream; (upstream = *link);) {
        outbox_flush(&upstream->out);
        if (!upstream->ended && l->now < expiry(l, upstream)) {
            link = &upstream->next;
            continue;
        }
        *link = upstream->next;
        upstream_free(upstream);
    }
}

/* Streams that would never end by themselves end now. */
static void begin_stopping(struct listener *l)
{
    l->stop_at = l->now + LISTENER_GRACE;
    fd_close(&l->socket);
    EACH_LINKED(client, l->clients) {
        if (!client->upstream ||
            (client->purpose != FOR_EVENTS && client->purpose != FOR_SUBSCRIPTION))
            continue;
        if (client->purpose == FOR_SUBSCRIPTION)
            upstream_cancel(client);
        connection_stream(&client->http, STR(""));
        upstream_finish(l, client, 200, STR(""));
    }
}

static int wait_and_read(struct listener *l, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    VEC(struct pollfd) fds = { 0 };
    VEC_ADD(&scratch, &fds, { l->stop_at == NEVER ? l->sessions : -1, POLLIN, 0 });
    VEC_ADD(&scratch, &fds, { l->accept_at > l->now ? -1 : l->socket, POLLIN, 0 });
    int64_t deadline = l->accept_at > l->now ? LESSER(l->accept_at, l->stop_at) : l->stop_at;
    size_t unread = 0;
    l->held = 0;
    EACH_LINKED(upstream, l->upstreams)
        upstream->is_ahead = false;
    EACH_LINKED(client, l->clients) {
        struct connection *http = &client->http;
        http->held = must_wait(l, http);
        l->held += http->request.body.len;
        unread += outbox_waiting(&http->out);
        if (client->upstream && outbox_waiting(&http->out) > BACKLOG_MAX)
            client->upstream->is_ahead = !upstream_is_shared(client->upstream);
        deadline = LESSER(deadline, connection_deadline(http));
        VEC_ADD(&scratch, &fds, connection_watch(http));
    }
    EACH_LINKED(upstream, l->upstreams) {
        bool wants_input = !upstream->is_ahead && unread <= l->setup.limits.buffers;
        int events = (wants_input ? POLLIN : 0) | (outbox_waiting(&upstream->out) ? POLLOUT : 0);
        l->held += outbox_waiting(&upstream->out);
        deadline = LESSER(deadline, expiry(l, upstream));
        VEC_ADD(&scratch, &fds, { events ? upstream->in.fd : -1, (short)events, 0 });
    }

    if (poll(fds.at, fds.len, clock_timeout(deadline)) < 0 && errno != EINTR)
        return error_errno(err, "cannot wait for clients");
    l->now = clock_now();
    const struct pollfd *fd = fds.at + 2;
    EACH_LINKED(client, l->clients)
        connection_wake(&client->http, fd++->revents, l->now);
    EACH_LINKED(upstream, l->upstreams)
        if (fd++->revents & ~POLLOUT)
            upstream_read(l, upstream);
    if (fds.at[0].revents)
        begin_stopping(l);
    else if (fds.at[1].revents)
        accept_client(l);
    return 0;
}

static bool is_over(const struct listener *l)
{
    if (l->stop_at == NEVER || l->now >= l->stop_at)
        return l->stop_at != NEVER;
    EACH_LINKED(client, l->clients)
        if (!is_between_requests(client))
            return false;
    return true;
}

static int run(struct role_start *start, struct error *err)
{
    struct listener l = { .setup = *(const struct listener_setup *)start->setup,
                          .channel = start->channel,
                          .socket = start->fds.at[LISTEN_FD_SOCKET],
                          .sessions = start->fds.at[LISTEN_FD_SESSIONS],
                          .now = clock_now(),
                          .stop_at = NEVER };
    int status = 0;
    while (!is_over(&l) && (status = wait_and_read(&l, err)) == 0)
        advance(&l);
    EACH_LINKED(upstream, l.upstreams)
        upstream_end(&l, upstream, "the listener was stopped");
    EACH_LINKED(client, l.clients) {
        outbox_flush(&client->http.out);
        client->http.stage = STAGE_CLOSED;
    }
    advance(&l);
    return status;
}

const struct role listen_role = { "listen", CONFINE_LISTENING, &listener_setup_shape, .run = run };
