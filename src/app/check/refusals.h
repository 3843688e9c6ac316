/* refusals.h: the latest refusals in the log, without any call's arguments. */
#pragma once

#include "app/check/inventory.h"

/* Its strings are not escaped. */
struct refusal {
    const char *time, *subject;
    const char *what; /* the tool, the host, or the kind of thing */
    const char *why;
    size_t count; /* of like refusals, of which this is the latest */
};

struct refusals {
    VEC(struct refusal) latest; /* newest first */
    bool damaged;               /* some of the log could not be read */
};

/* The refusals of the inventory's subjects, and of the hook in this project. */
struct refusals refusals_recent(struct arena *arena, const struct inventory *inventory);
