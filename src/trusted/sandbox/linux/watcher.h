/* watcher.h: the watcher of watch.h, as a thread of process 1 that seccomp notifies of the
 * subject's calls. See seccomp_unotify(2). */
#pragma once

#include <stdatomic.h>

#include "trusted/sandbox/watch.h"

/* What the monitor holds: a socket of packets, each a sighting, and a file that holds a
 * write_counter. */
enum { WATCHER_SIGHTINGS, WATCHER_COUNTER, WATCHER_DESCRIPTORS };

typedef _Atomic uint64_t write_counter; /* see sandbox_write_calls() */

/* For the subject's process. Returns the descriptor for watcher_start(), or -1 if this machine has
 * no watcher. From then on a trapped call waits for the watcher, and fails if there is none.
 *
 * A filter's own error would hide a call from the watcher. So unless `may_fork`, a fork is trapped
 * too, and the watcher fails the fork by its number alone. */
int watcher_trap_calls(bool may_fork);

/* For process 1. Sets `for_monitor` to descriptors that the caller closes. Returns a descriptor
 * that must stay open, as `listener` must; or -1 with errno set. */
MUST_USE int watcher_start(const struct watch_plan *plan, int listener,
                           int for_monitor[WATCHER_DESCRIPTORS]);
