/* subject.h: starting a subject as its pin says. */
#pragma once

#include "trusted/launch/verify.h"

/* What a start gave its subject, for whoever tells the subject of that or explains a failure. It
 * lives as long as the process. */
struct reach {
    struct strv readable, writable;  /* granted paths; `readable` includes the others */
    bool may_have_cwd;               /* a grant of the caller's folder counts, from where we are */
    const char *home, *private_home; /* as in the sandbox's plan */
    struct timespec began;           /* by the clock that files get their times from */
    struct str roots;                /* the granted folders, as a JSON list of MCP's roots */
};

struct start_request {
    const struct verified *code;
    struct reach *reach; /* is filled in; may be NULL */

    /* For a skill. */
    struct strv argv;
    const char *const *packages; /* in the store, by enum runtime */
    const char *modules; /* a folder of its stored code for Python to import from, or NULL */
};

/* For a subject that runs on this machine. `out` is as for process_start(). */
MUST_USE int subject_start(const struct launch *launch, const struct start_request *request,
                           struct process *out, struct error *err);

/* Refuses a path that could never be granted. */
MUST_USE int subject_check_path(const struct places *places, const char *path, struct error *err);
