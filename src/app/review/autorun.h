/* autorun.h: all that a pinned subject has a client run outside the sandbox, also if its pin is so
 * old that it names only the first such thing in each file. */
#pragma once

#include "core/pin/autorun.h"
#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* For an old pin this scans the stored copy. With none, or no `places`, it gives what the pin has.
 */
autorun_list autorun_of(struct arena *arena, const struct places *places, const struct pin *pin);

/* What `new` has and `old` has not. */
autorun_list autorun_widenings(struct arena *arena, const struct places *places,
                               const struct pin *old, const struct pin *new);
