/* recheck.h: the requests that are held for a listing, and the decisions on the calls among them.
 * session.h describes their states. */
#pragma once

#include "confined/gateway/session.h"

/* Refuses a request for which no listing could make a difference, and returns whether it did. */
bool recheck_refuse_early(struct gateway *g, struct request *request);

/* Begins and expires rounds. Returns when to be called again, or NEVER. */
int64_t recheck_advance(struct gateway *g);

/* Decides now on the waiting calls that need no listing, under --recheck. */
void recheck_hasten(struct gateway *g);

/* For the response that the lister awaits, or for the failure of its request. */
void recheck_read_page(struct gateway *g, struct str line);
void recheck_fail(struct gateway *g, const char *cause);

/* Refuses the calls that are due, as no listing can be had. */
void recheck_refuse_due(struct gateway *g, const char *cause);

/* Forgets the rounds that --recheck would reuse. */
void recheck_forget(struct gateway *g);

/* Also drops the round under way, which may be of a session that has gone. */
void recheck_start_over(struct gateway *g);
