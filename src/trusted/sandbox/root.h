/* root.h: a view whose root is a container's image, and not this machine's system folders.
 *
 * The view is first planned and guarded as any other is, with every path under its name outside.
 * Then root_rename() gives paths their names inside, and root_fill() adds the image around them. */
#pragma once

#include "trusted/sandbox/view.h"

/* A tree keeps no empty folder, so each empty folder of a stored image holds a file of this name.
 */
#define ROOT_EMPTY_MARK ".pinlatch-empty"

/* The sandbox mounts files of its own over these. A stored image has them all, so that its /etc can
 * be shown by one mount. */
#define ROOT_REPLACED_FILES                                                                        \
    WORDS("/etc/passwd", "/etc/group", "/etc/hosts", "/etc/nsswitch.conf", "/etc/resolv.conf")

struct rename {
    const char *outside, *inside; /* both absolute, and free of links */
    bool is_read_only;
};

typedef VEC(struct rename) rename_list;

/* Shows each `outside`, which the view must show already, at its `inside`, with every cover and
 * hidden name that lies in it. A mount that is renamed whole loses its old name. Adds to `renames`
 * each grant that keeps its name. */
MUST_USE int root_rename(struct arena *arena, struct view *view, rename_list *renames,
                         struct error *err);

/* The rename that shows a path of the inside; or NULL if that path is not the user's. */
const struct rename *root_find_rename(const rename_list *renames, const char *inside);

/* Adds a writable folder of the subject's own. It is the folder `kept`, or with NULL a new one. */
MUST_USE int root_add_private(struct arena *arena, struct view *view, const char *kept,
                              const char *path, struct error *err);

/* Adds the stored folder `image`, read-only, wherever the view has nothing else. What the image has
 * in a private folder shows there too. Nothing may be added to the view afterwards. */
MUST_USE int root_fill(struct arena *arena, struct view *view, const char *image,
                       struct error *err);
