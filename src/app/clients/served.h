/* served.h: the variables that a pinned server gets from the entry that serves it. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* Most servers list their tools without trying their key. */
#define STAND_IN "pinlatch-review-placeholder"

/* A token is often only in a client's config, and a review still has to start the server. Has
 * `subject` take each variable that the pin uses and the environment lacks from a wrapped entry of
 * the pin's own scope. What only the client knows is STAND_IN, but never for a remote server. */
void served_lend_variables(struct arena *arena, struct subject *subject, const struct pin *pin);
