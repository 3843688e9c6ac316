/* version.h: which release of its source a pin holds, and which of two releases is the later. */
#pragma once

#include "core/pin/pin.h"

/* The release that the pin has frozen, such as "1.2.3". NULL if its source has no releases, or it
 * has not been installed yet. A pin may be anyone's, so this is not escaped. */
const char *pin_version(struct arena *arena, const struct pin *pin);

/* Whether to move from the pin's release to `newest` would be an upgrade. It is not when the pin
 * holds a pre-release that is ahead of it. Releases that have no order only have to differ. */
bool pin_is_behind(const struct pin *pin, const char *newest);

/* Orders two versions of npm's or of PyPI's, as strcmp() does two strings. */
int version_compare(struct str a, struct str b);
