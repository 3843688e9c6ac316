/* lost_output.h: output that a script wrote to its private /tmp or home, where nobody will look. */
#pragma once

#include "trusted/launch/process.h"

struct lost_output {
    const char *path; /* of a file or a folder, as the script knew it */
    const char *kept; /* where it really is, or NULL if it went with the sandbox */
};

typedef VEC(struct lost_output) lost_output_list;

/* For a process that has ended. Caches and scratch files are no loss, so this finds only what it
 * wrote and left there, is not hidden, and is either one of `paths` or named in `said`. */
lost_output_list lost_output_find(struct arena *arena, const struct process *process,
                                  const struct strv *paths, struct str said);
