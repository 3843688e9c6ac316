/* What becomes of an HTTP request. */
#include <unistd.h>

#include "base/file.h"
#include "confined/gateway/mismatch.h"
#include "confined/listen/listening.h"
#include "core/mcp/handshake.h"

#define METHODS "POST, GET, DELETE"
#define SILENCE MINUTES

static const struct http_error stopping = { 503, "the listener is stopping" };
static const struct http_error takes_no_stream = { 406, "it does not accept text/event-stream" };

static void refuse(struct client *client, struct str id, int code, struct http_error http_error)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *text = str_format(&scratch, "pinlatch refused this request: %s", http_error.why);
    buf_puts(&client->http.headers, http_error.status == 401   ? "WWW-Authenticate: Bearer\r\n"
                                    : http_error.status == 405 ? "Allow: " METHODS "\r\n"
                                    : http_error.status == 503 ? "Retry-After: 5\r\n"
                                                               : "");
    connection_answer(&client->http, http_error.status, message_error(&scratch, id, code, text));
}

void request_http_error(struct client *client, struct http_error http_error)
{
    refuse(client, STR(""), RPC_REFUSED, http_error);
}

static bool method_is(const struct client *client, const char *method)
{
    return strcmp(client->http.request.method, method) == 0;
}

static struct http_error check_form(const struct client *client)
{
    const struct connection *http = &client->http;
    if (method_is(client, "POST")) {
        if (!inbound_lists(&http->request, "content-type", "application/json"))
            return (struct http_error){ 415, "its Content-Type is not application/json" };
        if (!http->takes_json && !http->takes_events)
            return (struct http_error){ 406, "it accepts neither JSON nor text/event-stream" };
    } else if (!method_is(client, "GET") && !method_is(client, "DELETE")) {
        return (struct http_error){ 405, "its method is none of " METHODS };
    }
    return (struct http_error){ 0 };
}

/* A browser asks this before it sends a page's request, and sends no token with it. */
static void answer_preflight(struct connection *http)
{
    buf_printf(&http->headers,
               "Access-Control-Allow-Methods: " METHODS "\r\nAccess-Control-Allow-Headers: %s\r\n",
               str_dup(&http->request.arena,
                       inbound_header(&http->request, "access-control-request-headers")));
    connection_answer(http, 204, STR(""));
}

/* Clients hide the body of a 401 or a 403, so whoever runs us is told too, now and then. */
static void mention(struct listener *l, const char *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *text = str_format(&scratch, "pinlatch: refused a request: %s\n", why);
    if (l->now >= l->silent_until &&
        poll(&(struct pollfd){ STDERR_FILENO, POLLOUT, 0 }, 1, 0) > 0 &&
        fd_write_all(STDERR_FILENO, str_of(text)) == 0)
        l->silent_until = l->now + SILENCE;
}

void request_head(struct listener *l, struct client *client)
{
    struct connection *http = &client->http;
    struct str origin = inbound_header(&http->request, "origin");
    struct http_error http_error = admission_check_origin(&l->setup.admission, &http->request);
    if (!http_error.why && origin.len)
        buf_printf(&http->headers,
                   "Access-Control-Allow-Origin: %s\r\nVary: Origin\r\n"
                   "Access-Control-Expose-Headers: Mcp-Session-Id, WWW-Authenticate\r\n",
                   str_dup(&http->request.arena, origin));
    if (!http_error.why && !str_among(http->request.path, WORDS(LISTEN_PATH, LISTEN_PATH "/")))
        http_error = (struct http_error){ 404, "MCP is served at " LISTEN_PATH };
    if (!http_error.why && origin.len && method_is(client, "OPTIONS")) {
        answer_preflight(http);
        return;
    }
    if (!http_error.why)
        http_error = admission_check_token(&l->setup.admission, &http->request);
    if (!http_error.why)
        http_error = check_form(client);
    if (http_error.status == 401 || http_error.status == 403)
        mention(l, http_error.why);
    if (http_error.why)
        request_http_error(client, http_error);
    else
        connection_admit(http);
}

