/* gateway/ owns the workers that speak MCP on stdio: the gateway (relay.c), the observer and the
 * skills server. lines.h and lister.h serve them all.
 *
 * gateway.h: the state machine between a client and a server. It is given lines and the time, and
 * puts lines in two outboxes. from_client.c gives calls and lists to recheck.c, and
 * from_server.c gives the server's answers to results.c. notes.c tells the model what the server
 * was denied, questions.c asks the user to allow that, confirm.c asks the user about a call, and
 * restart.c starts the server again. All rest on session.c.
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
 *  - A call that needs a person's yes goes from DUE to ASKING, and then back to WAITING.
 *  - Only a SENT request can be answered by the server. A held request that the client cancels is
 *    forgotten. A SENT one becomes CANCELLED, and a late answer to it is dropped.
 *  - While the server is to be started again, calls and lists stay WAITING, and other requests are
 *    DEFERRED. A subscription goes back from SENT to DEFERRED.
 *
 * A request from the server is only ever SENT or CANCELLED. */
#pragma once

#include "confined/gateway/lister.h"
#include "confined/gateway/requests.h"
#include "core/message/gateway.h"
#include "core/message/suggestion.h"

/* The gateway's only effect, apart from its outboxes. `reply` has no shape if none is due. After a
 * failure the gateway refuses everything. */
struct monitor_link {
    int (*ask)(void *context, struct arena *arena, struct msg request, struct msg reply);
    void *context;
    bool (*may_have_denials)(void *context); /* cheap; false if denial_query would tell nothing */
};

/* A listing of one kind, or under `--on-change all` a listing of each kind. */
struct round {
    bool active;
    struct arena arena;
    struct str meta;
    unsigned kinds, listed;
    int64_t began;                  /* by gateway_elapsed(); 0 if the round must not be reused */
    int64_t free_since, busy_since; /* when the server was found so; one of them is 0 */
};

/* A call that the server went on with in the background. */
struct server_task {
    struct hash id; /* of the server's id, which may be of any length */
    int64_t invocation;
    bool finished;
    struct hash result; /* the last that was recorded */
    struct note_mark since;
    bool takes_member;
};

struct known_denial {
    struct denial_summary summary;
    size_t told_at;     /* the count of tries when a call first had a note for it, or 0 */
    bool was_mentioned; /* or passed over, as a denial outside any call */
};

/* What the present server has been denied, and has left in its sandbox. */
struct notes {
    struct note_mark now;
    struct arena arena, left_arena;
    VEC(struct known_denial) denials;
    size_t mentioned;       /* the tries up to which denials outside a call have had their note */
    struct left_files left; /* oldest first */

    /* When a call began that had a note due, and asked for input instead of ending. */
    struct note_mark carried;
    bool has_carried;
};

/* Each part may be NULL. */
struct note {
    const char *denial, *earlier, *left;
};

struct question {
    bool is_open, modern;
    char token[48];

    /* The call whose result is kept back, until the answer or a time. */
    struct arena arena;
    struct request_id call;
    struct str result;
    struct note note;
    struct note_place place;
    int64_t until;
};

#define RETRIES_MAX 64

struct gateway {
    struct gateway_setup setup;
    struct monitor_link monitor;
    struct outbox to_client, to_server;
    int64_t now;   /* by clock_now(), for every wait: a server and a client sleep when we do */
    int64_t slept; /* how far clock_elapsed() is ahead of that */

    struct arena pin_arena;
    const struct pin *pin; /* the latest that was honoured */
    int64_t generation;
    mark_list marks;         /* of every secret that is known; these live with the pin */
    enum verdict pin_status; /* VERDICT_ALLOW while the pin is honoured */
    char pin_cause[2 * KIB]; /* as in pin_news */

    struct arena handshake_arena;
    struct handshake handshake;
    const char *revision;    /* NULL until a handshake succeeds */
    int64_t handshake_until; /* not 0 while `initialize` is open */
    bool server_spoke, client_asked;
    bool quotes_ids; /* the server has answered an id such as 5 with "5" */

    struct arena headers_arena;
    const struct strv *headers; /* that the listener has announced for the next call, or NULL */

    struct requests from_client, from_server;
    struct lister lister;
    struct round round;
    struct round fresh[ITEM_KINDS]; /* by kind: the last good round, for --recheck */

    struct arena tasks_arena;
    VEC(struct server_task) tasks; /* oldest first */
    int64_t task_asked_at;

    struct notes notes;
    struct question questions[QUESTIONS_MAX];
    size_t question_count;
    bool client_takes_questions;              /* by its handshake */
    struct confirmation retries[RETRIES_MAX]; /* for calls that the client is to send again */
    size_t retry_count;

    bool outdated;            /* the server is not the one that the pin would start */
    bool reopening;           /* a new server has yet to answer the handshake */
    bool stays;               /* the server has ended, and the session goes on */
    int64_t restarted_under;  /* a generation */
    struct requests standing; /* what the client has set up, and a new server must be told */
    bool client_is_initialized;
    bool client_is_named;      /* to the monitor */
    struct arena server_arena; /* a new server's part of the setup */

