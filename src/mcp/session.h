/* session.h: what the parts of the gateway share. */
#pragma once

#include "mcp/gateway.h"

/* from_client.c and from_server.c: one direction each. */
void client_line(struct gateway *g, struct str line);
void server_line(struct gateway *g, struct str line);

/* from_bridge.c: returns false if `line` is the server's own. */
bool bridge_line(struct gateway *g, struct str line);

/* recheck.c: requests that are held for a listing. */
void recheck_hold(struct gateway *g, struct request *request);
void recheck_take(struct gateway *g, struct str line);
void recheck_fail(struct gateway *g, const char *cause);
void recheck_forget(struct gateway *g);
int64_t recheck_advance(struct gateway *g);

/* calls.c: deciding on a held call. It goes on waiting if a new pin needs more listed, or if it
 * would be refused and `only_allow` is set. */
void call_decide(struct gateway *g, struct request *request, const struct offer *offer,
                 const char *cause, bool only_allow);
void call_refuse(struct gateway *g, struct request *request, enum verdict verdict);
void call_report(struct gateway *g, struct request *request, enum outcome outcome,
                 struct str bytes);

/* gateway.c: sends `line` to the server as `request`. */
void session_forward(struct gateway *g, struct request *request, struct str line);

/* Answers `request` with `line`, or with an error or a refusal, and forgets it. */
void session_answer(struct gateway *g, struct request *request, struct str line);
void session_fail(struct gateway *g, struct request *request, const char *cause);
void session_refuse(struct gateway *g, struct request *request, const struct decision *decision,
                    const char *cause);

/* Asks the monitor, and takes on any newer pin that comes with the reply. Returns the invocation
 * that was recorded, or 0. `cause` may be NULL; it gets the reason why nothing was. */
int64_t session_ask(struct gateway *g, struct packet *request, struct error *cause);
void session_tell(struct gateway *g, const struct packet *packet);

/* Keeps the result of a handshake, and takes `arena`, where that lives. */
void session_set_opening(struct gateway *g, struct arena *arena, const struct opening *live,
                         struct str revision);

/* Has the monitor keep those of `items` that are not approved. */
void session_keep_unapproved(struct gateway *g, const struct catalog *items, bool called);

/* reject.c: records a message that goes no further. */
void session_drop(struct gateway *g, enum sender sender, const char *why, struct str sample);

/* The same for one that cannot be read, and tells whoever waits on it. `root` may be NULL. */
void session_reject(struct gateway *g, enum sender sender, struct str line, const struct json *root,
                    const char *why);
