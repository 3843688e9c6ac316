/* skill.h: a pinned skill, checked, and then read or run from its stored copy in its sandbox. */
#pragma once

#include "trusted/launch/subject.h"

struct open_skill {
    const struct verified *code;
    const struct pin *pin; /* under --dev, with the code as it is now */
    struct placed root;
    struct digest pin_digest;
    struct tree files;
    const char *packages[RUNTIMES]; /* in the store, or NULL */
};

/* Honours the pin and hashes the folder, its copy and its packages. A refusal is recorded. */
MUST_USE int skill_open(struct arena *arena, const struct launch *launch, struct open_skill *out,
                        struct error *err);

/* The entry for a path within the skill, or through its folder; a link is followed. Else NULL. */
const struct tree_entry *skill_find(struct arena *arena, const struct open_skill *skill,
                                    const struct places *places, const char *path);

/* The files that look like something to run. */
struct strv skill_scripts(struct arena *arena, const struct open_skill *skill);

/* Records that a use of the skill is allowed. If that fails, the use must not happen. */
MUST_USE int skill_record_use(const struct launch *launch, const struct open_skill *skill,
                              const char *action, const char *path, const struct strv *arguments,
                              struct error *err);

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

/* Which grant would mend a run that failed, or whose output stayed in the sandbox. Egress tells us
 * what it denied. The kernel does not, so the rest is guessed from the arguments, and from what a
 * worker finds in the ends of stdout and stderr. If that worker fails there are fewer hints. A hint
 * is advice, and never grants anything. */
struct strv hints_for_run(struct arena *arena, const struct open_skill *skill,
                          const struct process *process, const struct reach *reach,
                          const struct strv *arguments, struct str output, struct str errors);
