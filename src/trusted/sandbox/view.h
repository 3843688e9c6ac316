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
};

struct mount {
    enum mount_kind kind;
    const char *path; /* inside */
    int fd;           /* what is mounted, opened before anything could swap it; -1 if hidden */
    bool is_dir, is_socket;
    bool is_granted; /* as opposed to ours, or the machine's */
};

struct view {
    VEC(struct mount) mounts;
    struct guard_rules guarded;

    /* Covers beyond the first few, which are among the mounts. These take no descriptor: each is a
     * path with no link in it and no mount below it, to be made read-only where it is. */
    struct strv more_covers;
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

/* The system's programs, libraries and public settings. Some may not exist. */
struct strv view_system_paths(struct arena *arena);
bool view_is_system(const char *path);
