/* What becomes of each line from the server, or from a remote server's bridge. */
#include "confined/gateway/gateway.h"

#include "core/mcp/notice.h"

static void server_handshake(struct gateway *g, struct request *request, struct str line)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct message m;
    struct error err;
    if (message_read(&arena, str_copy(&arena, line), &g->setup.limits, 0, &m, &err) < 0) {
        request_fail(g, request, err.text);
        return;
    }
    if (m.error) {
        request_answer(g, request,
                       handshake_error(&arena, g->pin, request->id.raw, message_error_code(&m)));
        return;
    }
    struct str revision = json_string(json_get(m.result, "protocolVersion"));
    if (!request->modern && !revision_has_handshake(revision)) {
        request_fail(g, request, "it chose a protocol revision that pinlatch does not know");
        return;
    }
    struct handshake live = handshake_read(&arena, m.result, request->modern, &g->setup.secrets);
    report_unapproved(g, &live.catalog, false);
    bool modern = request->modern;
    restart_remember(g, request);
    request_answer(g, request,
                   handshake_response(&arena, g->pin, request->id.raw, m.result, &live, modern));
    if (!modern)
        session_keep_handshake(g, &arena, &live, revision);
}

static void server_request(struct gateway *g, struct arena *arena, const struct message *m,
                           struct method_rule rule)
{
    struct request *same = requests_find(&g->from_server, &m->id);
    splice_list splices = { 0 };
    struct error err;
    if (rule.treatment == TREAT_ROOTS && g->setup.roots.len) {
        struct json_writer w = message_begin_result(arena, m->id.raw);
        json_put_raw(&w, "roots", g->setup.roots);
        outbox_add(&g->to_server, message_end(&w));
    } else if (same && same->state != REQUEST_CANCELLED) {
        refuse_message(g, FROM_SERVER, m, RPC_INVALID_REQUEST, "an id that is already in use");
    } else if (g->from_server.count >= g->setup.limits.requests) {
        refuse_message(g, FROM_SERVER, m, RPC_REFUSED,
                       "more open requests than the `requests` limit");
    } else if (question_mark_servers(g, arena, m->root, &splices, &err) < 0) {
        refuse_message(g, FROM_SERVER, m, RPC_INVALID_PARAMS, err.text);
    } else {
        if (same)
            requests_remove(&g->from_server, same);
        requests_add(&g->from_server, &m->id)->state = REQUEST_SENT;
        outbox_add(&g->to_client, message_splice_all(arena, m->line, &splices));
    }
}

/* The open subscription that `value` names, or NULL. */
static struct request *subscription(struct gateway *g, const struct json *value)
{
    struct request *request = requests_named(&g->from_client, value);
    bool is_open = request && request->state == REQUEST_SENT;
    return is_open && request->rule.treatment == TREAT_SUBSCRIBE ? request : NULL;
}

/* Returns 1 if the client has had the acknowledgement already, from an earlier server. */
static int note_acknowledgement(struct gateway *g, struct arena *arena, struct json *params,
                                struct error *err)
{
    struct json *meta = json_get(params, "_meta");
    struct json *kinds = json_get(params, "notifications");
    if (results_unfold(g, arena, meta, err) < 0 || results_unfold(g, arena, kinds, err) < 0)
        return -1;
    struct request *request = subscription(g, json_get(meta, META_SUBSCRIPTION));
    if (!request)
        return 0;
    bool is_repeat = request->acknowledged;
    request->acknowledged = true;
    request->subscribed =
        (json_is_true(json_get(kinds, "toolsListChanged")) ? KIND_BIT(ITEM_TOOL) : 0) |
        (json_is_true(json_get(kinds, "promptsListChanged")) ? KIND_BIT(ITEM_PROMPT) : 0) |
        (json_is_true(json_get(kinds, "resourcesListChanged")) ? KIND_BIT(ITEM_TEMPLATE) : 0);
    return is_repeat;
}

static void server_notification(struct gateway *g, struct arena *arena, const struct message *m,
                                struct method_rule rule)
{
    struct error err;
    struct str line;
    int status = results_check_notification(g, arena, m, &line, &err);
    if (status == 0 && rule.treatment == TREAT_ACKNOWLEDGE)
        status = note_acknowledgement(g, arena, m->params, &err);
    if (status < 0)
        report_refusal(g, FROM_SERVER, err.text, m->method, NULL);
    if (status != 0)
        return;
    if (rule.treatment == TREAT_CANCEL) {
        const struct json *value = json_get(m->params, "requestId");
        struct request *own = requests_named(&g->from_server, value);
        struct request *ended = subscription(g, value);
        if (own && own->state == REQUEST_SENT)
            requests_cancel(&g->from_server, own);
        else if (ended)
            requests_cancel(&g->from_client, ended);
    }
    if (rule.treatment == TREAT_HINT) {
        recheck_forget(g);
        g->round.began = 0; /* the listing under way may be from before the change too */
    }
    outbox_add(&g->to_client, line);
}

