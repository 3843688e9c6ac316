/* What becomes of a line from the server. */
#include "base/json/diff.h"
#include "confined/gateway/session.h"

/* Results can be huge, so all below their own members is checked and left folded. */
#define KEEP_DEPTH 2

static int unfold(struct gateway *g, struct arena *arena, struct json *value, struct error *err)
{
    struct json_limits limits = limits_for_json(&g->setup.limits, 0);
    return json_unfold(arena, value, &limits, err);
}

static const char *denial(struct str method)
{
    return str_is(method, "sampling/createMessage")
               ? "sampling, which has not been granted (see --sampling)"
               : "a method that has not been granted (see --method)";
}

/* In 2026-07-28 a server's requests ride inside results and task notifications. Refuses with
 * `err->refusal` set for one that the method table denies. */
static int check_input_requests(struct gateway *g, struct arena *arena, struct json *body,
                                struct error *err)
{
    struct json *requests = json_get(body, "inputRequests");
    if (message_check_keys(body, WORDS("inputRequests"), err) < 0 ||
        unfold(g, arena, requests, err) < 0)
        return -1;
    JSON_EACH(request, requests) {
        if (unfold(g, arena, request, err) < 0 ||
            message_check_keys(request, WORDS("method"), err) < 0)
            return -1;
        struct str method = json_string(json_get(request, "method"));
        if (method_rule(&g->pin->grants, FROM_SERVER, true, method).treatment == TREAT_DENY)
            return error_refuse(err, "%s", denial(method));
    }
    return 0;
}

static int check_body(struct gateway *g, struct arena *arena, struct json *body, struct error *err)
{
    struct json *task_result = json_get(body, "result");
    if (check_input_requests(g, arena, body, err) < 0 || unfold(g, arena, task_result, err) < 0)
        return -1;
    return check_input_requests(g, arena, task_result, err);
}

/* The server's description of itself may ride on any result. */
static int pin_identity(struct gateway *g, struct arena *arena, const struct message *m,
                        struct str *line, struct error *err)
{
    struct json *meta = json_get(m->result, "_meta");
    if (unfold(g, arena, meta, err) < 0 || message_check_keys(meta, WORDS(META_SERVER), err) < 0)
        return -1;
    const struct json *folded = json_get(meta, META_SERVER);
    struct json_limits limits = limits_for_json(&g->setup.limits, 0);
    struct json *info;
    if (!folded)
        return 0;
    if (json_read(arena, folded->raw, &limits, &info, err) < 0)
        return -1;
    const struct json *identity = handshake_identity(arena, g->pin, info);
    if (!json_equal(identity, info))
        *line = message_splice(arena, m->line, folded->raw, json_flat(arena, identity));
    return 0;
}

/* A server's own error says ENOTFOUND, and nobody would think of us. The note names no host, since
 * the server chose it. */
static struct str with_denial_note(struct gateway *g, struct arena *arena, struct str line)
{
    const char *note =
        str_format(arena,
                   "pinlatch: during this call the server \"%s\" was denied a host that it has not "
                   "been granted. Please tell the user, who can run `pinlatch diff %s`.",
                   g->setup.name, g->setup.name);
    struct json_writer w = json_compact(arena);
    struct message m;
    struct error ignored;
    if (message_read(arena, line, &g->setup.limits, KEEP_DEPTH, &m, &ignored) < 0)
        return line;
    const struct json *text = json_get(m.error, "message");
    const struct json *content = json_get(m.result, "content");
    if (json_is(text, JSON_STRING)) {
        json_put_text(&w, NULL, str_format(arena, "%s (%s)", str_dup(arena, text->string), note));
        return message_splice(arena, line, text->raw, json_written(&w));
    }
    if (!json_is(content, JSON_ARRAY))
        return line;
    buf_puts(&w.out, str_is(str_trim(str_from(content->raw, 1)), "]") ? "" : ",");
    message_put_text(&w, str_of(note));
    return message_splice(arena, line, str_head(str_from(content->raw, content->raw.len - 1), 0),
                          json_written(&w));
}

static void pass_response(struct gateway *g, struct arena *arena, struct request *request,
                          const struct message *m)
{
    struct str line = m->line;
    struct error err;
    bool failed = m->error || json_is_true(json_get(m->result, "isError"));
    bool denied =
        failed && request->invocation &&
        session_ask(g, arena, &(struct packet){ .head.type = ASK_DENIED })->head.invocation >=
            request->invocation;
    call_report(g, request, failed ? OUTCOME_ERROR : OUTCOME_OK,
                m->error ? m->error->raw : m->result->raw);
    if (check_body(g, arena, m->result, &err) == 0 && pin_identity(g, arena, m, &line, &err) == 0) {
        session_answer(g, request, denied ? with_denial_note(g, arena, line) : line);
        return;
    }
    session_drop(g, FROM_SERVER, err.text, STR(""));
    if (err.refusal)
        session_refuse(g, request, &(struct decision){ .verdict = VERDICT_METHOD_DENIED },
                       err.text);
    else
        session_fail(g, request, str_format(arena, "its answer was refused: %s", err.text));
}

static void take_handshake(struct gateway *g, struct request *request, struct str line)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct message m;
    struct error err;
    if (message_read(&arena, str_copy(&arena, line), &g->setup.limits, 0, &m, &err) < 0) {
        session_fail(g, request, err.text);
        return;
    }
    if (m.error) {
        session_answer(g, request,
                       handshake_error(&arena, g->pin, request->id.raw, message_error_code(&m)));
        return;
    }
    struct str revision = json_string(json_get(m.result, "protocolVersion"));
    if (!request->modern && !revision_has_handshake(revision)) {
        session_fail(g, request, "it chose a protocol revision that pinlatch does not know");
        return;
    }
    struct handshake live = handshake_read(&arena, m.result, request->modern, &g->setup.secrets);
    session_keep_unapproved(g, &live.catalog, false);
    bool modern = request->modern;
    session_answer(g, request,
                   handshake_response(&arena, g->pin, request->id.raw, m.result, &live, modern));
    if (!modern)
        session_set_handshake(g, &arena, &live, revision);
}

