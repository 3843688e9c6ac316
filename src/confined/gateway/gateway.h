/* gateway/ owns the workers that speak MCP on stdio: the gateway (relay.c), the observer and the
 * skills server. lines.h and lister.h serve them all.
 *
 * gateway.h: the state machine between a client and a server. It is given lines and the time, and
 * puts lines in two outboxes. gateway.c routes each line. It gives calls and lists to recheck.c,
 * and the server's answers to results.c. All three rest on session.c.
 *
 * A request from the client goes through these states:
 *
 *                  a round begins          the round ends         allowed and recorded
 *     ---> WAITING --------------> CHECKING --------------> DUE ----------------------> SENT
 *
 *  - Only calls and lists are held, in the first three states. Any other request is SENT at once.
 *  - A round lists the server afresh. It serves only the requests that were WAITING when it began,
 *    so a call is checked against what the server offered after the call arrived.
 *  - A list is answered from the pin when its round ends, and never reaches the server.
 *  - A call that is DUE is decided by the gate, and recorded by the monitor. Then it is SENT, or it
 *    is refused. No call stays DUE while the gateway waits for input.
 *  - A call goes back to WAITING if its listing will not do: the pin has changed and needs more
 *    kinds, or a remote server's session has ended. Under --recheck a call goes from WAITING to DUE
 *    on a recent listing, but that listing can only allow it; otherwise the call waits for a round.
 *  - Only a SENT request can be answered by the server. A held request that the client cancels is
 *    forgotten. A SENT one becomes CANCELLED, and a late answer to it is dropped.
 *
 * A request from the server is only ever SENT or CANCELLED. */
#pragma once

#include "confined/gateway/lister.h"
#include "confined/gateway/requests.h"
#include "core/message/gateway.h"

/* The gateway's only effect, apart from its outboxes. `reply` has no shape if none is due. After a
 * failure the gateway refuses everything. */
struct monitor_link {
    int (*ask)(void *context, struct arena *arena, struct msg request, struct msg reply);
    void *context;
};

/* A listing of one kind, or under `--on-change all` a listing of each kind. */
struct round {
    bool active;
    struct arena arena;
    struct str meta;
    unsigned kinds, listed;
    int64_t began;
    int64_t clock; /* when the server was last found free to answer; 0 while it is busy */
};

/* A call that the server went on with in the background. */
struct server_task {
    struct hash id; /* of the server's id, which may be of any length */
    int64_t invocation;
    bool finished;
    struct hash result; /* the last that was recorded */
};

struct gateway {
    struct gateway_setup setup;
    struct monitor_link monitor;
    struct outbox to_client, to_server;
    int64_t now;

    struct arena pin_arena;
    const struct pin *pin; /* the latest that was honoured */
    int64_t generation;
    enum verdict pin_status; /* VERDICT_ALLOW while the pin is honoured */

    struct arena handshake_arena;
    struct handshake handshake;
    const char *revision;    /* NULL until a handshake succeeds */
    int64_t handshake_until; /* not 0 while `initialize` is open */
    bool server_spoke, client_asked;

    struct arena headers_arena;
    const struct strv *headers; /* that the listener has announced for the next call, or NULL */

    struct requests from_client, from_server;
    struct lister lister;
    struct round round;
    struct round fresh[ITEM_KINDS]; /* by kind: the last good round, for --recheck */

    struct arena tasks_arena;
    VEC(struct server_task) tasks; /* oldest first */

    char ended[sizeof(((struct error *)0)->text) + 128]; /* why there is no server; else empty */
};

/* A gateway must not move. */
MUST_USE int gateway_init(struct gateway *g, const struct gateway_setup *setup,
                          struct monitor_link monitor, struct error *err);
void gateway_free(struct gateway *g);

void gateway_route(struct gateway *g, enum sender sender, struct str line);
void gateway_reject_oversized(struct gateway *g, enum sender sender, const struct sniff *sniffed);

/* `why` is NULL if the server ended by itself. Answers all that is open. */
void gateway_lose_server(struct gateway *g, const char *why);

