/* hide.h: keeping the files that --hide names from a subject, inside its grants. */
#pragma once

#include "trusted/launch/process.h"

/* Where the sandbox's git finds the hidden files that it is to ignore. */
#define HIDDEN_FROM_GIT SANDBOX_OWN "/gitignore"

/* Call it once the plan has its grants and its code, and before the guard starts. Covers each file
 * that matches now with one that cannot be opened. */
MUST_USE int hide_files(struct process *process, struct sandbox_plan *plan,
                        const struct strv *patterns, struct error *err);

/* A cover ends when its file is replaced outside, as editors do when they save. Returns whether
 * that may have happened, so that the subject must be started again. */
bool hide_has_lapsed(const struct process *process);
