/* watch.h: what a sandbox's watcher is told, and what it reports.
 *
 * The sandbox enforces, and the watcher only looks. It sees the path or address of a call before
 * the kernel acts on the call. The subject can change or hide what the watcher reads, so no
 * protection rests on it. As a courtesy it fails two kinds of write that would otherwise succeed:
 * to a guarded name, and to a private folder that passes for the user's.
 *
 * The watcher knows only the inside. Whether a path exists outside is for the monitor to find out,
 * and the subject never gets the answer. */
#pragma once

#include "base/os/os.h"
#include "core/message/msg.h"
#include "trusted/sandbox/view.h"

/* Set in our environment, it turns the watcher off. */
#define NO_WATCHER_VARIABLE "PINLATCH_NO_WATCHER"

#define SIGHTING_MAX (8 * KIB) /* encoded */

struct watch_plan {
    bool is_wanted;
    const char *home;
    const char *stand_in; /* where it starts, if that stands for a folder that it lacks; or NULL */
    const char *project;  /* the user's checkout, or NULL */
    struct strv users;    /* other paths that are the user's, where no private write may land */

    struct strv writable, readable, fixed; /* the view, by zone */
    struct strv hidden;                    /* files that cannot be opened */
    struct guard_rules guarded;
};

enum watch_zone {
    ZONE_ABSENT,  /* nothing is shown there, but for the ways to other zones */
    ZONE_PRIVATE, /* its own home or /tmp */
    ZONE_WRITABLE,
    ZONE_READABLE,
    ZONE_FIXED,  /* its code, its interpreter and what is covered or hidden: no grant changes it */
    ZONE_SYSTEM, /* the machine's folders, which every program probes */
};

/* Fills in the view's part of a plan. */
void watch_plan_view(struct arena *arena, struct watch_plan *plan, const struct view *view);

/* A file that is granted in the home is mounted on an empty file in the private home, which
 * outlasts the grant and would then pass for the user's. Call this once the mounts are made. It
 * makes those files unreadable, and a later watcher knows them by that and removes them. */
void watch_mark_mount_points(const struct view *view, const char *home, const char *private_home);

enum watch_zone watch_zone_of(const struct watch_plan *plan, const char *path);

enum sight {
    SIGHT_LOOKUP,  /* of a path that is absent inside */
    SIGHT_READ,    /* the same, to open or execute it */
    SIGHT_SOCKET,  /* the same, to connect to it */
    SIGHT_LIST,    /* of a folder that is absent, or is not the real one */
    SIGHT_WRITE,   /* which fails */
    SIGHT_MKDIR,   /* which fails */
    SIGHT_REMOVE,  /* which fails */
    SIGHT_GUARDED, /* a write that fails; the path is the guarded name's */
    SIGHT_REPLACE, /* a rename or removal that fails, as the file is a mount of its own */
    SIGHT_LEFT,    /* a write that lands in the private zone */
    SIGHT_FORK,    /* which fails */
    SIGHT_CONNECT, /* by TCP; the call is held until sandbox_resume(), or for a second */
    SIGHTS
};

struct sighting {
    enum sight sight;
    const char *path; /* absolute and tidy, inside; or "" */
    bool was_relative;
    bool was_refused; /* by the watcher, and not by the kernel */
    union socket_address address;
};

extern const struct shape watch_plan_shape, sighting_shape;

/* What a call means to do with a path. */
enum intent {
    INTENT_LOOKUP,
    INTENT_LOOKUP_LINK, /* of the last name itself */
    INTENT_READ,
    INTENT_CONNECT,
    INTENT_LIST,
    INTENT_WRITE,
    INTENT_NAME, /* to make a name, or to replace what has the name */
    INTENT_MKDIR,
    INTENT_REMOVE,
};

/* For the watcher, inside the sandbox. `path` is absolute. Returns whether there is something to
 * report in `out`, whose `was_relative` the caller has set. If `was_refused`, the call must fail.
 */
bool watch_path(struct arena *arena, const struct watch_plan *plan, enum intent intent,
                const char *path, struct sighting *out);

/* `mkdir -p` starts with the topmost folder that seems absent, and ends there. The user would be
 * offered all of that folder, so this finds the one that it meant to make. `words` is the caller's
 * command line, with a NUL after each word. */
void watch_find_folder_meant(struct arena *arena, struct str words, const char *cwd,
                             struct sighting *failed);
