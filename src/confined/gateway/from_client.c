/* What becomes of each line from the client. */
#include "confined/gateway/gateway.h"

#include "core/mcp/headers.h"
#include "core/mcp/notice.h"
#include "core/mcp/skills.h"

static void client_cancellation(struct gateway *g, const struct message *m)
{
    struct request *request = requests_named(&g->from_client, json_get(m->params, "requestId"));
    questions_cancel_call(g, json_get(m->params, "requestId"));
    if (!request || request->state == REQUEST_CANCELLED ||
        (request->rule.treatment == TREAT_OPEN && !request->modern))
        return;
    if (request_is_held(request)) {
        confirm_withdraw(g, request);
        requests_remove(&g->from_client, request); /* the server never hears of it */
        return;
    }
    outbox_add(&g->to_server, m->line);
    report_result(g, request->invocation, CALL_CANCELLED, STR(""), NULL);
    requests_cancel(&g->from_client, request);
}

/* A listing on a request's behalf speaks as that request does, less what belongs to it alone. */
static struct str listing_meta(struct arena *arena, const struct json *meta)
{
    struct json_writer w = json_compact(arena);
    json_open(&w, NULL, '{');
    JSON_EACH(member, meta) {
        if (!str_among(member->key, WORDS("progressToken", "traceparent", "tracestate", "baggage",
                                          "io.modelcontextprotocol/logLevel"))) {
            json_key(&w, member->key);
            json_put_raw(&w, NULL, member->raw);
        }
    }
    json_close(&w, '}');
    return json_written(&w);
}

/* Answers a request that cannot be taken on, and returns whether it did. */
static bool turn_away(struct gateway *g, struct arena *arena, const struct message *m,
                      struct method_rule rule, const struct strv *headers)
{
    const struct json *meta = json_get(m->params, "_meta");
    const struct json *revision = json_get(meta, META_VERSION);
    const struct request *same = requests_find(&g->from_client, &m->id);
    struct error err;
    size_t held = arena->size;
    EACH_REQUEST(request, g->from_client)
        held += request->held.size + request->line.len;
    if ((same && same->state != REQUEST_CANCELLED) || lister_owns(&g->lister, &m->id)) {
        refuse_message(g, FROM_CLIENT, m, RPC_INVALID_REQUEST, "an id that is already in use");
    } else if (g->from_client.count >= g->setup.limits.requests) {
        refuse_message(g, FROM_CLIENT, m, RPC_REFUSED,
                       "more open requests than the `requests` limit");
    } else if (held > g->setup.limits.buffers) {
        refuse_message(g, FROM_CLIENT, m, RPC_REFUSED,
                       "more waiting requests than the `buffers` limit holds");
    } else if (message_check_keys(meta, WORDS(META_VERSION, META_CAPABILITIES), &err) < 0) {
        refuse_message(g, FROM_CLIENT, m, RPC_INVALID_REQUEST, err.text);
    } else if (rule.treatment == TREAT_LIST && json_string(json_get(m->params, "cursor")).len) {
        refuse_message(g, FROM_CLIENT, m, RPC_INVALID_PARAMS,
                       "a cursor, though every list is on one page");
    } else if (revision && !str_is(json_string(revision), MODERN_REVISION) &&
               !revision_has_handshake(json_string(revision))) {
        /* To name versions for a server that has only the handshake would forbid the fallback. */
        report_refusal(g, FROM_CLIENT, "an unknown protocol revision", json_string(revision), NULL);
        outbox_add(&g->to_client,
                   handshake_was_modern(g->pin)
                       ? handshake_unsupported(arena, m->id.raw, json_string(revision))
                       : handshake_error(arena, g->pin, m->id.raw, RPC_NO_METHOD));
    } else if (headers && mcp_headers_contradict(g->pin, headers, m)) {
        refuse_message(g, FROM_CLIENT, m, RPC_HEADER_MISMATCH,
                       "an Mcp-Param header is missing, or differs from its argument");
    } else {
        return false;
    }
    return true;
}

static bool may_ask_user(const struct gateway *g, const struct request *request,
                         const struct message *m)
{
    if (request->rule.treatment != TREAT_CALL || request->asks_for_task)
        return false;
    if (request->modern)
        return questions_are_possible(message_meta(m, META_CAPABILITIES));
    return g->client_takes_questions && g->revision && strcmp(g->revision, FIRST_ELICITATION) >= 0;
}

