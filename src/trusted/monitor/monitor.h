/* monitor/ owns the privileged side of a session: it starts a subject and the workers that talk to
 * the subject, answers the workers' requests, and records what happens.
 *
 * monitor.h: the loop that serves one worker and watches one subject. */
#pragma once

#include <signal.h>

#include "trusted/launch/process.h"
#include "trusted/worker/worker.h"

#define STOP_GRACE 500                 /* milliseconds, for process_stop() */
#define BUNDLE_PATIENCE (30 * SECONDS) /* half a bundle must not hold us for ever */

struct monitor {
    const struct limits *limits;
    struct process *process; /* the subject; PROCESS_NONE if there is none */
    bool has_client; /* the worker has our stdin and stdout, and we pass on the subject's stderr */
    struct responder responder;   /* a request with no row ends the session */
    void (*tick)(void *context);  /* about four times a second; may be NULL */
    void (*drain)(void *context); /* in place of process_drain_denials(); may be NULL */

    struct buf said; /* the end of what the subject wrote to stderr, if there is no client */
    struct worker worker;
    size_t stops; /* of the subject */
    bool interrupted, stderr_is_stuck;
};

/* Starts a worker, with bounds on its memory that follow from the limits. Serves the worker until
 * it ends or a signal tells us to, and then stops the subject. Fails if the worker did. */
MUST_USE int monitor_run(struct monitor *monitor, struct worker_plan plan, struct error *err);

/* Stops the subject, and passes on the last of its stderr. An answer may then start another. */
void monitor_stop_subject(struct monitor *monitor);

/* Blocks the signals that ask us to end, and returns the mask to put back. */
sigset_t monitor_hold_signals(void);

/* A descriptor that is readable while such a signal is pending. */
MUST_USE int monitor_catch_signals(struct error *err);

/* Writes to our stderr, unless nobody is reading it. */
void monitor_say(struct monitor *monitor, struct str text);

/* observe.c: starting a server afresh to see what it offers. */
/* Captures under several revisions and client capabilities, one start after another. The user has
 * confirmed the launch of `pin`, or this is a `preview`; see subject.h. Doubled and undigestible
 * items are in the catalog. The reason is ERR_LOGIN_REQUIRED if a remote server wants a login. */
MUST_USE int observe(struct arena *arena, const struct launch *launch, const struct pin *pin,
                     bool preview, struct observation *out, struct error *err);
