/* pending.h: what waits in the state for a person to look at it. Each kind has a quota. */
#pragma once

#include "core/pin/catalog.h"
#include "trusted/state/places.h"

/* Keeps an unapproved definition that a gateway saw. `entry` is as item_write() makes it, and is
 * not parsed here. Definitions that were `called` have a quota of their own, so that no flood of
 * other definitions can push them out. */
MUST_USE int seen_keep(const struct subject *subject, const struct item *item, bool called,
                       struct str entry, struct error *err);

/* Whether seen_keep() has anything left to do. */
bool seen_is_kept(const struct subject *subject, const struct item *item, bool called);

MUST_USE int seen_read(struct arena *arena, const struct subject *subject, struct catalog *out,
                       struct error *err);

void seen_forget(const struct subject *subject, const struct item *item);

/* Hosts that a subject tried and was denied, as HOST:PORT, so that a review can offer them. */
void denied_keep(const struct subject *subject, const char *host);
struct strv denied_read(struct arena *arena, const struct subject *subject);
void denied_forget(const struct subject *subject, const char *host);

#define REVIEW_ID_LEN 12

struct review_id {
    char text[REVIEW_ID_LEN + 1];
};

struct review_id review_id_of(const struct json *proposal);

/* Never replaces another proposal with the same id, which a server could work to bring about. */
MUST_USE int proposal_keep(const struct subject *subject, const struct json *proposal,
                           struct error *err);

/* Refuses an id under which nothing is kept. */
MUST_USE int proposal_read(struct arena *arena, const struct subject *subject, const char *id,
                           struct json **out, struct error *err);
