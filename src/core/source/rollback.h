/* rollback.h: the packages for which one pin has an older release than another has. */
#pragma once

#include "core/source/package.h"

struct rollback {
    struct package package; /* as the later pin has it */
    const char *from;       /* the version that it takes the place of; not escaped */
    /* It is a dependency, and a package that the pin asks for moves forward. Its authors may then
     * have chosen the older release. */
    bool is_of_upgrade;
};

typedef VEC(struct rollback) rollback_list;

/* Only npm's and PyPI's versions have an order. Where a package is installed in several versions,
 * the highest that came is compared with the highest that went. */
rollback_list pin_rollbacks(struct arena *arena, const struct pin *old, const struct pin *new);
