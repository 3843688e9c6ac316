/* subject_data.h: what a subject owns in the state: its private home, which may hold the only copy
 * of its data, and its OAuth tokens. */
#pragma once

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
