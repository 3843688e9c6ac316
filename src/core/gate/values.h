/* values.h: holding a call's values to the pin's --arg rules. */
#pragma once

#include "base/json/json.h"

/* The first of `rules` that the arguments break, or NULL. A folder in a rule must be absolute by
 * now. An argument that is absent or null breaks none. */
const char *values_broken_rule(const struct strv *rules, struct str tool,
                               const struct json *arguments);
