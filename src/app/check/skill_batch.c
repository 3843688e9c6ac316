#include "app/check/skill_batch.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/path.h"
#include "confined/scan/scan.h"
#include "trusted/state/walk.h"

struct job {
    struct shelved *skill;
    int64_t size;
    struct hash identity; /* empty if it must not pass for another's copy */
};

struct batch {
    const struct limits *limits;
    skill_batch_reader *read;
    void *context;
    VEC(struct job) jobs;
    atomic_size_t next, next_worker;
};

/* Installers link skills into place, so a link to a skill counts. A link to any other folder is
 * not followed, since it may lead round in a circle. */
static int find_skills(struct arena *arena, const char *folder, bool descend, struct strv *out,
                       struct error *err)
{
    struct strv names = { 0 };
    if (dir_list(arena, folder, &names, err) < 0)
        return -1;
    EACH(name, names)
        if (scan_is_manifest(*name)) {
            strv_add(arena, out, folder);
            return 0;
        }
    EACH(name, names) {
        const char *path = path_join(arena, folder, *name);
        if (descend && !tree_ignores(*name) && file_is_dir(path) &&
            find_skills(arena, path, !file_is_link(path), out, err) < 0)
            return -1;
    }
    return 0;
}

int skills_find(struct arena *arena, const char *folder, struct strv *out, struct error *err)
{
    return find_skills(arena, folder, true, out, err);
}

static void note_failure(struct shelved *skill, const struct error *err)
{
    *(skill->failure = ARENA_NEW(&skill->arena, struct error)) = *err;
}

static void walk_one(const struct batch *batch, struct job *job)
{
    const struct walk_options options = { .limits = batch->limits };
    struct shelved *skill = job->skill;
    struct error err = { 0 };
    bool has_link = false; /* which may lead to a folder that the tree leaves out */
    if (tree_walk(&skill->arena, skill->path, &options, &skill->tree, &err) < 0) {
        note_failure(skill, &err);
        return;
    }
    EACH(entry, skill->tree) {
        job->size += entry->size;
        has_link |= entry->link != NULL;
    }
    if (!has_link)
        job->identity = tree_digest(&skill->tree).value;
}

static void *walk_some(void *context)
{
    struct batch *batch = context;
    for (size_t i; (i = atomic_fetch_add(&batch->next, 1)) < batch->jobs.len;)
        walk_one(batch, &batch->jobs.at[i]);
    return NULL;
}

/* The largest first, so that no core is left with one at the end, and copies side by side. */
static int job_order(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return strcmp(a->identity.hex, b->identity.hex);
}

/* Repositories and installers keep a copy of each skill for each client or plugin. */
static bool is_copy(const struct batch *batch, const struct job *job)
{
    return job > batch->jobs.at && job->identity.hex[0] &&
           hash_equal(&job->identity, &job[-1].identity);
}

static void *read_some(void *context)
{
    struct batch *batch = context;
    size_t worker = atomic_fetch_add(&batch->next_worker, 1);
    for (size_t i; (i = atomic_fetch_add(&batch->next, 1)) < batch->jobs.len;) {
        const struct job *job = &batch->jobs.at[i];
        struct error err = { 0 };
        if (!job->skill->failure && !is_copy(batch, job) &&
            batch->read(batch->context, worker, job->skill, &err) < 0 && err.code != EAGAIN)
            note_failure(job->skill, &err);
    }
    return NULL;
}

/* A failure names its own folder, so it is not shared. */
static void read_the_rest(const struct batch *batch)
{
    size_t worker = parallel_width(batch->jobs.len);
    EACH(job, batch->jobs) {
        struct shelved *skill = job->skill;
        struct error err = { 0 };
        if (is_copy(batch, job))
            skill->result = job[-1].skill->result;
        if (!skill->result && !skill->failure &&
            batch->read(batch->context, worker, skill, &err) < 0)
            note_failure(skill, &err);
    }
}

struct skill_batch skill_batch_read(struct arena *arena, const struct strv *folders,
                                    const struct limits *limits, skill_batch_reader *read,
                                    void *context)
{
    struct skill_batch shelf = { arena_alloc(arena, folders->len * sizeof(*shelf.at)),
                                 folders->len };
    struct batch batch = { .limits = limits, .read = read, .context = context };
    for (size_t i = 0; i < shelf.len; i++) {
        shelf.at[i].path = folders->at[i];
        VEC_ADD(arena, &batch.jobs, { .skill = &shelf.at[i] });
    }
    parallel_run(shelf.len, walk_some, &batch);
    VEC_SORT(&batch.jobs, job_order);
    batch.next = 0;
    parallel_run(shelf.len, read_some, &batch);
    read_the_rest(&batch);
    return shelf;
}

void skill_batch_free(struct skill_batch *shelf)
{
    EACH(skill, *shelf)
        arena_free(&skill->arena);
}
