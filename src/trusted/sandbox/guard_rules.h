/* guard_rules.h: which paths a writable grant does not give away. This looks only at text, so the
 * sandbox's process 1 can ask too. Every path is absolute and tidy. */
#pragma once

#include "core/message/msg.h"

struct guard_rules {
    struct strv names; /* of files and folders */
    struct strv paths; /* guarded whatever their names */

    /* The writable grants, by how far the names count in them. */
    struct strv near;        /* down to three folders below the grant, but not among packages */
    struct strv checkouts;   /* at any depth; among packages, only those that make a repository */
    struct strv git_folders; /* nowhere */
};

extern const struct shape guard_rules_shape;

/* Guarded all over a checkout. With the index writable, a repository anywhere in it can be made a
 * submodule, whose config `git status` obeys. A folder with a HEAD may pass for a bare repository.
 */
#define GUARD_REPOSITORY_NAMES WORDS(".git", "HEAD")

/* The innermost writable grant that is `path` or holds it; or NULL. */
const char *guard_grant_of(const struct guard_rules *rules, const char *path);

/* The guarded file or folder that `path` is or lies in, as a start of `path`; or empty if the guard
 * has nothing against a write there. The innermost grant decides, so what was granted by name is
 * not guarded. Links are not followed. */
struct str guard_forbids(const struct guard_rules *rules, const char *path);

/* Whether something in the folder `path`, or further down, could be forbidden. */
bool guard_looks_into(const struct guard_rules *rules, const char *path);

/* Whether a link at `path` would be as bad as a guarded name. On the way to one of `paths` or to a
 * grant, it would lead that anywhere. In a git folder, the user's own git would write through it.
 */
bool guard_forbids_link(const struct guard_rules *rules, const char *path);
