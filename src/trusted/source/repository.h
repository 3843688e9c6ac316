/* repository.h: fetching one commit of a git repository.
 *
 * The user's own git does it, in an installer's sandbox and in a folder of its own. Whatever lets
 * the user in to the repository is gone with that folder before any of its code can run. Submodules
 * and large files that are kept elsewhere are not fetched. */
#pragma once

#include "core/source/repository.h"
#include "trusted/launch/process.h"

struct fetching {
    const struct launch *launch;
    struct repository repository;
    bool may_go_unconfined; /* as for an installer */
};

/* Leaves the repository at `into`, a name in a workplace that does not exist yet. The caller wants
 * only its `path`, which is then a folder that no link leads to or out of.
 *
 * If `revision` has a commit, that one is fetched wherever the ref has moved to, and is refused if
 * its files differ. Otherwise this fetches the ref, and sets `revision`. */
MUST_USE int repository_fetch(struct arena *arena, const struct fetching *how, const char *into,
                              struct revision *revision, struct error *err);

/* The commit that the ref names now. `held` is the one that it named before. */
MUST_USE int repository_newest(struct arena *arena, const struct fetching *how, const char *held,
                               const char **commit, struct error *err);
