/* pending.h: what waits in the state for a person to look at it. Each kind has a quota. */
#pragma once

#include "model/catalog.h"
#include "state/places.h"

/* Keeps the latest unapproved definition that a gateway saw under one label. `entry` is as
 * item_write() makes it, and is not parsed here. */
MUST_USE int seen_keep(const struct subject *subject, struct str label, struct str entry,
                       struct error *err);

MUST_USE int seen_read(struct arena *arena, const struct subject *subject, struct catalog *out,
                       struct error *err);

/* Forgets what is kept under the item's name, if it is still that very form. */
void seen_forget(const struct subject *subject, enum item_kind kind, struct str name,
                 const struct digest *digest);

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
