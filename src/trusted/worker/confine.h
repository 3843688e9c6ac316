/* sandbox/ owns all that is particular to Linux: confining a child, and ourselves.
 *
 * confine.h: the processes that read a peer's bytes give up everything else first. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Forks a child that dies with this process. Returns its id, 0 in the child, or -1. */
MUST_USE pid_t confine_fork(struct error *err);

/* Closes every descriptor but stderr and `keep`, in which -1 is skipped. */
void confine_close_others(const int *keep, size_t count);

/* Denies every system call but those that `allow` adds to the libseccomp filter. */
MUST_USE int confine_calls(int (*allow)(void *filter), struct error *err);

/* From here on the process can read and write `keep` and stderr, and manage its memory. It can
 * open, start, signal and connect to nothing, and its environment is wiped. */
MUST_USE int confine_to_descriptors(const int *keep, size_t count, struct error *err);

/* The same, but it can also accept connections on one of `keep`, and be handed descriptors. */
MUST_USE int confine_to_listening(const int *keep, size_t count, struct error *err);

/* Ends such a process as a failure, and says why on stderr. */
_Noreturn void confine_give_up(const struct error *err);
