/* recipes.h: what is proposed for a server when nobody has said what it needs.
 *
 * A package's recipe is the first that these have: recipes.json beside the user's policy, the
 * `recipes` of the user's policy and of the system's, and the recipes.json in this folder. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* Adds the fixed variables and the arguments that a well-known server needs in order to work in a
 * sandbox, unless the pin sets them already. With `reach`, also the recipe's other grants, and the
 * paths that the command names. */
MUST_USE int recipes_propose(struct arena *arena, const struct subject *subject, bool reach,
                             struct pin *pin, struct error *err);

/* Adds the rules of the recipe's `read_only`, and fails if there are none. */
MUST_USE int recipes_add_read_only(struct arena *arena, const struct subject *subject,
                                   struct pin *pin, struct error *err);

/* Whether there are such rules, for a pin that has a secret and no rule. */
bool recipes_offer_read_only(const struct subject *subject, const struct pin *pin);

/* Copies into the private home the data that the server has kept in its own package, where the
 * frozen copy will not find it. Replaces nothing. Adds each file that it read to `copied`. */
MUST_USE int recipes_carry_data(struct arena *arena, const struct subject *subject,
                                const struct pin *pin, struct strv *copied, struct error *err);
