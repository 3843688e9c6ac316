/* version.h: which release of its source a pin holds, and which of two releases is the later. */
#pragma once

#include "core/source/package.h"

/* The release that the pin has frozen, such as "1.2.3". NULL if its source has no releases, or it
 * has not been installed yet. A pin may be anyone's, so this is not escaped. */
const char *pin_version(struct arena *arena, const struct pin *pin);

/* Whether to move from the pin's release to `newest` would be an upgrade. It is not when the pin
 * holds a pre-release that is ahead of it. Releases that have no order only have to differ. */
bool pin_is_behind(const struct pin *pin, const char *newest);

/* Orders two versions of npm's or of PyPI's, as strcmp() does two strings. */
int version_compare(struct str a, struct str b);

/* A version of npm's or PyPI's in its normal spelling, as 1.0rc1 is of v1.0-RC.1. NULL if the text
 * is not exactly one version, as a range or a tag is not. */
const char *version_normalised(struct arena *arena, enum package_kind registry, struct str text);

/* Orders two normal versions by semantic versioning or by PEP 440. What follows a + has no order.
 */
int version_order(enum package_kind registry, const char *a, const char *b);
