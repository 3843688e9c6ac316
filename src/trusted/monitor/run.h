/* run.h: one run of a skill's script, from the stored copy, in its sandbox. */
#pragma once

#include "trusted/monitor/skill.h"

struct run {
    const char *entry; /* or NULL for the default */
    struct strv arguments;
    size_t timeout; /* milliseconds */

    /* The script gets pipes, never our own streams. We copy between the two, unless the run is
     * `captured`: then the script reads `input`, and writes to `output`, up to a limit. */
    bool captured;
    struct str input;
    struct buf output[2];
    int abort; /* the run ends when this is readable; or -1 */

    int status;        /* as a shell would give it */
    struct strv hints; /* grants that might mend a failure, or lost output; not escaped */
    bool denied_host;
};

/* Fails if the script did not run to its own end. A signal that asks us to end stops it, and is
 * left pending for the caller, who should have blocked it. */
MUST_USE int skill_run(struct arena *arena, const struct launch *launch,
                       const struct open_skill *skill, struct run *run, struct error *err);
