/* keyring.h: variables whose values come from the user's password manager.
 *
 * The choice is kept in the state, for one subject. Were it in a pin, a clone could choose which of
 * the user's secrets is read. */
#pragma once

#include "base/json/json.h"
#include "trusted/state/places.h"

/* An object with a source, such as "pass:work/github", for each variable. NULL if there is none. */
MUST_USE int keyring_read(struct arena *arena, const struct subject *subject, struct json **out,
                          struct error *err);

/* Keeps `source` for the variable, once it has given a value. With NULL, forgets the source. */
MUST_USE int keyring_set(const struct subject *subject, const char *variable, const char *source,
                         struct error *err);

/* Fetches the subject's values, and has `machine` give those before any variable of the same name.
 * A source is asked once in a process, since it may prompt the user. */
MUST_USE int keyring_lend(struct arena *arena, const struct subject *subject,
                          struct machine *machine, struct error *err);
