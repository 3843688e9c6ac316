/* reaper.h: a child whose whole tree of processes dies with us, even if we get SIGKILL.
 *
 * The reaper stands between us and the child, in a session of its own. It adopts whatever the tree
 * orphans, and kills it all when the child ends or when our end of the lifeline closes. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct reaper {
    pid_t pid;
    int lifeline; /* readable once the tree is gone */
    bool ended;
    int status; /* the child's, as from waitpid(), once it has `ended` */
};

#define REAPER_NONE                                                                                \
    {                                                                                              \
        .lifeline = -1                                                                             \
    }

/* Runs in the child, with `stdio` in place and every other descriptor marked close-on-exec.
 * It returns only if it fails. */
typedef int reaper_exec(const void *context, struct error *err);

/* Returns once the child has got through exec, or with the error that stopped it. */
MUST_USE int reaper_start(struct reaper *reaper, const int stdio[3], reaper_exec *exec,
                          const void *context, struct error *err);

/* Waits up to `timeout` milliseconds, or with -1 for ever. Returns whether the tree is gone. */
bool reaper_wait(struct reaper *reaper, int timeout);

/* Sends the child's process group SIGTERM. */
void reaper_terminate(struct reaper *reaper);

/* Kills what is left, and waits until it is gone. Safe to call twice. */
void reaper_kill(struct reaper *reaper);
