/* guard.h: what a writable grant must not give away.
 *
 * Some names in a project are run or obeyed later, outside: see guard_rules.h. Those that exist at
 * the start are covered, that is, mounted read-only. A mount cannot guard a name that is absent, or
 * a file that an editor replaces, so we also watch the folders. A folder that cannot be watched is
 * a refusal to start or a reason to stop, and never a gap. */
#pragma once

#include "base/hashmap.h"
#include "trusted/sandbox/sandbox.h"

#define GUARD_NODES_MAX 131072
#define GUARD_SUSPECTS_MAX 32

struct guard_node;

struct guard_grant {
    const char *path;
    int fd; /* the folder that was granted, wherever it is now */
};

struct guard {
    struct arena arena;
    int watcher;
    struct guard_rules rules;
    struct hashmap notable; /* names that a file must have for the rules to say anything of it */
    VEC(struct guard_grant) grants;
    struct strv visible; /* granted folders, if a socket that appears in one would be reachable */
    struct strv sockets; /* sockets that are hidden, or were granted */

    /* What we know of the grants. */
    void *by_path, *by_watch; /* for tsearch() */
    VEC(struct guard_node *) exposed_files;
    size_t nodes, visits;
    struct sandbox_plan *plan; /* only during the start */
    bool has_new_paths, lost_changes;

    /* As they were when all was last known to be well. */
    struct timespec since;
    struct hash activity;
    uint64_t write_calls; /* all of which had ended by then */

    const char *new_socket;
    struct strv suspects; /* guarded paths that have been written, by someone */
    bool is_blind;        /* some folder is not watched, and `blindness` says why */
    struct error blindness;
};

#define GUARD_NONE                                                                                 \
    {                                                                                              \
        .watcher = -1                                                                              \
    }

/* Call it once the plan has all its mounts and its `cwd`. Completes the view's `guarded`, in which
 * the caller may have put paths, checkouts and git folders. Adds the covers, hides the sockets in
 * the grants, and starts watching. `guard` must not move afterwards. */
MUST_USE int guard_start(struct guard *guard, struct sandbox_plan *plan, struct error *err);

enum guard_verdict {
    GUARD_WELL,
    GUARD_SOCKET,   /* the subject could reach a socket that has appeared */
    GUARD_BLINDED,  /* someone else has changed the grants so that they cannot be watched */
    GUARD_BREACHED, /* the subject may have written a guarded name, or done that to the grants */
};

/* Call it a few times a second. The kernel does not say who wrote. A write is put down to someone
 * else only if, since all was last well, the subject has not run at all, or has made no system call
 * that can make a name or open a file for writing. Which path such a call names plays no part. */
enum guard_verdict guard_check(struct guard *guard, const struct sandbox *sandbox);

/* The path to blame for a verdict, or for a start that was refused; NULL if there is none. The
 * subject may have chosen it, so no error holds it. */
const char *guard_culprit(const struct guard *guard);

void guard_free(struct guard *guard);
