/* results.h: what the server answers is checked, then recorded, and only then passed on. */
#pragma once

#include "confined/gateway/session.h"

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
