/* parallel.h: the same work on each processor. */
#pragma once

#include "base/base.h"

/* Runs `work` in a thread for each processor, up to `most`, and at least in the caller's. Every
 * other thread has ended on return. `work` may start a worker, which is spawned. It must not fork,
 * as the child could inherit a lock that another thread holds. */
void parallel_run(size_t most, void *(*work)(void *context), void *context);
