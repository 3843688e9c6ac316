/* view.h: the files that a sandbox shows. All else is absent. */
#pragma once

#include "base/error.h"
#include "base/str.h"
#include "trusted/sandbox/guard_rules.h"

enum mount_kind {
    MOUNT_READ,
    MOUNT_WRITE,
    MOUNT_COVER,  /* read-only, inside something writable: it takes a mount to hold that */
    MOUNT_HIDDEN, /* a socket or folder inside something visible, which also takes a mount */
    MOUNT_LINK,   /* no mount, but a symbolic link of an image's */
};

struct mount {
    enum mount_kind kind;
    const char *path; /* inside */
    int fd;           /* what is mounted, opened before anything could swap it; -1 if hidden */
    bool is_dir, is_socket;
    bool is_granted; /* as opposed to ours, or the machine's */

    /* Only in an image: see root.h. A part of the image has no `fd`, and this is its path in the
     * store or a link's target. A writable folder with no `fd` is a new one, in memory. One with
     * both lasts, and this is its path in the state. */
    const char *source;

    /* Folders in it that cannot be renamed, relative to `held_in`, which is its path outside. Each
     * comes after its parent. */
    struct strv held;
    const char *held_in;
};

struct view {
    VEC(struct mount) mounts;
    struct guard_rules guarded;

    /* Covers beyond the first few, which are among the mounts. These take no descriptor: each is a
     * path with no link in it and no mount below it, to be made read-only where it is. */
    struct strv more_covers;

    bool is_image; /* the mounts make up the whole root, and the system's folders are not shown */
};

/* Opens `source` and shows it at `path`. A link anywhere in `source` is refused with ELOOP. */
MUST_USE int view_add(struct arena *arena, struct view *view, enum mount_kind kind,
                      const char *source, const char *path, struct error *err);

/* The same for a path that the user has granted, which is shown where it is. */
MUST_USE int view_grant(struct arena *arena, struct view *view, enum mount_kind kind,
                        const char *path, struct error *err);
void view_hide(struct arena *arena, struct view *view, const char *path, bool is_dir);

/* The innermost mount that holds `path`, the latest of equals; or NULL. */
const struct mount *view_find(const struct view *view, const char *path);

/* Outer mounts first. Of two at one path, the one that was added later stays later. */
void view_sort(struct view *view);

/* The subject can write `folder`, so it could leave a link where the next launch makes a mount
 * point, and have that made somewhere else. Removes whatever is in the way of `mount`, whose place
 * is `below` the folder. */
MUST_USE int view_clear_way(const char *folder, const char *below, const struct mount *mount,
                            struct error *err);

/* The system's programs, libraries and public settings. Some may not exist. */
struct strv view_system_paths(struct arena *arena);
bool view_is_system(const char *path);
