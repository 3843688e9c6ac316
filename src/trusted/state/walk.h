/* walk.h: reading a tree of code from disk. Each file is read once. */
#pragma once

#include "core/pin/limits.h"
#include "core/pin/tree.h"

struct walk_options {
    const struct limits *limits;
    bool in_store;       /* leave out nothing: whatever is there would be visible */
    const char *copy_to; /* an empty folder that gets the very bytes that are hashed, or NULL */
};

/* `root` may be a link, and may be one file, which is then listed under its own name. A link that
 * leaves the tree, a special file and a name that is not UTF-8 are refused by name. */
MUST_USE int tree_walk(struct arena *arena, const char *root, const struct walk_options *options,
                       struct tree *out, struct error *err);
