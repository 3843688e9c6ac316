/* confine.h: a process that reads a stranger's bytes gives up everything else first. */
#pragma once

#include "core/message/role.h"

/* From here on the process can use `keep` and stderr, manage its memory, and do what `confinement`
 * adds to that. Its other descriptors are closed, and its environment is wiped. Where the kernel
 * has no Landlock, a process with the network can read any file. */
MUST_USE int confine_self(enum confinement confinement, const int *keep, size_t count,
                          struct error *err);
