/* tool.h: running the user's git and ssh-keygen, with everything passed in memory. */
#pragma once

#include "base/error.h"
#include "base/str.h"

#define TOOL_FILES 2
#define TOOL_FILE_0 "/proc/self/fd/3"
#define TOOL_FILE_1 "/proc/self/fd/4"

struct tool_call {
    const char *const *argv; /* the system's program of that name is preferred to one on PATH */
    struct str input;
    struct str files[TOOL_FILES]; /* what it finds at TOOL_FILE_0 and TOOL_FILE_1 */
    bool talks;                   /* its stderr is ours, since it may have to ask for a touch */
};

/* Returns 0 if it succeeded, and 1 if it failed, with the first line of its stderr in `err`.
 * Returns -1 if it could not be run to its end. */
MUST_USE int tool_run(struct arena *arena, const struct tool_call *call, struct str *output,
                      struct error *err);

/* The same for git, in `folder`. */
MUST_USE int tool_git(struct arena *arena, const char *folder, const char *const *arguments,
                      struct str *output, struct error *err);