/* Refuses the request if it names no session that is there. */
static struct line *session_of(struct listener *l, struct client *client, struct str id)
{
    struct str session = inbound_header(&client->http.request, "mcp-session-id");
    struct str revision = inbound_header(&client->http.request, "mcp-protocol-version");
    struct line *line = session.len ? line_find(l, session) : NULL;
    struct http_error http_error = { 404, "its session has ended; send `initialize` again" };
    if (!session.len && !method_is(client, "POST") && !revision_has_handshake(revision)) {
        http_error = (struct http_error){ 405, "without a session there is only POST" };
    } else if (!session.len) {
        http_error =
            (struct http_error){ 400, "it has no Mcp-Session-Id; send `initialize` first" };
    } else if (revision.ptr && !revision_has_handshake(revision)) {
        http_error =
            (struct http_error){ 400, "its MCP-Protocol-Version is none that has sessions" };
    } else if (line) {
        line->used_at = l->now;
        return line;
    }
    refuse(client, id, RPC_REFUSED, http_error);
    return NULL;
}

static void take_get(struct listener *l, struct client *client)
{
    struct line *line = session_of(l, client, STR(""));
    if (!line)
        return;
    if (l->stop_at != NEVER) {
        request_http_error(client, stopping);
    } else if (!client->http.takes_events) {
        request_http_error(client, takes_no_stream);
    } else {
        connection_stream(&client->http, STR(""));
        line_join(l, line, client, FOR_EVENTS);
    }
}

static void take_delete(struct listener *l, struct client *client)
{
    struct line *line = session_of(l, client, STR(""));
    if (!line)
        return;
    line_end(l, line, "the client has ended the session");
    connection_answer(&client->http, 200, STR(""));
}

static void await_response(struct listener *l, struct line *line, struct client *client,
                           const struct message *m, enum purpose purpose)
{
    struct arena *arena = &client->http.request.arena;
    const struct json *meta = json_get(m->params, "_meta");
    client->id = (struct request_id){ str_copy(arena, m->id.raw), str_copy(arena, m->id.key) };
    client->progress = (struct request_id){ 0 };
    request_id_of(arena, json_get(meta, "progressToken"), &client->progress);
    client->wants_logs = json_get(meta, "io.modelcontextprotocol/logLevel") != NULL;
    line_join(l, line, client, purpose);
}

static void take_initialize(struct listener *l, struct client *client, const struct message *m)
{
    struct http_error why_not;
    struct line *line = line_open(l, false, &why_not);
    if (!line) {
        refuse(client, m->id.raw, RPC_REFUSED, why_not);
        return;
    }
    /* The head must wait for the outcome, since only a success names a session. */
    client->http.takes_events = false;
    await_response(l, line, client, m, FOR_INITIALIZE);
    outbox_add(&line->out, m->line);
}

/* A cancelled request gets no response, so nothing else would end its answer. */
static void note_cancellation(struct listener *l, struct line *line, const struct message *m)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct request_id id;
    struct client *client = request_id_of(&scratch, json_get(m->params, "requestId"), &id)
                                ? line_awaiting(l, line, &id)
                                : NULL;
    if (!client)
        return;
    if (client->http.takes_events)
        connection_stream(&client->http, STR(""));
    connection_answer(&client->http, 202, STR(""));
    line_leave(l, client);
}

static void take_in_session(struct listener *l, struct client *client, const struct message *m)
{
    struct line *line = session_of(l, client, m->type == MESSAGE_REQUEST ? m->id.raw : STR(""));
    if (!line)
        return;
    if (m->type == MESSAGE_REQUEST && line_awaiting(l, line, &m->id)) {
        refuse(client, m->id.raw, RPC_INVALID_REQUEST,
               (struct http_error){ 400, "an id that is already in use" });
        return;
    }
    outbox_add(&line->out, m->line);
    if (m->type == MESSAGE_REQUEST) {
        await_response(l, line, client, m, FOR_RESPONSE);
        return;
    }
    if (str_is(m->method, "notifications/cancelled"))
        note_cancellation(l, line, m);
    connection_answer(&client->http, 202, STR(""));
}

