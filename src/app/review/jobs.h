/* jobs.h: the same work for many subjects, side by side.
 *
 * Each job is a forked copy of this process, because starting a subject forks and takes signals,
 * which threads cannot share. A job sees all that the caller has prepared, and what it changes in
 * memory is lost, so it hands back an answer. It has no standard input, and dies with the caller.
 */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct job {
    const char *name; /* for the line of progress */
    void *context;
    const char *uses; /* jobs that use the same thing take turns; or NULL */

    /* Set by jobs_run(). */
    bool has_started;
    bool failed;
    struct error error;
    struct strv answer;
};

typedef VEC(struct job) job_list;

/* Runs in the job's process, which ends without unwinding once this has returned. */
typedef int job_work(struct arena *arena, void *context, struct strv *answer, struct error *err);

/* Returns when every job has ended. A job that cannot start, or is killed, has failed, and the
 * others go on. `progress` is as in struct launch. The caller must have no thread. */
void jobs_run(struct arena *arena, job_list *jobs, job_work *work,
              void (*progress)(const char *text));
