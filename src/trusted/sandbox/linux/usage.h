/* usage.h: what a tree of processes holds. Resource limits count one process, or do not bind root.
 */
#pragma once

#include <sys/types.h>

#include "base/base.h"

struct usage {
    size_t processes;
    size_t memory; /* resident bytes that are no file's */
};

/* Of all that descend from `ancestor`. */
struct usage usage_below(pid_t ancestor);

/* 0 if it has gone. */
pid_t usage_parent_of(pid_t pid);