    char ended[sizeof(((struct error *)0)->text) + 128]; /* why there is no server; else empty */
};

/* The time for ages: that of a listing under --recheck, and that of a person's yes. */
static inline int64_t gateway_elapsed(const struct gateway *g)
{
    return g->now + g->slept;
}

/* A gateway must not move. */
MUST_USE int gateway_init(struct gateway *g, const struct gateway_setup *setup,
                          struct monitor_link monitor, struct error *err);
void gateway_free(struct gateway *g);

void gateway_route(struct gateway *g, enum sender sender, struct str line);
void gateway_reject_oversized(struct gateway *g, enum sender sender, const struct sniff *sniffed);

/* `why` is NULL if the server ended by itself. Answers all that is open. */
void gateway_lose_server(struct gateway *g, const char *why);

/* Unlike that, this does not ask the monitor. It notes why there is no server, and fails the
 * requests that wait. */
void gateway_fail_requests(struct gateway *g, const char *why);

/* Starts and expires what is due at `g->now`. Returns when to be called again, or NEVER. */
int64_t gateway_advance(struct gateway *g);

/* Whether any request has yet to be forwarded, and whether any has yet to be answered. */
bool gateway_holds_requests(const struct gateway *g);
bool gateway_awaits_answers(const struct gateway *g);

/* from_client.c and from_server.c: the two halves of gateway_route(). */

void route_from_client(struct gateway *g, struct str line);
void route_from_server(struct gateway *g, struct str line);

/* A server that `quotes_ids` would answer 5 and "5" alike, so only one of them may be open. Refuses
 * and forgets `request` if the other is, and returns whether it did. */
bool request_refuse_twin(struct gateway *g, struct request *request);

/* rejects.c: each records what goes no further, and answers whoever waits on it. */

/* For a line that is no message. `root` is NULL if it is not even JSON. */
void reject_line(struct gateway *g, enum sender sender, struct str line, const struct json *root,
                 const char *why);

/* For a message that could be read, and may not pass. */
void refuse_message(struct gateway *g, enum sender sender, const struct message *m, int code,
                    const char *why);

/* session.c: how a client's request ends, and what the monitor is told. */

#define MONITOR_ENDED "the monitor has ended"

/* Returns whether the monitor was reached. */
bool session_ask(struct gateway *g, struct arena *arena, struct msg request, struct msg reply);

/* If the news is of another generation, replaces `g->pin`, and tells the client of any definitions
 * that are new. session_refresh() asks for the news first. */
void session_update_pin(struct gateway *g, const struct pin_news *news);
void session_refresh(struct gateway *g);

/* Each keeps the result of a handshake, and takes over `arena`, where that result lives. The second
 * is for a handshake that the client does not see. */
void session_keep_handshake(struct gateway *g, struct arena *arena, const struct handshake *live,
                            struct str revision);
void session_replace_handshake(struct gateway *g, struct arena *arena, struct json *result);

/* For a server, or a remote session, that has gone. The next may use the same ids. */
void session_cancel_servers_requests(struct gateway *g);

/* The name of a known secret that a client's `value` holds, or NULL. If there is one, `masked`
 * becomes the value without it, or NULL if that cannot be read. Both may be NULL. */
const char *session_find_secret(const struct gateway *g, struct arena *arena,
                                const struct json *value, struct json **masked);

/* Has the monitor keep those of `items` that are not approved. */
void report_unapproved(struct gateway *g, const struct catalog *items, bool called);

/* Records a message that goes no further. `answered` is the request that it was for, or NULL. */
void report_refusal(struct gateway *g, enum sender sender, const char *why, struct str sample,
                    const struct request *answered);

/* Records the outcome of an invocation, unless that is 0. `output` is empty if there was none. */
void report_result(struct gateway *g, int64_t invocation, enum call_outcome outcome,
                   struct str output, const char *reason);

/* For a held call that will be decided on again, since stripping an argument changes its tree. If
 * the call cannot be read, it is refused and forgotten. */
void request_read_again(struct gateway *g, struct request *request);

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

/* Notes that the server is not held up by any request that was sent before the latest page was
 * asked for, or with `all` by any request so far. */
void recheck_overtake(struct gateway *g, bool all);

/* Forgets the rounds that --recheck would reuse. */
void recheck_forget(struct gateway *g);

/* The same, and drops the round under way, whose requests wait for the next. */
void recheck_abandon(struct gateway *g);

/* The same for a remote session that has gone. A request is given only one such new round. */
void recheck_start_over(struct gateway *g);

/* results.c: what the server answers is checked, then recorded, and only then passed on. */

/* Results can be huge, so all below their own members is checked and left folded. */
#define RESULT_KEEP_DEPTH 2

#define TASKS_MAX 16384 /* that a session remembers */

/* Reads a server's message again with the known secrets masked, if it holds any. */
MUST_USE int results_mask(const struct gateway *g, struct arena *arena, struct message *m,
                          struct error *err);

/* For a request that is about to be sent: notes which call's task it asks about, if any. */
void results_expect(struct gateway *g, struct request *request, const struct message *m);

