/* exchange.h: the bridge's state: the messages that are under way, and the session that they are
 * sent in. bridge.c sends what is queued here, and replies.c applies what comes back.
 *
 * If the server forgets a session, the bridge opens another with the client's own handshake, since
 * a client on stdio has no way to start over. */
#pragma once

#include "confined/gateway/lines.h"
#include "confined/remote/oauth.h"
#include "confined/remote/sse.h"
#include "core/mcp/handshake.h"
#include "core/mcp/notice.h"

enum exchange_purpose {
    FOR_REQUEST,
    FOR_NOTIFICATION,
    FOR_RESPONSE,
    FOR_LISTENING, /* the GET on which a server speaks unasked */
    FOR_GOODBYE,   /* the DELETE that ends a session */
};

enum exchange_stage {
    STAGE_QUEUED,
    STAGE_ACTIVE,
    STAGE_AWAITING, /* accepted; the answer is to come on the listening stream */
    STAGE_DONE,     /* to be freed outside libcurl's callbacks */
};

/* One message and what comes back for it, over however many HTTP requests that takes. */
struct exchange {
    struct exchange *next;
    struct bridge *bridge;
    struct arena arena;
    enum exchange_purpose purpose;
    enum exchange_stage stage;
    struct str body, method;
    struct request_id id;
    struct strv headers;  /* the headers that repeat parts of the message */
    const char *revision; /* from its _meta, if it needs no session; else NULL */
    bool is_replay;       /* of the handshake, whose answer the client has had already */
    bool answered, resuming, token_renewed, session_renewed;
    unsigned redirects, idle_streams;
    struct arena moved;
    const char *moved_to; /* where redirects have sent it, or NULL */
    int64_t due;          /* if queued, not before; if active, closed then; or 0 */

    /* The HTTP request under way. */
    struct arena sending;
    struct http_transfer transfer;
    struct sse sse;
    const char *token;
    bool to_endpoint;
    int64_t started;
    int64_t epoch; /* of the session that it was sent in, or 0 */
};

/* What the revisions with a handshake keep. */
struct http_session {
    struct arena arena;
    int64_t epoch;         /* counts the handshakes */
    struct str initialize; /* the client's params */
    const char *id, *revision;
    bool is_open, is_lost;
    bool is_old;          /* the HTTP+SSE transport of 2024-11-05 */
    const char *endpoint; /* where that transport's messages go, or NULL */
    long refused_with;    /* the status that made us try that transport */
};

struct bridge {
    const struct bridge_setup *setup;
    struct http_client client;
    struct arena moved;
    const char *moved_to; /* where a redirected POST was last answered, or NULL */
    CURLM *multi;
    CURLSH *cookies; /* the server's origin's alone, since no exchange leaves that; or NULL */
    struct inbox in;
    struct outbox out;
    struct bearer bearer;
    struct http_session session;
    size_t unacknowledged_losses; /* of sessions, that the gateway has yet to acknowledge */
    struct exchange *first;
    struct arena pending;
    struct strv pending_headers; /* for the next message */
};

#define EACH_EXCHANGE(it, bridge)                                                                  \
    for (struct exchange *it = (bridge)->first; it; it = it->next)                                 \
        if (it->stage != STAGE_DONE)

static inline bool exchange_is(const struct exchange *e, const char *method)
{
    return str_is(e->method, method);
}

struct exchange *exchange_add(struct bridge *b, enum exchange_purpose purpose, bool at_front);
struct exchange *exchange_add_message(struct bridge *b, const struct message *m, bool at_front);
void exchange_requeue(struct exchange *e, int64_t delay);

/* Whether sending the message again could do no harm. Never true of a tool call. */
bool exchange_is_repeatable(const struct exchange *e);

/* Ends the exchange, and tells the gateway if an answer is owed. `cause` is in our own words. */
void exchange_fail(struct exchange *e, enum notice_blame blame, const char *cause);

/* Starts a session whose handshake has the params `initialize`. `revision` may be NULL. */
void session_reset(struct bridge *b, struct str initialize, const char *revision);
void session_reopen(struct bridge *b);
void session_finish_handshake(struct exchange *e, struct str response);

/* With no `cause` the session has merely expired, and a request that has not been sent may wait for
 * the next session. A call may not, since it was checked against the lost session's listing. */
void session_lose(struct bridge *b, enum notice_blame blame, const char *cause);

/* Masks the login's tokens and `sent`, which only this process knows. The gateway masks the pin's
 * own secrets where it must. */
struct str bridge_mask_tokens(struct arena *arena, const struct bridge *b, const char *sent,
                              struct str text);

/* Writes a peer's own words to stderr, where only a person reads them. */
void bridge_remark(const struct bridge *b, struct str text);

/* replies.c: what a server's reply does to its exchange, as JSON, events or a rejection. */

/* The `on_body` of an exchange's request. */
bool reply_receive(void *exchange, struct str bytes);

/* Ends a notification or a response as soon as its status is in. */
void reply_check_accepted(struct exchange *e);

/* libcurl has finished the exchange's request with `code`. */
void reply_end(struct exchange *e, CURLcode code);
