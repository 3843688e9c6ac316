/* stops.h: the record that the guard has stopped a subject for a write that got through. While it
 * is there, the subject is not started. */
#pragma once

#include "trusted/state/places.h"

/* Adds to the paths of any earlier stop. On a full disk only the fact is kept. */
MUST_USE int stop_keep(const struct subject *subject, const struct strv *paths, struct error *err);

/* Whether there is a record. One that cannot be read counts, with no paths. The subject chose the
 * paths, so they are for a person, and escaped. */
bool stop_read(struct arena *arena, const struct subject *subject, struct strv *paths);

MUST_USE int stop_forget(const struct subject *subject, struct error *err);
