/* parallel.h: the same work on each processor. */
#pragma once

#include "base/base.h"

/* Runs `work` here, and in more threads up to `most` in all, as processors allow. Every thread has
 * ended on return. */
void parallel_run(size_t most, void *(*work)(void *context), void *context);
