/* install_needs.h: what a pin counts on that this machine has yet to provide. */
#pragma once

#include "model/pin.h"
#include "state/places.h"

/* Each completes "It needs …". Not escaped. */
struct strv install_needs(struct arena *arena, const struct subject *subject,
                          const struct pin *pin);
