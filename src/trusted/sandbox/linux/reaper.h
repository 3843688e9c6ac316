/* reaper.h: a child whose whole tree of processes dies with us, even if we get SIGKILL.
 *
 * The keeper stands between us and the child, in a session of its own. It adopts whatever the tree
 * orphans, and kills it all when the child ends or when our end of the lifeline closes. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct keeper {
    pid_t pid;
    int lifeline; /* readable once the tree is gone */
    bool ended;
    int status; /* the child's, as from waitpid(), once it has `ended` */
};

#define KEEPER_NONE                                                                                \
    {                                                                                              \
        .lifeline = -1                                                                             \
    }

/* Runs in the child, with `stdio` in place and every other descriptor marked close-on-exec.
 * It returns only if it fails. */
typedef int keeper_exec(const void *context, struct error *err);

/* Returns once the child has got through exec, or with the error that stopped it. */
MUST_USE int keeper_start(struct keeper *keeper, const int stdio[3], keeper_exec *exec,
                          const void *context, struct error *err);

/* Waits up to `timeout` milliseconds, or with -1 for ever. Returns whether the tree is gone. */
bool keeper_wait(struct keeper *keeper, int timeout);

/* Sends the child's process group SIGTERM. */
void keeper_terminate(struct keeper *keeper);

/* Kills what is left, and waits until it is gone. Safe to call twice. */
void keeper_kill(struct keeper *keeper);
