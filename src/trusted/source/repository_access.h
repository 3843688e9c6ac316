/* repository_access.h: what a sandboxed git needs of the user's settings to reach one repository.
 */
#pragma once

#include "trusted/launch/process.h"

struct git_access {
    struct arena *arena;
    const struct subject *subject;
    const char *git; /* the user's own */
    const char *url;
    struct installer installer; /* whose folder is git's home */
};

/* Rewrites `url` as the user's git would. Then lets the installer reach that host, or shows it that
 * folder, and gives it the user's certificate authorities or keys for it. */
MUST_USE int git_access_open(struct git_access *access, struct error *err);

/* For a repository that has asked for a password: passes on what git's credential helper has. */
MUST_USE int git_access_log_in(struct git_access *access, struct error *err);
