/* logins.h: OAuth tokens. Each text is kept under the digest of its server's URL, so no other URL
 * is ever given it. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* Empty if there is none. */
MUST_USE int logins_read(struct arena *arena, const struct subject *subject, const char *url,
                         struct str *out, struct error *err);
MUST_USE int logins_write(const struct subject *subject, const char *url, struct str text,
                          struct error *err);

/* Returns a descriptor, whose closing unlocks. `err->code` is EWOULDBLOCK if another has it. */
MUST_USE int logins_try_lock(const struct subject *subject, struct error *err);

/* Removes all of the subject's. */
MUST_USE int logins_forget(const struct subject *subject, struct error *err);

/* A server that wants a login cannot be pinned before it. These keep its URL and headers between
 * the `add` that found that out and the `login`. */
void logins_note_wanted(const struct subject *subject, const struct pin *pin);
bool logins_read_wanted(struct arena *arena, const struct subject *subject, struct pin *out);