/* Refuses to read a skill's file that has no approved digest, and returns whether it did. */
static bool refuse_skill_file(struct gateway *g, struct request *request, const struct message *m)
{
    struct str uri = json_string(json_get(m->params, "uri"));
    if (skills_are_gated(g->pin))
        session_refresh(g);
    enum skill_file_verdict verdict = skill_file_judge(g->pin, uri);
    if (verdict == SKILL_FILE_LISTED)
        request->skill_file = str_copy(&request->arena, uri);
    if (verdict != SKILL_FILE_UNAPPROVED)
        return false;
    report_refusal(g, FROM_CLIENT, "a file of no approved skill", uri, NULL);
    request_refuse(g, request, &(struct decision){ .verdict = VERDICT_NOT_APPROVED }, NULL);
    return true;
}

bool request_refuse_twin(struct gateway *g, struct request *request)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *why = "an id that is already in use, for a server that takes 5 and \"5\" as one id";
    struct request *twin = g->quotes_ids ? requests_twin(&g->from_client, &request->id) : NULL;
    if (!twin || twin->state == REQUEST_CANCELLED)
        return false;
    report_refusal(g, FROM_CLIENT, why, STR(""), NULL);
    request_answer(g, request,
                   message_refusal(&scratch, request->id.raw, RPC_INVALID_REQUEST, why));
    return true;
}

/* A request that is held takes `arena` with it. */
static void client_request(struct gateway *g, struct arena *arena, struct message *m,
                           struct method_rule rule, const struct strv *headers)
{
    struct client_identity client;
    if (!g->client_is_named && client_identity_read(m, &client))
        g->client_is_named = session_ask(g, NULL, MSG(client_identity, &client), (struct msg){ 0 });
    if (turn_away(g, arena, m, rule, headers))
        return;
    struct request *cancelled = requests_find(&g->from_client, &m->id);
    if (!cancelled && g->quotes_ids)
        cancelled = requests_twin(&g->from_client, &m->id);
    if (cancelled && cancelled->state == REQUEST_CANCELLED)
        requests_remove(&g->from_client, cancelled);
    struct request *request = requests_add(&g->from_client, &m->id);
    if (request_refuse_twin(g, request))
        return;
    request->rule = rule;
    request->modern = rule.treatment == TREAT_OPEN
                          ? !str_is(m->method, "initialize")
                          : str_is(json_string(message_meta(m, META_VERSION)), MODERN_REVISION);
    request->asks_for_task = json_is(json_get(m->params, "task"), JSON_OBJECT);
    bool changed = rule.treatment == TREAT_CALL && confirm_take_retry(g, request, m->params);
    request->continues =
        json_get(m->params, "inputResponses") || json_get(m->params, "requestState");
    request->since = g->notes.now;
    request->may_ask = may_ask_user(g, request, m);

    /* In 2026-07-28 the client's roots come back inside a retried request. A message that is
     * changed is read again, since stripping an argument relies on the tree's byte ranges. */
    struct error err;
    JSON_EACH(response, json_get(m->params, "inputResponses")) {
        struct json *roots = json_get(response, "roots");
        if (!roots || !g->setup.roots.len)
            continue;
        *roots = (struct json){ .type = JSON_ARRAY, .key = roots->key, .next = roots->next };
        roots->folded = changed = true;
        roots->raw = g->setup.roots;
    }
    if (changed &&
        message_read(arena, json_flat(arena, m->root), &g->setup.limits, 0, m, &err) < 0) {
        report_refusal(g, FROM_CLIENT, err.text, STR(""), NULL);
        request_refuse(g, request, &(struct decision){ .verdict = VERDICT_UNDECIDED }, err.text);
        return;
    }
    if (rule.treatment == TREAT_CALL || rule.treatment == TREAT_LIST) {
        request->message = *m;
        if (request->modern)
            request->meta = listing_meta(arena, json_get(m->params, "_meta"));
        request->held = *arena;
        *arena = (struct arena){ 0 };
        recheck_refuse_early(g, request);
        return;
    }
    if (g->pin_status != VERDICT_ALLOW)
        session_refresh(g);
    if (g->pin_status != VERDICT_ALLOW) {
        report_refusal(g, FROM_CLIENT, verdict_id(g->pin_status), m->method, NULL);
        request_refuse(g, request, &(struct decision){ .verdict = g->pin_status }, NULL);
        return;
    }
    const char *secret = session_find_secret(g, arena, m->params, NULL);
    if (secret) {
        report_refusal(g, FROM_CLIENT, verdict_id(VERDICT_HOLDS_SECRET), m->method, NULL);
        request_refuse(g, request, &(struct decision){ .verdict = VERDICT_HOLDS_SECRET }, secret);
        return;
    }
    if (str_is(m->method, "resources/read") && refuse_skill_file(g, request, m))
        return;
    bool passes = restart_lets_pass(g, m->method);
    if (!passes || restart_repeats(request, m->method))
        request->line = str_copy(&request->arena, m->line);
    results_expect(g, request, m);
    if (passes)
        request_forward(g, request, m->line);
    else
        request->state = REQUEST_DEFERRED;
}

