/* sandbox/linux/ owns Linux's back ends: namespaces, and Landlock alone.
 *
 * namespaces.h: bubblewrap makes the namespaces and the mounts, and then starts pinlatch again as
 * process 1, since Landlock cannot be applied before the mounts are made.
 *
 * On its control socket, process 1 hands over its network namespace, /proc and its root, then its
 * table of System V segments or nothing, then the watcher's descriptors or none, and waits for a
 * byte. Then it starts the subject and sends an error message, whose text is empty if that worked.
 * Each later byte asks for SIGTERM, and the end of the socket ends the sandbox. */
#pragma once

#include "trusted/sandbox/backend.h"

#define PID1_PATH (SANDBOX_OWN "/init")

enum { PID1_NETWORK, PID1_PROC, PID1_ROOT, PID1_DESCRIPTORS }; /* the first that it hands over */

extern const struct sandbox_backend namespaces_backend;

/* Returns once bubblewrap is running. Process 1 gets `policy` and `control`. The machine's folders
 * that are left for covers_mount() are added to `later`, in the plan's arena. */
MUST_USE int bubblewrap_start(struct reaper *reaper, const struct sandbox_plan *plan,
                              struct str policy, int control, const int stdio[3],
                              struct strv *later, struct error *err);

/* The writable folders that bubblewrap_start() makes in memory. */
struct strv bubblewrap_memory_folders(const struct sandbox_plan *plan);

/* The administrator's bubblewrap, or else the distribution's, or else one on PATH; or NULL. */
const char *bubblewrap_find(struct arena *arena);

/* `argv` is PID1_PATH and two descriptors: the policy and the control socket. Exits as the subject
 * does, with 128 plus the number for a signal. */
_Noreturn void pid1_main(char **argv);

/* sandbox_bind() for the namespace `network`, whose owner we must be or have made. */
MUST_USE int netns_bind(int network, struct sandbox_network *plan, struct error *err);
