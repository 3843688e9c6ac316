/* diff.h: where two JSON values differ. The order of members never matters. */
#pragma once

#include "base/json/json.h"

struct json_difference {
    const char *field; /* as inputSchema.properties.path.enum[2]; escaped; "" for the root */
    const struct json *before, *after; /* NULL on the side that lacks it */
};

typedef VEC(struct json_difference) json_differences;

/* Either value may be NULL. An object that one side lacks is listed leaf by leaf, so that every
 * string in it gets a field of its own. An array with no container in it is one leaf. */
json_differences json_diff(struct arena *arena, const struct json *before,
                           const struct json *after);

bool json_equal(const struct json *a, const struct json *b);
