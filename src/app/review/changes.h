/* changes.h: how one pin differs from another, down to the lines of the code in the store. */
#pragma once

#include "core/pin/compare.h"
#include "trusted/state/places.h"

/* All changes from `old`, which may be NULL, to `new`. */
change_list pin_changes(struct arena *arena, const struct places *places, const struct pin *old,
                        const struct pin *new);

/* Only those of the code. A file's `before` and `after` are its text, if it is text. */
change_list code_changes(struct arena *arena, const struct places *places, const struct pin *old,
                         const struct pin *new);

/* "tool read", and "tool read: new argument limit". Neither is escaped. */
const char *change_title(struct arena *arena, const struct change *change);
const char *change_summary(struct arena *arena, const struct change *change);