static void client_response(struct gateway *g, struct arena *arena, const struct message *m)
{
    struct request *request = requests_find(&g->from_server, &m->id);
    if (!request) {
        report_refusal(g, FROM_CLIENT, "a response to no open request", STR(""), NULL);
        return;
    }
    struct str line = m->line;
    if (session_find_secret(g, arena, m->result ? m->result : m->error, NULL)) {
        report_refusal(g, FROM_CLIENT, verdict_id(VERDICT_HOLDS_SECRET),
                       STR("an answer to the server"), NULL);
        line =
            message_error(arena, request->id.raw, RPC_REFUSED,
                          "pinlatch refused the client's answer: it holds the value of a secret");
    }
    if (request->state == REQUEST_SENT)
        outbox_add(&g->to_server, line);
    requests_remove(&g->from_server, request);
}

void route_from_client(struct gateway *g, struct str line)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct message m;
    struct error err;
    if (g->setup.is_listened && str_starts(line, "!")) {
        /* Our listener's notice of the next message's headers. */
        arena_free(&g->headers_arena);
        struct strv *announced = ARENA_NEW(&g->headers_arena, struct strv);
        g->headers = announced;
        if (notice_read_headers(&g->headers_arena, line, announced))
            return;
    }
    const struct strv *headers = g->headers;
    g->headers = NULL;
    if (message_read(&arena, str_copy(&arena, line), &g->setup.limits, 0, &m, &err) < 0) {
        reject_line(g, FROM_CLIENT, line, m.root, err.text);
        return;
    }
    g->client_asked |= m.type == MESSAGE_REQUEST;
    if (question_take_answer(g, &arena, &m) || confirm_take_answer(g, &m))
        return;
    if (g->ended[0] && !g->stays && !verdict_stops_server(g->pin_status)) {
        const char *text = str_format(&arena, "pinlatch%s: %s",
                                      g->pin ? "" : " did not start the server", g->ended);
        int code = g->pin ? RPC_SERVER_FAILED : RPC_REFUSED;
        if (m.type == MESSAGE_REQUEST)
            outbox_add(&g->to_client, message_error(&arena, m.id.raw, code, text));
        return;
    }
    if (m.type == MESSAGE_RESPONSE) {
        client_response(g, &arena, &m);
        return;
    }
    struct method_rule rule =
        method_rule(&g->pin->grants, FROM_CLIENT, m.type == MESSAGE_REQUEST, m.method);
    /* Calls wait for the rest of their burst, but nothing else is to overtake them for that. */
    if (rule.treatment != TREAT_CALL && rule.treatment != TREAT_CANCEL)
        recheck_hasten(g);
    g->client_is_initialized |= str_is(m.method, "notifications/initialized");
    if (rule.treatment == TREAT_DENY)
        refuse_message(g, FROM_CLIENT, &m, RPC_NO_METHOD,
                       "a method that has not been granted (see --method)");
    else if (m.type == MESSAGE_REQUEST)
        client_request(g, &arena, &m, rule, headers);
    else if (rule.treatment == TREAT_CANCEL)
        client_cancellation(g, &m);
    else if (!g->reopening) /* the new server has asked for nothing yet */
        outbox_add(&g->to_server, m.line);
}
