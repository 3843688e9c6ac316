/* command.h: giving a pinned server another command, as `approve NAME -- COMMAND…` does. */
#pragma once

#include "app/review/review.h"

/* Applies the request's amendments to a pin that exists, and its command if it has one.
 *
 * What `add` would have proposed for the old command and not for the new one is taken away, and
 * the reverse is added. All that the user has chosen since stays as it is. The frozen packages stay
 * too, unless the command asks for others. */
MUST_USE int amend_pin(struct arena *arena, const struct review_request *request,
                       const struct subject *subject, struct pin *pin, struct error *err);
