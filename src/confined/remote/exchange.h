/* exchange.h: what the parts of the bridge share. */
#pragma once

#include "confined/gateway/lines.h"
#include "confined/remote/bearer.h"
#include "confined/remote/bridge.h"
#include "confined/remote/sse.h"
#include "core/mcp/handshake.h"
#include "core/mcp/notice.h"

enum purpose {
    FOR_REQUEST,
    FOR_NOTIFICATION,
    FOR_RESPONSE,
    FOR_LISTENING, /* the GET on which a server speaks unasked */
    FOR_GOODBYE,   /* the DELETE that ends a session */
};

enum stage {
    STAGE_QUEUED,
    STAGE_ACTIVE,
    STAGE_AWAITING, /* it was accepted, and its answer is to come on the listening stream */
    STAGE_DONE,     /* to be freed outside libcurl's callbacks */
};

/* One message and what comes back for it, over however many HTTP requests that takes. */
struct exchange {
    struct exchange *next;
    struct bridge *bridge;
    struct arena arena;
    enum purpose purpose;
    enum stage stage;
    struct str body, method;
    struct request_id id;
    struct strv headers;  /* those that come from the message */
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
struct session {
    struct arena arena;
    int64_t epoch;         /* counts the handshakes */
    struct str initialize; /* the client's params */
    const char *id, *revision;
    bool is_open, is_lost;
    bool is_old;          /* the HTTP+SSE transport of 2024-11-05 */
    const char *endpoint; /* where that one's messages go, or NULL */
    long refused_with;    /* the status that made us try it */
};

struct bridge {
    const struct bridge_setup *setup;
    struct arena moved;
    const char *moved_to; /* where a redirected POST was last answered, or NULL */
    CURLM *multi;
    struct inbox in;
    struct outbox out;
    struct bearer bearer;
    struct session session;
    size_t unheard_losses; /* of sessions, that the gateway has yet to acknowledge */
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

/* exchange.c: one exchange's requests. */
struct exchange *exchange_add(struct bridge *b, enum purpose purpose, bool at_front);
struct exchange *exchange_add_message(struct bridge *b, const struct message *m, bool at_front);
void exchange_start(struct exchange *e);
void exchange_requeue(struct exchange *e, int64_t delay);
void exchange_free(struct exchange *e);

/* Later POSTs go straight to where this one was redirected, since a call cannot follow a redirect.
 */
void exchange_keep_address(const struct exchange *e);

/* Whether sending it again could do no harm. Never true of a tool call. */
bool exchange_is_repeatable(const struct exchange *e);

/* Ends it, and tells the gateway if that waits for it. `cause` is in our own words. */
void exchange_fail(struct exchange *e, enum notice_blame blame, const char *cause);

/* replies.c: what comes back. */
bool reply_take_bytes(void *exchange, struct str bytes);
void reply_take_acceptance(struct exchange *e);
void reply_end(struct exchange *e, CURLcode code);
void reply_deliver(struct exchange *via, struct str message);

/* A peer's own words, which only a person reads. */
void reply_remark(const struct bridge *b, struct str text);

/* rejections.c: a reply whose status is not 2xx. */
void reply_take_rejection(struct exchange *e);

/* session.c */
void session_begin(struct bridge *b, const struct message *initialize);
void session_take_handshake(struct exchange *e, struct str response);
void session_take_endpoint(struct exchange *stream, struct str reference);
void session_fall_back(struct exchange *e, long status);
void session_listen(struct bridge *b);
void session_lose(struct bridge *b, enum notice_blame blame, const char *cause);
void session_lose_stream(struct bridge *b, enum notice_blame blame, const char *cause);

/* Starts what may start now, and returns when something else may. */
int64_t session_advance(struct bridge *b);
