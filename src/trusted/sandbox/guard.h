/* guard.h: what a writable grant must not give away.
 *
 * Some names in a project are run later, outside: git's hooks, clients' settings and skills. Such
 * files are mounted read-only. A mount cannot guard a name that is absent, or a file that an editor
 * replaces, so we also watch the folders. */
#pragma once

#include "trusted/sandbox/sandbox.h"

struct watched {
    int id;
    char *path;
    size_t depth; /* 0 for a grant */
    bool whole;   /* a guarded folder that appeared later, so that all in it counts */
};

struct guard {
    struct arena arena;
    int watcher;
    VEC(struct watched) folders;
    struct strv names;    /* that are guarded wherever they are */
    struct strv also;     /* paths that are guarded whatever their names */
    struct strv covered;  /* guarded paths that a mount holds */
    struct strv exempt;   /* paths that were granted by name */
    struct strv visible;  /* granted folders, if a socket that appears in one would be reachable */
    struct strv sockets;  /* sockets that are hidden, or were granted */
    struct hash activity; /* of the sandbox's tasks, when all was last known to be well */
    const char *suspect;  /* a guarded path that has been written, by someone */
};

#define GUARD_NONE                                                                                 \
    {                                                                                              \
        .watcher = -1                                                                              \
    }

/* Adds covers to the plan for the guarded names in its writable grants, and for each path of `also`
 * that lies in such a grant. Hides the sockets in its grants. Starts watching. */
MUST_USE int guard_start(struct guard *guard, struct sandbox_plan *plan, const struct strv *also,
                         struct error *err);

/* Call it a few times a second. Returns a path that the subject may have written or could now
 * reach, or NULL. The kernel does not say who wrote, so a write is put down to someone else only if
 * no task in the sandbox has run since the last call. */
const char *guard_check(struct guard *guard, const struct sandbox *sandbox);

void guard_free(struct guard *guard);