/* Ends `request` with the server's response `m`, or with an error if that is refused. */
void results_pass(struct gateway *g, struct arena *arena, struct request *request,
                  const struct message *m);

/* Ends `request`, whose answer cannot be passed on. `output` is empty if it could not be read. */
void results_refuse(struct gateway *g, struct request *request, struct str output, const char *why);

/* Fails if a notification must not be passed on, and else gives the `line` to pass. Records a
 * task's result that it carries. */
MUST_USE int results_check_notification(struct gateway *g, struct arena *arena,
                                        const struct message *m, struct str *line,
                                        struct error *err);

/* Reads one more level of a value in a server's message. */
MUST_USE int results_unfold(const struct gateway *g, struct arena *arena, struct json *value,
                            struct error *err);

/* Why a server may not use `method`. */
const char *results_denial(struct str method);

/* notes.c: our words on a result, about what the sandbox did to the call. */

/* Learns of every denial so far. Costs no request to the monitor if there is nothing new. */
struct note_mark notes_catch_up(struct gateway *g);
void notes_forget(struct gateway *g);

/* Leaves what happened from `since` on for the calls that go on with their client's input. */
void notes_carry_over(struct gateway *g, struct note_mark since);

/* Keeps in the request what a note needs of a call's arguments, which may be NULL. */
void notes_keep_paths(struct request *request, const struct json *arguments);

/* For a call that began at `since`. `input` is its request's `paths` and `output` is its result.
 * Either may be empty. */
struct note note_for(struct gateway *g, struct arena *arena, struct note_mark since, bool failed,
                     struct str input, struct str output);
struct str note_attach(const struct gateway *g, struct arena *arena, struct str line,
                       const struct note *note, struct note_place place);

/* Whether a client that checks a tool's structured output would let a note be a member of it. */
bool note_fits_output_of(const struct json *tool);

/* request_answer() with a note, if one is due. The user may be asked a question first. */
void request_answer_noted(struct gateway *g, struct request *request, struct str line, bool failed,
                          struct str output);

/* questions.c: our questions to the user, and keeping a server's apart from them. */

#define QUESTION_PATIENCE (45 * SECONDS) /* clients give up on a call after a minute */

bool questions_are_possible(const struct json *capabilities);

/* A question for a yes or a no. It is the result of the call with the id `call`, or with none a
 * request of ours. */
struct str question_line(struct arena *arena, const char *token, struct str call, const char *text);
bool question_is_yes(const struct json *answer);

/* If there is a question to ask, takes over the answering of `request` with `line`. */
bool question_ask(struct gateway *g, struct request *request, struct str line,
                  const struct note *note);

/* Whether the client's message is about a question of ours. If so, it has been dealt with. */
bool question_take_answer(struct gateway *g, struct arena *arena, const struct message *m);
void questions_cancel_call(struct gateway *g, const struct json *id);

/* Gives the results that have waited long enough at `now`. Returns when to be called again. */
int64_t questions_expire(struct gateway *g, int64_t now);

/* If a server's `request` is a question for the user, adds the splice that says whose it is. */
MUST_USE int question_mark_servers(const struct gateway *g, struct arena *arena,
                                   const struct json *request, splice_list *splices,
                                   struct error *err);

/* confirm.c: calls that wait for a person. */

/* For a call that the gate has allowed and that needs a yes. Makes `decision` a refusal if there is
 * none to be had. Returns false if the user has been asked, and then `request` may be gone. */
bool confirm_call(struct gateway *g, struct arena *arena, struct request *request,
                  const struct call *call, struct decision *decision, const char **cause);

/* Whether the client's message is an answer to one of these questions. If so, it is dealt with. */
bool confirm_take_answer(struct gateway *g, const struct message *m);

/* The same for the params of a retry, from which the answer is then unlinked. */
bool confirm_take_retry(struct gateway *g, struct request *request, struct json *params);

/* For a call that the server has answered by asking for input. Its next part needs no new yes. */
void confirm_expect_input(struct gateway *g, const struct request *request);

/* Takes back the question about `request`, if one is open. The second does so for each that is late
 * at `now`, and returns when to be called again. */
void confirm_withdraw(struct gateway *g, struct request *request);
int64_t confirm_expire(struct gateway *g, int64_t now);

/* restart.c: starting the server again. */

/* Whether there is no server that a call may go to now. */
bool restart_is_pending(const struct gateway *g);

/* Whether a request with `method` may go now. Pings and tasks may still go to an outdated server.
 */
bool restart_lets_pass(const struct gateway *g, struct str method);

/* Whether a request sets something up, so that its line must be kept. */
bool restart_repeats(const struct request *request, struct str method);

/* Call it when the server has accepted any request. Keeps those that a new server must be sent. */
void restart_remember(struct gateway *g, const struct request *request);

/* Takes back the open handshakes and subscriptions, to send them to the next server. */
void restart_defer_open(struct gateway *g);

/* Starts the server if it is time to. Returns when to be called again, or NEVER. */
int64_t restart_advance(struct gateway *g);

bool restart_awaits(const struct gateway *g, const struct request_id *id);
void restart_read_handshake(struct gateway *g, struct str line);
