/* Replies whose status is not 2xx. Some can be mended, but what may have been acted on is never
 * sent again: only the server says that it did nothing, and a new session may offer other
 * definitions. */
#include "confined/remote/exchange.h"

#define REDIRECTS_MAX 5

static void send_again(struct exchange *e, const char *happened)
{
    if (exchange_is_repeatable(e))
        exchange_requeue(e, 0);
    else
        exchange_fail(
            e, BLAME_TRANSPORT,
            str_format(&e->sending, "%s, and the request was not sent a second time", happened));
}

/* The old transport's stream carries the answers. Any other listening stream is a courtesy. */
static bool is_optional(const struct exchange *e)
{
    return e->purpose == FOR_LISTENING && !e->bridge->session.is_old;
}

static void listen_later(struct exchange *e)
{
    exchange_requeue(e, SECONDS << LESSER(e->idle_streams, 6));
    e->idle_streams++;
}

static void follow_redirect(struct exchange *e)
{
    struct bridge *b = e->bridge;
    const struct url *from = &e->transfer.request.url;
    struct url to;
    struct error err;
    if (url_resolve(&e->sending, from, str_of(e->transfer.reply.location), &to, &err) < 0 ||
        !url_same_origin(&to, &b->setup->url)) {
        struct str place = str_of(e->transfer.reply.location);
        reply_remark(b, str_of(str_format(&e->sending, "it redirects to %.*s",
                                          STR_ARG(str_head(place, strcspn(place.ptr, "?"))))));
        exchange_fail(e, BLAME_TRANSPORT, "it redirects to another origin, which is refused");
        return;
    }
    e->redirects = e->moved_to ? e->redirects + 1 : 1;
    if (e->redirects > REDIRECTS_MAX) {
        exchange_fail(e, BLAME_TRANSPORT, "its redirects do not end");
        return;
    }
    send_again(e, "it redirected the request");
    arena_free(&e->moved);
    e->moved_to = str_dup(&e->moved, str_of(to.text));
}

static const char *challenge_error(struct exchange *e)
{
    return oauth_challenge_value(&e->sending, str_of(e->transfer.reply.challenge), "error");
}

/* Some gateways say 403 where the standard has 401. */
static bool is_challenge(struct exchange *e)
{
    const struct http_reply *reply = &e->transfer.reply;
    return reply->status == 401 ||
           (reply->status == 403 && *reply->challenge &&
            (!*e->token ||
             str_among(str_of(challenge_error(e)), WORDS("insufficient_scope", "invalid_token"))));
}

static void take_challenge(struct exchange *e)
{
    struct bridge *b = e->bridge;
    const struct http_reply *reply = &e->transfer.reply;
    const char *status = http_status_text(&e->sending, reply->status);
    if (b->bearer.monitor < 0) {
        exchange_fail(
            e, BLAME_TRANSPORT,
            str_format(&e->sending, "it answered %s to the pin's Authorization header", status));
        return;
    }
    bool wants_scope =
        reply->status == 403 && strcmp(challenge_error(e), "insufficient_scope") == 0;
    if (!wants_scope && !e->token_renewed && bearer_renew(&b->bearer, e->token)) {
        e->token_renewed = true;
        send_again(e,
                   str_format(&e->sending, "it answered %s; the login has been renewed", status));
        return;
    }
    if (is_optional(e)) {
        listen_later(e); /* the user may log in meanwhile */
        return;
    }
    reply_remark(b, str_of(b->bearer.problem.text));
    bearer_note_challenge(&b->bearer, reply->challenge);
    exchange_fail(
        e, BLAME_LOGIN,
        str_format(&e->sending, "it answered %s, and %s; run `pinlatch login %s`%s", status,
                   wants_scope ? "wants a wider scope"
                   : *e->token ? "the login could not be renewed"
                               : "wants a login",
                   b->setup->name,
                   *reply->challenge || *e->token ? ""
                   : b->setup->headers.len        ? ", or check the key in the pin's headers"
                                           : ", or if it takes a key, give that with --header"));
}

/* The standard says 404. The SDKs' own examples say 400, and so do the servers copied from them.
 * Some servers say 401. */
static bool says_session_is_gone(const struct exchange *e, struct str body, int64_t code)
{
    const struct session *session = &e->bridge->session;
    long status = e->transfer.reply.status;
    if (!e->epoch || exchange_is(e, "initialize") || e->session_renewed ||
        !(session->id || session->endpoint || e->epoch != session->epoch))
        return false;
    /* Many a server has no route for the GET, and those two errors are about the request. */
    if (e->purpose == FOR_LISTENING || code == RPC_NO_METHOD || code == RPC_INVALID_PARAMS)
        return false;
    bool names_it = str_find(body, STR("session")) || str_find(body, STR("Session")) ||
                    str_find(body, STR("not initialized"));
    return status == 404 || ((status == 400 || status == 401) && names_it);
}

