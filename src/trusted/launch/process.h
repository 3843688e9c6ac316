/* launch/ owns the monitor: it starts a subject or an installer and our confined processes, and
 * serves them. `doctor` is here too, since it tries the same starts.
 *
 * process.h: a program in its sandbox, with its egress and its guard. */
#pragma once

#include <time.h>

#include "core/pin/limits.h"
#include "core/secret/secret.h"
#include "trusted/evidence/evidence.h"
#include "trusted/monitor/egress.h"
#include "trusted/monitor/token_channel.h"
#include "trusted/sandbox/guard.h"
#include "trusted/sandbox/sandbox.h"
#include "trusted/state/accept.h"
#include "trusted/state/store.h"

/* What every start for one subject shares. */
struct launch {
    const struct subject *subject;
    struct limits limits;
    struct evidence *log;
    /* Says what is taking time, or with NULL that it is done. May itself be NULL. */
    void (*progress)(const char *text);
};

/* Code whose mount lies inside a grant. If someone outside replaces it, the mount goes with the old
 * one, and the grant shows the new. */
struct anchor {
    const char *path;
    dev_t device;
    ino_t inode;
};

struct process {
    const struct launch *launch;
    struct arena arena;
    enum sandbox_mode mode;
    struct sandbox sandbox;
    struct egress egress;
    struct guard guard;
    struct token_channel tokens;     /* if it is a remote server's bridge */
    struct workplace scratch;        /* its /tmp, where there is no mount to be that */
    int input, output, errors;       /* our ends of its standard streams */
    secret_list secrets;             /* those that it was given */
    struct strv granted[2];          /* the paths that it can read, and those that it can write */
    bool may_have_cwd;               /* a grant of the caller's folder counts, from where we are */
    const char *home, *private_home; /* as in its plan */
    struct timespec began;           /* by the clock that files get their times from */
    VEC(struct anchor) anchors;
    struct str roots; /* see gateway_setup */

    bool is_installer;     /* so that what it is denied is not offered as a grant */
    size_t denials;        /* how many times its egress has said no */
    struct strv denied;    /* the distinct HOST:PORT that a grant would mend */
    struct strv recorded;  /* egress events that the log has already */
    const char *violation; /* why we stopped it, in our own words; or NULL */
};

#define PROCESS_NONE                                                                               \
    {                                                                                              \
        .sandbox = SANDBOX_CLOSED, .egress = EGRESS_NONE, .guard = GUARD_NONE,                     \
        .tokens = TOKEN_CHANNEL_CLOSED, .scratch = WORKPLACE_NONE, .input = -1, .output = -1,      \
        .errors = -1                                                                               \
    }
#define AUTO_PROCESS __attribute__((cleanup(process_free)))

struct start {
    /* Fills in a plan whose mode is set. It is called again if that mode cannot be had. */
    int (*plan)(struct process *process, const void *context, struct sandbox_plan *plan,
                struct error *err);
    const void *context;
    struct egress_setup egress;
    enum sandbox_mode strongest, weakest; /* the modes that may be tried, in their order */
};

/* `out` starts as PROCESS_NONE, and is the caller's to free whether or not this succeeds. */
MUST_USE int process_start(const struct launch *launch, const struct start *start,
                           struct process *out, struct error *err);

/* Sets our ends of its standard streams, and gives the caller the others. */
MUST_USE int process_make_pipes(struct process *process, int *input, int *output, int *errors,
                                struct error *err);

/* Call it when `token channel.channel` is readable. */
void process_serve_tokens(struct process *process);

/* Records what its egress has to report. Call it when `egress.events` is readable. */
void process_record_egress(struct process *process);

/* Notes what is at `path` now, and kills it once that has been replaced. */
void process_anchor(struct process *process, const char *path);
void process_check_anchors(struct process *process);

/* That, and kills it if it has written a guarded name. Call it a few times a second. */
void process_check_guard(struct process *process);

/* Closes its input, then asks it to end, then kills it, waiting `grace` ms after each. */
void process_stop(struct process *process, int grace);
void process_free(struct process *process);

/* As a shell would give it, for one that has ended. */
int process_status(const struct process *process);

/* "it exited with status 1". */
const char *process_ending(struct arena *arena, const struct process *process);