/* `request` is the client's that the response with `id` answers, or NULL. Calls are held until a
 * listing has been answered, so this is known before any call is sent. */
static void note_quoted_id(struct gateway *g, const struct request *request,
                           const struct request_id *id)
{
    bool was_number = request ? !str_starts(request->id.key, "\"") : lister_owns(&g->lister, id);
    if (g->quotes_ids || !was_number || !str_starts(id->key, "\""))
        return;
    g->quotes_ids = true;
    EACH_REQUEST(held, g->from_client)
        if (request_is_held(held) && held != request)
            request_refuse_twin(g, held);
}

static void server_line(struct gateway *g, struct str line)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct message m;
    struct error err;
    if (lister_recognises(&g->lister, line)) {
        recheck_read_page(g, line);
        return;
    }
    if (message_read(&arena, line, &g->setup.limits, RESULT_KEEP_DEPTH, &m, &err) < 0) {
        reject_line(g, FROM_SERVER, line, m.root, err.text);
        return;
    }
    if (m.type == MESSAGE_RESPONSE) {
        struct request *request = requests_answered(&g->from_client, &m.id);
        g->server_spoke = true;
        note_quoted_id(g, request, &m.id);
        /* The client gets its own id back, so it cannot take the answer for another request's. */
        if (request && !str_equal(request->id.key, m.id.key)) {
            line = message_splice(&arena, line, json_get(m.root, "id")->raw, request->id.raw);
            if (message_read(&arena, line, &g->setup.limits, RESULT_KEEP_DEPTH, &m, &err) < 0) {
                reject_line(g, FROM_SERVER, line, m.root, err.text);
                return;
            }
        }
        if (lister_awaits(&g->lister, &m.id))
            recheck_read_page(g, line);
        else if (restart_awaits(g, &m.id))
            restart_read_handshake(g, line);
        else if (!request && lister_owns(&g->lister, &m.id))
            return; /* a listing that we gave up on, or a request that we repeated */
        else if (!request || request_is_held(request))
            report_refusal(g, FROM_SERVER, "a response to no open request", STR(""), NULL);
        else if (request->state == REQUEST_CANCELLED)
            requests_remove(&g->from_client, request);
        else if (request->rule.treatment == TREAT_OPEN)
            server_handshake(g, request, line);
        else if (results_mask(g, &arena, &m, &err) < 0)
            results_refuse(g, request, STR(""), err.text);
        else
            results_pass(g, &arena, request, &m);
        return;
    }
    if (results_mask(g, &arena, &m, &err) < 0) {
        reject_line(g, FROM_SERVER, line, m.root, err.text);
        return;
    }
    struct method_rule rule =
        method_rule(&g->pin->grants, FROM_SERVER, m.type == MESSAGE_REQUEST, m.method);
    if (rule.treatment == TREAT_DENY)
        refuse_message(g, FROM_SERVER, &m, RPC_NO_METHOD, results_denial(m.method));
    else if (m.type == MESSAGE_REQUEST)
        server_request(g, &arena, &m, rule);
    else
        server_notification(g, &arena, &m, rule);
}

/* A notice from a remote server's bridge. `arena` holds the notice, and may be taken over. */
static void bridge_notice(struct gateway *g, struct arena *arena, const struct notice *notice)
{
    if (notice->kind == NOTICE_FAILURE) {
        struct request *request = requests_find(&g->from_client, &notice->id);
        if (lister_awaits(&g->lister, &notice->id))
            recheck_end_round(g, notice->cause);
        else if (restart_awaits(g, &notice->id))
            gateway_lose_server(g, notice->cause);
        else if (request && request->state == REQUEST_SENT)
            request_fail(g, request, notice->cause);
    } else if (notice->kind == NOTICE_LOSS) {
        session_cancel_servers_requests(g);
        if (notice->cause && g->round.active)
            recheck_end_round(g, notice->cause);
        recheck_start_over(g);
        outbox_add(&g->to_server, notice_loss());
    } else if (g->revision) {
        session_replace_handshake(g, arena, notice->handshake);
    }
}

void route_from_server(struct gateway *g, struct str line)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct notice notice;
    if (pin_is_remote(g->pin) && str_starts(line, "!") &&
        notice_read(&arena, str_copy(&arena, line), &g->setup.limits, &notice))
        bridge_notice(g, &arena, &notice);
    else
        server_line(g, line);
}
