/* arguments.h: finding the arguments that an approved definition does not declare, as
 * core/pin/schema.h reads it. */
#pragma once

#include "core/pin/catalog.h"

/* Sets `undeclared` to the first such member, or NULL. With `strip`, unlinks them all.
 * False, with nothing unlinked, if there is no answer: the arguments are no object, or the work is
 * beyond its bound. */
MUST_USE bool arguments_check(const struct item *approved, struct json *arguments, bool strip,
                              const struct json **undeclared);