/* Starts and expires what is due at `g->now`. Returns when to be called again, or NEVER. */
int64_t gateway_advance(struct gateway *g);

/* Whether any request has yet to be forwarded, and whether any has yet to be answered. */
bool gateway_holds_requests(const struct gateway *g);
bool gateway_awaits_answers(const struct gateway *g);

/* session.c: how a client's request ends, and what the monitor is told. */

#define MONITOR_ENDED "the monitor has ended"

/* Returns whether the monitor was reached. */
bool session_ask(struct gateway *g, struct arena *arena, struct msg request, struct msg reply);

/* If the news is of another generation, replaces `g->pin`, and tells the client of any definitions
 * that are new. session_refresh() asks for the news first. */
void session_update_pin(struct gateway *g, const struct pin_news *news);
void session_refresh(struct gateway *g);

/* Has the monitor keep those of `items` that are not approved. */
void report_unapproved(struct gateway *g, const struct catalog *items, bool called);

/* Records a message that goes no further. `answered` is the request that it was for, or NULL. */
void report_refusal(struct gateway *g, enum sender sender, const char *why, struct str sample,
                    const struct request *answered);

/* Records the outcome of an invocation, unless that is 0. `output` is empty if there was none. */
void report_result(struct gateway *g, int64_t invocation, enum call_outcome outcome,
                   struct str output, const char *reason);

/* Sends `line` to the server as `request`. */
void request_forward(struct gateway *g, struct request *request, struct str line);

/* Each answers `request`, with `line`, an error or a refusal, and forgets the request. A call whose
 * `invocation` is still set is recorded as lost. */
void request_answer(struct gateway *g, struct request *request, struct str line);
void request_fail(struct gateway *g, struct request *request, const char *cause);
void request_refuse(struct gateway *g, struct request *request, const struct decision *decision,
                    const char *cause);

/* recheck.c: the requests that are held for a listing, and the decisions on calls among them. */

/* Refuses a request for which no listing could make a difference, and returns whether it did. */
bool recheck_refuse_early(struct gateway *g, struct request *request);

/* Begins and expires rounds. Returns when to be called again, or NEVER. */
int64_t recheck_advance(struct gateway *g);

/* Decides now on the waiting calls that need no listing, under --recheck. */
void recheck_hasten(struct gateway *g);

/* For the response that the lister awaits. */
void recheck_read_page(struct gateway *g, struct str line);

/* `failure` is NULL if every listing is complete. */
void recheck_end_round(struct gateway *g, const char *failure);

/* Refuses the calls that are due, as no listing can be had. */
void recheck_refuse_due(struct gateway *g, const char *cause);

/* Forgets the rounds that --recheck would reuse. */
void recheck_forget(struct gateway *g);

/* Also drops the round under way, which may be of a session that has gone. */
void recheck_start_over(struct gateway *g);

/* results.c: what the server answers is checked, then recorded, and only then passed on. */

/* Results can be huge, so all below their own members is checked and left folded. */
#define RESULT_KEEP_DEPTH 2

#define TASKS_MAX 16384 /* that a session remembers */

/* For a request that is about to be sent: notes which call's task it asks about, if any. */
void results_expect(struct gateway *g, struct request *request, const struct message *m);

/* Ends `request` with the server's response `m`, or with an error if that is refused. */
void results_pass(struct gateway *g, struct arena *arena, struct request *request,
                  const struct message *m);

/* Ends `request`, whose answer cannot be passed on. `output` is empty if it could not be read. */
void results_refuse(struct gateway *g, struct request *request, struct str output, const char *why);

/* Fails if a notification must not be passed on. Records a task's result that it carries. */
MUST_USE int results_check_notification(struct gateway *g, struct arena *arena,
                                        const struct message *m, struct error *err);

/* Reads one more level of a value in a server's message. */
MUST_USE int results_unfold(const struct gateway *g, struct arena *arena, struct json *value,
                            struct error *err);

/* Why a server may not use `method`. */
const char *results_denial(struct str method);