/* Refuses a request that 2026-07-28 does not allow, and returns whether it did. */
static bool refuse_malformed(struct client *client, struct arena *arena, const struct message *m)
{
    const struct json *meta = json_get(m->params, "_meta");
    const struct json *progress = json_get(meta, "progressToken");
    const char *header = mismatch_in_request(&client->http.request, m);
    struct http_error http_error = { 400, NULL };
    struct request_id usable;
    int code = RPC_INVALID_PARAMS;
    if (!json_is(json_get(meta, META_VERSION), JSON_STRING) ||
        !json_is(json_get(meta, META_CAPABILITIES), JSON_OBJECT)) {
        http_error.why = "its _meta lacks " META_VERSION " or " META_CAPABILITIES;
    } else if (progress && progress->type != JSON_NULL &&
               !request_id_of(arena, progress, &usable)) {
        http_error.why = "a progressToken that is neither a number nor a short string";
    } else if (header) {
        code = RPC_HEADER_MISMATCH;
        http_error.why =
            str_format(arena, "the %s header is missing, or differs from the body", header);
    } else if (str_among(m->method,
                         WORDS("initialize", "ping", "logging/setLevel", "resources/subscribe",
                               "resources/unsubscribe", "tasks/list"))) {
        code = RPC_NO_METHOD; /* most of these would change or show what is everyone's */
        http_error = (struct http_error){ 404, "that method exists only in a session" };
    } else if (str_is(m->method, "subscriptions/listen") && !client->http.takes_events) {
        code = RPC_REFUSED;
        http_error = takes_no_stream;
    } else {
        return false;
    }
    refuse(client, m->id.raw, code, http_error);
    return true;
}

static void take_sessionless(struct listener *l, struct client *client, struct arena *arena,
                             const struct message *m)
{
    struct http_error why_not = { 400, "a response, outside any session" };
    /* A notification could only be about another client's request: one's own is cancelled by
     * closing its connection. */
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
    struct line *line = line_find(l, STR(""));
    if (!line && !(line = line_open(l, true, &why_not))) {
        refuse(client, m->id.raw, RPC_REFUSED, why_not);
        return;
    }
    await_response(l, line, client, m,
                   str_is(m->method, "subscriptions/listen") ? FOR_SUBSCRIPTION : FOR_RESPONSE);
    const struct json *progress = message_meta(m, "progressToken");
    struct str serial = serial_text(arena, client);
    if (str_is(m->method, "tools/call") && !l->setup.serves_skills)
        outbox_add(&line->out, mismatch_notice(arena, &client->http.request));
    outbox_add(&line->out, message_readdress(arena, m->line, json_get(m->root, "id"),
                                             client->progress.raw.len ? progress : NULL, serial));
}

static bool is_sessionless(const struct inbound *in, const struct message *m)
{
    const struct json *stated = message_meta(m, META_VERSION);
    struct str header = inbound_header(in, "mcp-protocol-version");
    if (stated && !revision_has_handshake(json_string(stated)))
        return true;
    return header.ptr && !revision_has_handshake(header) && !str_is(m->method, "initialize") &&
           !inbound_header(in, "mcp-session-id").len;
}

static int read_body(const struct listener *l, struct arena *arena, struct buf *body,
                     struct message *m, struct error *err)
{
    if (message_read_envelope(arena, buf_str(body), &l->setup.limits, m, err) < 0 ||
        message_check_keys(json_get(m->params, "_meta"), WORDS("progressToken"), err) < 0)
        return -1;
    /* It is JSON, so these are mere white space. */
    for (size_t i = 0; i < body->len; i++)
        if (body->ptr[i] == '\n' || body->ptr[i] == '\r')
            body->ptr[i] = ' ';
    return 0;
}

static void take_post(struct listener *l, struct client *client)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct inbound *in = &client->http.request;
    struct message m;
    struct error err;
    if (read_body(l, &arena, &in->body, &m, &err) < 0)
        refuse(client, m.type == MESSAGE_REQUEST ? m.id.raw : STR(""),
               m.root ? RPC_INVALID_REQUEST : RPC_PARSE_ERROR,
               (struct http_error){ 400, err.text });
    else if (m.type == MESSAGE_REQUEST && l->stop_at != NEVER)
        refuse(client, m.id.raw, RPC_REFUSED, stopping);
    else if (is_sessionless(in, &m))
        take_sessionless(l, client, &arena, &m);
    else if (m.type == MESSAGE_REQUEST && str_is(m.method, "initialize"))
        take_initialize(l, client, &m);
    else
        take_in_session(l, client, &m);
}

void request_whole(struct listener *l, struct client *client)
{
    if (method_is(client, "POST"))
        take_post(l, client);
    else if (method_is(client, "GET"))
        take_get(l, client);
    else
        take_delete(l, client);
    connection_drop_body(&client->http);
}
