/* builds.h: what this machine has made of a pin's packages.
 *
 * Two kinds of stored tree are named by no pin: the packages as installed on another platform than
 * the pin's, and a Python tree's compiled files. Each is named by a record in builds/, which is
 * as private as an approval, and is hashed against that record at each launch. */
#pragma once

#include "core/pin/code.h"
#include "trusted/state/store.h"

struct build {
    struct digest tree;
    const char *python;     /* the minor version that its wheels are for, or NULL */
    struct digest compiled; /* not observed if there are no compiled files */
};

/* This machine's processor and C library, as a pin's `platform` starts: "x86_64, glibc 2.36". */
const char *platform_here(struct arena *arena);

/* What runs here for `frozen`. With no record, that is the pin's own tree. */
struct build build_find(struct arena *arena, const struct subject *subject,
                        const struct frozen *frozen);

/* Finds it, and hashes it as store_verify() does. */
MUST_USE int build_verify(struct arena *arena, const struct subject *subject,
                          const struct limits *limits, const struct frozen *frozen,
                          struct build *out, struct error *err);

/* Takes in what an install has `made`. It replaces `*pinned`, unless it is only this platform's
 * build of the same packages. `is_exact` says that the packages were taken from `*pinned`. */
MUST_USE int build_settle(struct arena *arena, const struct subject *subject,
                          const struct frozen *made, bool is_exact, struct frozen *pinned,
                          struct error *err);

/* The compiled files of a tree, which serve every pin of that tree. Not observed if the store has
 * none. */
struct digest build_find_compiled(const struct places *places, const struct digest *tree,
                                  const char *python);
MUST_USE int build_record_compiled(const struct places *places, const struct digest *tree,
                                   const char *python, const struct digest *compiled,
                                   struct error *err);

/* For collection. A record is needed as long as the tree that it is made `from`, and keeps the tree
 * that it names. Both are digests in hexadecimal. */
struct build_record {
    const char *path, *from, *made;
};

typedef VEC(struct build_record) build_records;
build_records builds_list(struct arena *arena, const struct places *places);
