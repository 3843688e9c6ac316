/* recipes.h: the grants that `add` proposes. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* Adds what a well-known server needs in order to work in any sandbox, unless the pin sets it
 * already. With `reach`, also its hosts and credentials, and the paths that the command names. */
MUST_USE int recipes_propose(struct arena *arena, const struct subject *subject, bool reach,
                             struct pin *pin, struct error *err);
