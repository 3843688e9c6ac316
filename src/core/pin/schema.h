/* schema.h: the little of JSON Schema that says which arguments exist. */
#pragma once

#include "base/json/json.h"

/* What a "$ref" points at inside `root`: by pointer, by $anchor or by $id. NULL for one that points
 * elsewhere or nowhere; nothing is ever fetched. */
const struct json *schema_resolve(const struct json *root, const struct json *reference);

/* The schema for members that `schema` does not name, if it explicitly allows any. */
const struct json *schema_extra_members(const struct json *schema);
