/* subject_data.h: what a subject owns in the state: its private home, which may hold the only copy
 * of its data, its OAuth tokens, and what awaits a review. */
#pragma once

#include "core/pin/catalog.h"
#include "core/pin/pin.h"
#include "trusted/state/places.h"

#define HOME_KEPT_DAYS 30

const char *home_path(struct arena *arena, const struct subject *subject);

/* Moves a home that holds more than caches to where no later pin will see it, and sets `kept` to
 * that place or NULL. Deletes the homes that were set aside HOME_KEPT_DAYS ago. */
MUST_USE int home_set_aside(struct arena *arena, const struct subject *subject, const char **kept,
                            struct error *err);

/* Tokens are kept under the digest of their server's URL, so no other URL is ever given them. `out`
 * is empty if there are none. */
MUST_USE int logins_read(struct arena *arena, const struct subject *subject, const char *url,
                         struct str *out, struct error *err);
MUST_USE int logins_write(const struct subject *subject, const char *url, struct str text,
                          struct error *err);

/* Returns a descriptor, whose closing unlocks. `err->code` is EWOULDBLOCK if the lock is held. */
MUST_USE int logins_try_lock(const struct subject *subject, struct error *err);

/* Removes all of the subject's tokens. */
MUST_USE int logins_forget(const struct subject *subject, struct error *err);

/* A server that wants a login cannot be pinned until the user has logged in. These two keep the
 * server's URL and headers from the failed `add` to the `login`. */
void logins_note_wanted(const struct subject *subject, const struct pin *pin);
bool logins_read_wanted(struct arena *arena, const struct subject *subject, struct pin *out);

/* What waits in the state for a person to look at it. Each kind has a quota. */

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
