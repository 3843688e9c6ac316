/* worker/ owns the one way to start a confined process and to talk to it.
 *
 * A worker is this binary, executed afresh, so it holds only what it is handed: a setup message,
 * some descriptors, and no environment. It confines itself before its role's code runs. It blocks
 * SIGINT, SIGTERM and SIGHUP, which are for its parent, and dies with the thread that started it.
 *
 * A call that fails has ended the worker, and leaves the cause in `state`. */
#pragma once

#include <sys/types.h>

#include "core/message/role.h"

struct worker_plan {
    const char *role;
    struct msg setup; /* all zero if the role takes none */
    const int *fds;   /* the worker gets copies */
    size_t fd_count;
    int errors; /* its stderr; 0 for ours */

    size_t memory;     /* bytes of address space, beyond what it has once it is prepared */
    int64_t processor; /* milliseconds, rounded up to seconds; 0 if it serves a whole session */
    size_t bundle_max; /* bytes that it may send at once */
};

enum worker_state {
    WORKER_NONE,     /* not started, stopped, or ended well */
    WORKER_STARTING, /* it has yet to say that it is confined */
    WORKER_RUNNING,
    WORKER_UNSTARTED, /* it could not be executed, prepared or confined, so it saw no input */
    WORKER_FAILED,    /* its role reported an error, or something failed on our side */
    WORKER_TIMED_OUT, /* by a deadline or by processor time */
    WORKER_EXHAUSTED, /* out of memory, or its answer was too large */
    WORKER_BROKEN,    /* it died, or broke the protocol */
};

/* All zero is no worker. */
struct worker {
    enum worker_state state;
    const char *role;
    pid_t pid;   /* 0 once it has ended */
    int channel; /* may be polled while there is a `pid` */
    size_t bundle_max;
};

#define AUTO_WORKER __attribute__((cleanup(worker_stop)))

/* Does not wait for the worker, which loads while the caller goes on. */
MUST_USE int worker_start(struct worker *worker, const struct worker_plan *plan, struct error *err);

/* Waits until the worker is confined. The calls that receive do so themselves, but whoever polls
 * the channel must call this first. */
MUST_USE int worker_ready(struct worker *worker, struct error *err);

/* A reply lives in `arena`. */
MUST_USE int worker_receive(struct worker *worker, struct arena *arena, struct msg reply,
                            int64_t deadline, struct error *err);
MUST_USE int worker_ask(struct worker *worker, struct arena *arena, struct msg request,
                        struct msg reply, int64_t deadline, struct error *err);

/* Answers one bundle of the worker's requests. Returns 1, or 0 if the worker has ended well. */
MUST_USE int worker_answer(struct worker *worker, struct responder *responder, int64_t deadline,
                           struct error *err);

/* For a worker that has ended or spoken unasked: ends it, and says why in `err`. Returns -1. */
int worker_lose(struct worker *worker, struct error *err);

/* Kills the worker, if there is one, and waits for it. */
void worker_stop(struct worker *worker);

/* For main(). The role that this process was started for, or NULL if it is no worker. */
const struct role *worker_role(const struct role *const *roles, char **argv);

/* Plays that role, under the `name` that the process was started with. */
_Noreturn void worker_main(const struct role *role, const char *name);
