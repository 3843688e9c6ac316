/* known.h: the secrets that this user's servers have been given, as marks. Each session has its own
 * variables, so a session learns of another server's secrets only through the state. */
#pragma once

#include <time.h>

#include "core/pin/pin.h"
#include "core/secret/marks.h"
#include "trusted/state/places.h"

/* Start one as all zero. */
struct known_secrets {
    struct arena arena;
    mark_list marks;
    struct timespec stamp;
    struct hash contents;
};

/* Replaces the marks that other sessions have of this subject's secrets. */
MUST_USE int known_publish(const struct subject *subject, const struct pin *pin,
                           const secret_list *secrets, struct error *err);

/* Brings `known` up to date, and returns whether it changed. As a rule it costs one call to stat.
 */
bool known_refresh(struct known_secrets *known, const struct places *places);
