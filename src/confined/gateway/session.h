/* session.h: what the parts of the gateway share. */
#pragma once

#include "confined/gateway/gateway.h"

/* from_client.c and from_server.c: one direction each. */
void client_line(struct gateway *g, struct str line);
void server_line(struct gateway *g, struct str line);

/* from_bridge.c: returns false if `line` is the server's own. */
bool bridge_line(struct gateway *g, struct str line);

/* recheck.c: requests that are held for a listing. */
void recheck_take(struct gateway *g, struct str line);
void recheck_fail(struct gateway *g, const char *cause);
void recheck_forget(struct gateway *g);
int64_t recheck_advance(struct gateway *g);

/* Drops the listing under way, with all earlier ones: they may be of a session that has gone. */
void recheck_start_over(struct gateway *g);

/* Decides now on the waiting calls that need no listing, under --recheck. */
void recheck_hasten(struct gateway *g);

/* Refuses a request for which no listing could make a difference, and returns whether it did. */
bool recheck_refuse_early(struct gateway *g, struct request *request);

/* calls.c: what calls are decided on. */
struct call_basis {
    const struct offer *offer; /* NULL to refuse them with `imposed` */
    enum verdict imposed;
    const char *cause; /* why the listing failed */

    /* Not 0 for an old listing: the generation of the pin whose --recheck lets it serve. It is no
     * ground for a refusal. */
    int64_t reused_under;
};

/* Decides on the calls that are due, in their order. One that the basis do not suffice for goes
 * back to waiting. */
void calls_settle(struct gateway *g, const struct call_basis *basis);
void call_report(struct gateway *g, struct request *request, enum outcome outcome,
                 struct str bytes);

/* gateway.c: sends `line` to the server as `request`. */
void session_forward(struct gateway *g, struct request *request, struct str line);

/* Answers `request` with `line`, or with an error or a refusal, and forgets it. */
void session_answer(struct gateway *g, struct request *request, struct str line);
void session_fail(struct gateway *g, struct request *request, const char *cause);
void session_refuse(struct gateway *g, struct request *request, const struct decision *decision,
                    const char *cause);

/* Asks the monitor, and takes on any newer pin that comes with the replies. If it has ended there
 * is one reply, which says so in FIELD_DETAIL. */
struct packet *session_ask(struct gateway *g, struct arena *arena, struct packet *first);
void session_tell(struct gateway *g, const struct packet *packet);

/* Keeps the result of a handshake, and takes `arena`, where that lives. */
void session_set_handshake(struct gateway *g, struct arena *arena, const struct handshake *live,
                           struct str revision);

/* Has the monitor keep those of `items` that are not approved. */
void session_keep_unapproved(struct gateway *g, const struct catalog *items, bool called);

/* reject.c: records a message that goes no further. */
void session_drop(struct gateway *g, enum sender sender, const char *why, struct str sample);

/* The same for one that cannot be read, and tells whoever waits on it. `root` may be NULL. */
void session_reject(struct gateway *g, enum sender sender, struct str line, const struct json *root,
                    const char *why);
