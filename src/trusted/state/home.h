/* home.h: a subject's private home, which may hold the only copy of its data. */
#pragma once

#include "trusted/state/places.h"

#define HOME_KEPT_DAYS 30

const char *home_path(struct arena *arena, const struct subject *subject);

/* Moves a home that holds more than caches to where no later pin will see it, and sets `kept` to
 * that place or NULL. Deletes those that were set aside HOME_KEPT_DAYS ago. */
MUST_USE int home_set_aside(struct arena *arena, const struct subject *subject, const char **kept,
                            struct error *err);
