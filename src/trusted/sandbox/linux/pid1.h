/* pid1.h: process 1 of a sandbox. It is pinlatch again, started by bubblewrap once the mounts are
 * made, since Landlock cannot be applied before them.
 *
 * On its control socket it hands over its network namespace, /proc and /tmp, and waits for a byte.
 * Then it starts the subject and sends a struct error, all zero if that worked. Each later byte
 * asks for SIGTERM, and the end of the socket ends the sandbox. */
#pragma once

#include "base/error.h"

#define PID1_PATH "/run/pinlatch/init"

enum { INIT_NETWORK, INIT_PROC, INIT_TMP, INIT_DESCRIPTORS };

/* `argv` is PID1_PATH and two descriptors: the packed policy and the control socket. Exits as the
 * subject does, with 128 plus the number for a signal. */
_Noreturn void pid1_main(char **argv);
