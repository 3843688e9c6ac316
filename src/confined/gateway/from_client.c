/* What becomes of a line from the client. */
#include "confined/gateway/mismatch.h"
#include "confined/gateway/session.h"
#include "core/mcp/notice.h"

static void refuse_message(struct gateway *g, const struct message *m, int code, const char *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    session_drop(g, FROM_CLIENT, why, m->method);
    if (m->type == MESSAGE_REQUEST)
        outbox_add(&g->to_client, message_refusal(&scratch, m->id.raw, code, why));
}

static void take_response(struct gateway *g, const struct message *m)
{
    struct request *request = requests_find(&g->from_server, &m->id);
    if (!request) {
        session_drop(g, FROM_CLIENT, "a response to no open request", STR(""));
        return;
    }
    if (request->state == REQUEST_SENT)
        outbox_add(&g->to_server, m->line);
    requests_remove(&g->from_server, request);
}

static void take_cancellation(struct gateway *g, const struct message *m)
{
    struct request *request = requests_named(&g->from_client, json_get(m->params, "requestId"));
    if (!request || request->state == REQUEST_CANCELLED ||
        (request->rule.treatment == TREAT_OPEN && !request->modern))
        return;
    if (request_is_held(request)) {
        requests_remove(&g->from_client, request); /* the server never hears of it */
        return;
    }
    outbox_add(&g->to_server, m->line);
    call_report(g, request, OUTCOME_CANCELLED, STR(""));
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

/* In 2026-07-28 the client's roots come back inside a retried request. A message that is changed is
 * read again, since stripping an argument relies on the tree's byte ranges. */
static int grant_roots(struct gateway *g, struct arena *arena, struct message *m, struct error *err)
{
    bool changed = false;
    if (g->setup.roots.len)
        JSON_EACH(response, json_get(m->params, "inputResponses")) {
            struct json *roots = json_get(response, "roots");
            if (roots)
                *roots = (struct json){ .type = JSON_ARRAY,
                                        .folded = true,
                                        .key = roots->key,
                                        .raw = g->setup.roots,
                                        .next = roots->next };
            changed |= roots != NULL;
        }
    return changed ? message_read(arena, json_flat(arena, m->root), &g->setup.limits, 0, m, err)
                   : 0;
}

static size_t held_bytes(const struct gateway *g)
{
    size_t total = 0;
    EACH_REQUEST(request, g->from_client)
        total += request->held.size;
    return total;
}

/* Answers a request that cannot be taken on, and returns whether it did. */
static bool turn_away(struct gateway *g, struct arena *arena, const struct message *m,
                      struct method_rule rule, const struct strv *headers)
{
    const struct json *meta = json_get(m->params, "_meta");
    const struct json *revision = json_get(meta, META_VERSION);
    const struct request *same = requests_find(&g->from_client, &m->id);
    struct error err;
    if ((same && same->state != REQUEST_CANCELLED) || lister_owns(&g->lister, &m->id)) {
        refuse_message(g, m, RPC_INVALID_REQUEST, "an id that is already in use");
    } else if (g->from_client.count >= g->setup.limits.requests) {
        refuse_message(g, m, RPC_REFUSED, "more open requests than the `requests` limit");
    } else if (held_bytes(g) + arena->size > g->setup.limits.buffers) {
        refuse_message(g, m, RPC_REFUSED, "more waiting requests than the `buffers` limit holds");
    } else if (message_check_keys(meta, WORDS(META_VERSION, META_CAPABILITIES), &err) < 0) {
        refuse_message(g, m, RPC_INVALID_REQUEST, err.text);
    } else if (rule.treatment == TREAT_LIST &&
               json_is(json_get(m->params, "cursor"), JSON_STRING) &&
               json_get(m->params, "cursor")->string.len) {
        refuse_message(g, m, RPC_INVALID_PARAMS, "a cursor, though every list is on one page");
    } else if (revision && !str_is(json_string(revision), MODERN_REVISION) &&
               !revision_has_handshake(json_string(revision))) {
        /* To name versions for a server that has only the handshake would forbid the fallback. */
        session_drop(g, FROM_CLIENT, "an unknown protocol revision", json_string(revision));
        outbox_add(&g->to_client,
                   handshake_was_modern(g->pin)
                       ? handshake_unsupported(arena, m->id.raw, json_string(revision))
                       : handshake_error(arena, g->pin, m->id.raw, RPC_NO_METHOD));
    } else if (headers && mismatch_in_arguments(g->pin, headers, m)) {
        refuse_message(g, m, RPC_HEADER_MISMATCH,
                       "an Mcp-Param header is missing, or differs from its argument");
    } else {
        return false;
    }
    return true;
}

static struct request *open_request(struct gateway *g, const struct message *m,
                                    struct method_rule rule)
{
    const struct json *revision = message_meta(m, META_VERSION);
    struct request *cancelled = requests_find(&g->from_client, &m->id);
    if (cancelled)
        requests_remove(&g->from_client, cancelled);
    struct request *request = requests_add(&g->from_client, &m->id);
    request->rule = rule;
    request->modern = rule.treatment == TREAT_OPEN ? !str_is(m->method, "initialize")
                                                   : str_is(json_string(revision), MODERN_REVISION);
    request->takes_tool_error = rule.treatment == TREAT_CALL && rule.kind == ITEM_TOOL &&
                                !json_is(json_get(m->params, "task"), JSON_OBJECT);
    return request;
}

/* A request that is held takes `arena` with it. */
static void take_request(struct gateway *g, struct arena *arena, struct message *m,
                         struct method_rule rule, const struct strv *headers)
{
    if (turn_away(g, arena, m, rule, headers))
        return;
    struct request *request = open_request(g, m, rule);
    struct error err;
    if (grant_roots(g, arena, m, &err) < 0) {
        session_drop(g, FROM_CLIENT, err.text, STR(""));
        session_refuse(g, request, &(struct decision){ .verdict = VERDICT_UNDECIDED }, err.text);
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
        gateway_refresh(g);
    if (g->pin_status != VERDICT_ALLOW) {
        session_drop(g, FROM_CLIENT, verdict_id(g->pin_status), m->method);
        session_refuse(g, request, &(struct decision){ .verdict = g->pin_status }, NULL);
        return;
    }
    if (rule.treatment == TREAT_OPEN && !request->modern)
        g->handshake_until = g->now + (int64_t)g->setup.limits.start;
    session_forward(g, request, m->line);
}

/* Returns whether `line` was our listener's notice of the next message's headers. */
static bool take_headers(struct gateway *g, struct str line)
{
    if (!g->setup.is_listened || !str_starts(line, "!"))
        return false;
    arena_free(&g->headers_arena);
    struct strv *headers = ARENA_NEW(&g->headers_arena, struct strv);
    g->headers = headers;
    return notice_read_headers(&g->headers_arena, line, headers);
}

void client_line(struct gateway *g, struct str line)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct message m;
    struct error err;
    if (take_headers(g, line))
        return;
    const struct strv *headers = g->headers;
    g->headers = NULL;
    if (message_read(&arena, str_copy(&arena, line), &g->setup.limits, 0, &m, &err) < 0) {
        session_reject(g, FROM_CLIENT, line, m.root, err.text);
        return;
    }
    g->client_asked |= m.type == MESSAGE_REQUEST;
    if (g->ended[0] && g->pin_status != VERDICT_SUPERSEDED) {
        if (m.type == MESSAGE_REQUEST)
            outbox_add(&g->to_client,
                       message_error(&arena, m.id.raw, g->pin ? RPC_SERVER_FAILED : RPC_REFUSED,
                                     g->ended));
        return;
    }
    if (m.type == MESSAGE_RESPONSE) {
        take_response(g, &m);
        return;
    }
    struct method_rule rule =
        method_rule(&g->pin->grants, FROM_CLIENT, m.type == MESSAGE_REQUEST, m.method);
    /* Calls wait for the rest of their burst, but nothing else is to overtake them for that. */
    if (rule.treatment != TREAT_CALL && rule.treatment != TREAT_CANCEL)
        recheck_hasten(g);
    if (rule.treatment == TREAT_DENY)
        refuse_message(g, &m, RPC_NO_METHOD, "a method that has not been granted (see --method)");
    else if (m.type == MESSAGE_REQUEST)
        take_request(g, &arena, &m, rule, headers);
    else if (rule.treatment == TREAT_CANCEL)
        take_cancellation(g, &m);
    else
        outbox_add(&g->to_server, m.line);
}
