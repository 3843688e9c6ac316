/* tree.h: a folder of code as a list, and its digest under pinlatch-tree/1.
 *
 * The digest is the SHA-256 of the list's RFC 8785 form. An entry is
 * {"executable","path","sha256","size"} or {"link","path"}, and they are sorted by the bytes of
 * their paths. Folders have no entries. */
#pragma once

#include "core/pin/digest.h"

struct tree_entry {
    const char *path; /* relative, and valid UTF-8 */
    const char *link; /* the target, or NULL for a file */
    int64_t size;
    bool executable;
    char start[7]; /* the first bytes that were hashed; zero in a tree read from a manifest */
    struct hash sha256;
};

struct tree {
    struct tree_entry *at;
    size_t len, cap;
};

/* Names that are left out of the digest and of the copy, so that they never run. */
bool tree_ignores(const char *name);

/* Whether a relative path has such a name anywhere in it. */
bool tree_ignores_path(const char *path);

bool is_source_file(const char *name);
bool is_sample_file(const char *name); /* such as .env.example */

/* Whether a file of this name holds variables, and so secrets: .env, but not .env.example. */
bool is_variables_file(const char *name);

void tree_sort(struct tree *tree);
struct str tree_manifest(struct arena *arena, const struct tree *tree);
struct digest tree_digest(const struct tree *tree);
MUST_USE int tree_read_manifest(struct arena *arena, struct str manifest, struct tree *out,
                                struct error *err);

/* The file at `path`, following links to files. NULL if there is none. */
const struct tree_entry *tree_follow(struct arena *arena, const struct tree *tree,
                                     const char *path);

/* One of the two may be NULL. */
struct tree_difference {
    const struct tree_entry *before, *after;
};

typedef VEC(struct tree_difference) tree_differences;
tree_differences tree_compare(struct arena *arena, const struct tree *before,
                              const struct tree *after);

/* "a.js has changed, b.js is new, and 4 more". Not escaped. */
const char *tree_differences_text(struct arena *arena, const tree_differences *differences);
