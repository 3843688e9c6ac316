/* skill_batch.h: finding the skills in a folder, and reading many of them on every core. */
#pragma once

#include "core/pin/limits.h"
#include "core/pin/tree.h"

/* Adds the skills in or below a folder. */
MUST_USE int skills_find(struct arena *arena, const char *folder, struct strv *out,
                         struct error *err);

struct shelved {
    const char *path;
    struct arena arena;
    struct tree tree;

    /* One of the two, in the end. A skill that is a copy of another shares its result. */
    const void *result;
    struct error *failure;
};

struct skill_batch {
    struct shelved *at;
    size_t len;
};

/* Sets `skill->result`. No two calls at a time have one `worker`, which is below
 * parallel_width(count) in a thread. What failed there with EAGAIN is tried again once the threads
 * have ended, by the worker with that number itself. */
typedef int skill_batch_reader(void *context, size_t worker, struct shelved *skill,
                               struct error *err);

/* The skills are in the order of `folders`. */
struct skill_batch skill_batch_read(struct arena *arena, const struct strv *folders,
                                    const struct limits *limits, skill_batch_reader *read,
                                    void *context);
void skill_batch_free(struct skill_batch *shelf);
#define AUTO_SKILL_BATCH __attribute__((cleanup(skill_batch_free)))