/* "Your session has expired" is said of logins too. A new handshake tells the two apart. */
static bool may_be_the_login(const struct exchange *e)
{
    return *e->transfer.reply.challenge &&
           (!exchange_is_repeatable(e) || (*e->token && !e->token_renewed));
}

static void renew_session(struct exchange *e)
{
    struct bridge *b = e->bridge;
    e->session_renewed = true;
    e->stage = STAGE_DONE; /* so that session_lose() leaves this one to us */
    if (e->epoch == b->session.epoch)
        session_lose(b, BLAME_TRANSPORT, NULL);
    e->stage = STAGE_ACTIVE;
    if (e->purpose == FOR_REQUEST && !e->resuming)
        send_again(e, "its session had expired");
    else
        exchange_fail(e, BLAME_TRANSPORT, "its session expired before it answered");
}

/* Passes on an error that is the server's answer to this request, and returns whether it was. */
static bool pass_error(struct exchange *e, const struct json *root, int64_t code)
{
    struct request_id id;
    if (e->purpose != FOR_REQUEST)
        return false;
    bool is_modern = code >= RPC_UNSUPPORTED_VERSION && code <= RPC_HEADER_MISMATCH;
    if (!is_modern &&
        !(request_id_of(&e->sending, json_get(root, "id"), &id) && str_equal(id.key, e->id.key)))
        return false;
    reply_deliver(
        e, str_of(str_format(&e->sending, "{\"jsonrpc\":\"2.0\",\"id\":%s,\"error\":%s}",
                             e->id.raw.ptr, json_flat(&e->sending, json_get(root, "error")).ptr)));
    e->stage = STAGE_DONE;
    return true;
}

static const char *describe(struct exchange *e, long status)
{
    const struct http_reply *reply = &e->transfer.reply;
    const char *text =
        str_format(&e->sending, "it answered %s", http_status_text(&e->sending, status));
    size_t seconds;
    if (unit_parse(UNIT_COUNT, str_of(reply->retry_after), &seconds))
        return str_format(&e->sending, "%s, and asks for a pause of %zus", text, seconds);
    return text;
}

static void take_client_error(struct exchange *e, struct str body)
{
    const struct session *session = &e->bridge->session;
    long status = e->transfer.reply.status;
    struct json *root;
    struct error ignored;
    int64_t code = 0;
    bool is_error = json_read(&e->sending, body, NULL, &root, &ignored) == 0 &&
                    json_integer(json_get(json_get(root, "error"), "code"), &code);
    if (says_session_is_gone(e, body, code)) {
        renew_session(e);
    } else if (is_error && pass_error(e, root, code)) {
        return;
    } else if (exchange_is(e, "initialize") && !session->is_old && !e->resuming && !e->is_replay) {
        session_fall_back(e, status);
    } else if (exchange_is(e, "server/discover")) {
        /* The answer that makes a client of both eras fall back to the handshake. */
        reply_deliver(e, message_error(&e->sending, e->id.raw, RPC_NO_METHOD, "Method not found"));
        e->stage = STAGE_DONE;
    } else {
        bool was_fallback = e->purpose == FOR_LISTENING && session->is_old;
        exchange_fail(e, was_fallback ? BLAME_REVISION : BLAME_TRANSPORT,
                      describe(e, was_fallback ? session->refused_with : status));
    }
}

void reply_take_rejection(struct exchange *e)
{
    struct http_reply *reply = &e->transfer.reply;
    struct str body = str_trim(buf_str(&reply->body));
    long status = reply->status;
    bool is_expected = is_optional(e) || status == 401 || http_is_redirect(reply) ||
                       exchange_is(e, "server/discover") ||
                       (exchange_is(e, "initialize") && (status == 404 || status == 405));
    if (!is_expected && body.len && !http_has_type(reply, "text/html"))
        reply_remark(e->bridge, str_of(str_format(&e->sending, "with status %ld it says: %s",
                                                  status, str_dup(&e->sending, body))));
    if (http_is_redirect(reply)) {
        follow_redirect(e);
    } else if (status == 401 && says_session_is_gone(e, body, 0) && !may_be_the_login(e)) {
        renew_session(e);
    } else if (is_challenge(e)) {
        take_challenge(e);
    } else if (status == 400 || status == 404 || status == 405) {
        take_client_error(e, body);
    } else if (is_optional(e) && (status == 409 || status == 429 || status >= 500)) {
        listen_later(e);
    } else {
        exchange_fail(e, BLAME_TRANSPORT, describe(e, status));
    }
}
