/* parallel.h: the same work on each processor. */
#pragma once

#include "base/base.h"

/* How many threads there would be: one for each processor, up to `most`. */
size_t parallel_width(size_t most);

/* Runs `work` in that many, of which this is one. Every thread has ended on return. `work` must not
 * fork, as the child could inherit a lock that another thread holds. */
void parallel_run(size_t most, void *(*work)(void *context), void *context);
