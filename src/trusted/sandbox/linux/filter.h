/* filter.h: the system calls that a subject may not make. */
#pragma once

#include "base/error.h"

struct filter_rules {
    bool may_fork;
    bool in_namespaces; /* else the filter has to stand in for them */
    bool is_installer;  /* and then, this one may use the network and set modes */
};

/* Applies to this thread and all that it starts, for good. */
MUST_USE int filter_apply(const struct filter_rules *rules, struct error *err);