static void take_response(struct gateway *g, struct arena *arena, const struct message *m)
{
    struct request *request = requests_find(&g->from_client, &m->id);
    g->server_spoke = true;
    if (lister_awaits(&g->lister, &m->id))
        recheck_take(g, m->line);
    else if (lister_owns(&g->lister, &m->id))
        return; /* a listing that we gave up on */
    else if (!request || request_is_held(request))
        session_drop(g, FROM_SERVER, "a response to no open request", STR(""));
    else if (request->state == REQUEST_CANCELLED)
        requests_remove(&g->from_client, request);
    else if (request->rule.treatment == TREAT_OPEN)
        take_handshake(g, request, m->line);
    else
        pass_response(g, arena, request, m);
}

static void refuse_message(struct gateway *g, struct arena *arena, const struct message *m,
                           int code, const char *why)
{
    session_drop(g, FROM_SERVER, why, m->method);
    if (m->type == MESSAGE_REQUEST)
        outbox_add(&g->to_server, message_refusal(arena, m->id.raw, code, why));
}

static void take_request(struct gateway *g, struct arena *arena, const struct message *m,
                         struct method_rule rule)
{
    struct request *same = requests_find(&g->from_server, &m->id);
    if (rule.treatment == TREAT_ROOTS && g->setup.roots.len) {
        struct json_writer w = message_begin_result(arena, m->id.raw);
        json_put_raw(&w, "roots", g->setup.roots);
        outbox_add(&g->to_server, message_end(&w));
    } else if (same && same->state != REQUEST_CANCELLED) {
        refuse_message(g, arena, m, RPC_INVALID_REQUEST, "an id that is already in use");
    } else if (g->from_server.count >= g->setup.limits.requests) {
        refuse_message(g, arena, m, RPC_REFUSED, "more open requests than the `requests` limit");
    } else {
        if (same)
            requests_remove(&g->from_server, same);
        requests_add(&g->from_server, &m->id)->state = REQUEST_SENT;
        outbox_add(&g->to_client, m->line);
    }
}

/* The open subscription that `value` names, or NULL. */
static struct request *subscription(struct gateway *g, const struct json *value)
{
    struct request *request = requests_named(&g->from_client, value);
    return request && request->state == REQUEST_SENT && request->rule.treatment == TREAT_SUBSCRIBE
               ? request
               : NULL;
}

static void note_cancellation(struct gateway *g, const struct json *params)
{
    const struct json *value = json_get(params, "requestId");
    struct request *own = requests_named(&g->from_server, value);
    struct request *ended = subscription(g, value);
    if (own && own->state == REQUEST_SENT)
        requests_cancel(&g->from_server, own);
    else if (ended)
        requests_cancel(&g->from_client, ended);
}

static int note_acknowledgement(struct gateway *g, struct arena *arena, struct json *params,
                                struct error *err)
{
    struct json *meta = json_get(params, "_meta");
    struct json *kinds = json_get(params, "notifications");
    if (unfold(g, arena, meta, err) < 0 || unfold(g, arena, kinds, err) < 0)
        return -1;
    struct request *request = subscription(g, json_get(meta, META_SUBSCRIPTION));
    if (request)
        request->subscribed =
            (json_is_true(json_get(kinds, "toolsListChanged")) ? KIND_BIT(ITEM_TOOL) : 0) |
            (json_is_true(json_get(kinds, "promptsListChanged")) ? KIND_BIT(ITEM_PROMPT) : 0) |
            (json_is_true(json_get(kinds, "resourcesListChanged")) ? KIND_BIT(ITEM_TEMPLATE) : 0);
    return 0;
}

static void take_notification(struct gateway *g, struct arena *arena, const struct message *m,
                              struct method_rule rule)
{
    struct error err;
    if (check_body(g, arena, m->params, &err) < 0 ||
        (rule.treatment == TREAT_ACKNOWLEDGE &&
         note_acknowledgement(g, arena, m->params, &err) < 0)) {
        session_drop(g, FROM_SERVER, err.text, m->method);
        return;
    }
    if (rule.treatment == TREAT_CANCEL)
        note_cancellation(g, m->params);
    if (rule.treatment == TREAT_HINT) {
        recheck_forget(g);
        g->round.began = 0; /* the listing under way may be from before the change too */
    }
    outbox_add(&g->to_client, m->line);
}

void server_line(struct gateway *g, struct str line)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct message m;
    struct error err;
    if (lister_recognises(&g->lister, line)) {
        recheck_take(g, line);
        return;
    }
    if (message_read(&arena, line, &g->setup.limits, KEEP_DEPTH, &m, &err) < 0) {
        session_reject(g, FROM_SERVER, line, m.root, err.text);
        return;
    }
    if (m.type == MESSAGE_RESPONSE) {
        take_response(g, &arena, &m);
        return;
    }
    struct method_rule rule =
        method_rule(&g->pin->grants, FROM_SERVER, m.type == MESSAGE_REQUEST, m.method);
    if (rule.treatment == TREAT_DENY)
        refuse_message(g, &arena, &m, RPC_NO_METHOD, denial(m.method));
    else if (m.type == MESSAGE_REQUEST)
        take_request(g, &arena, &m, rule);
    else
        take_notification(g, &arena, &m, rule);
}
