/* format.h: what every stored document is checked for. */
#pragma once

#include "base/json/json.h"

/* Every stored document has a "format". Refuses one that is not `known`. */
MUST_USE int format_check(const struct json *document, int known, struct error *err);

/* Refuses a member that is not `known`, which could be a restriction that its author counts on.
 * With `quote` the error names it. */
MUST_USE int format_check_members(const struct json *object, const char *what,
                                  const char *const *known, bool quote, struct error *err);
