/* monitor.h: the privileged side of one confined process, and of the subject that it talks to. */
#pragma once

#include <signal.h>

#include "trusted/launch/process.h"
#include "trusted/worker/channel.h"

struct monitor;

/* Returns -1 to end the session. */
typedef int monitor_handler(struct monitor *monitor, struct arena *arena,
                            const struct packet *request, struct packet *reply, struct error *err);

struct monitor_role {
    /* Runs in the confined process, whose exit status it returns. */
    int (*confined)(struct monitor *monitor);
    bool has_client; /* that process keeps our stdin and stdout, and the subject our stderr */

    monitor_handler *handlers[PACKET_TYPES]; /* a request with no row ends the session */
    void (*tick)(struct monitor *monitor);   /* about four times a second; may be NULL */
};

struct monitor {
    const struct monitor_role *role;
    void *context;
    const struct launch *launch;
    struct process *process;
    struct buf said; /* the end of what the subject wrote to stderr, if there is no client */

    /* Each process sees its own end. */
    int channel, wake_fd;
    uint64_t bundles; /* received so far */
    bool interrupted, stderr_is_stuck;
};

/* Serves the confined process until it ends, or a signal tells us to. Then stops the subject.
 * Fails if that process did. */
MUST_USE int monitor_run(struct monitor *monitor, struct error *err);

/* Blocks the signals that ask us to end, and returns the mask to put back. */
sigset_t monitor_hold_signals(void);

/* A descriptor that is readable while one of those is pending. */
MUST_USE int monitor_catch_signals(struct error *err);

/* Makes the confined process ask for the pin. */
void monitor_wake(const struct monitor *monitor);

/* Writes to our stderr, unless nobody is reading it. */
void monitor_say(struct monitor *monitor, struct str text);
