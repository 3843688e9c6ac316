/* collect.h: which stored trees are in use, and the removal of the others.
 *
 * A tree is in use, and is never removed, while a process holds it, while a review awaits its
 * approval, or while it belongs to a pin of any project that still exists. */
#pragma once

#include "trusted/state/store.h"

/* Bytes are those that the disk gives to the files, and count a shared file once. */
struct store_usage {
    size_t trees, bytes;
    size_t unused_trees, unused_bytes; /* what store_free() removes */
};

MUST_USE int store_measure(const struct places *places, struct store_usage *out, struct error *err);

/* Removes every tree that is not in use, and has the rest share their files. */
MUST_USE int store_free(const struct places *places, const struct limits *limits,
                        struct error *err);

/* Keeps the store bounded, and is called by each import and approval. Trees of earlier approvals
 * stay for 30 days after their last use, as far as they fit the `store` limit, since another branch
 * may want them. Only a process's first call does anything, because it holds what it goes on to
 * use. */
void store_collect(const struct places *places, const struct limits *limits);
