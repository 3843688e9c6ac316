#include "app/review/jobs.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"
#include "core/message/msg.h"
#include "trusted/sandbox/child.h"

#define AT_ONCE_MAX 8 /* each may hold an installer's memory */
#define TICK 500

struct job_end {
    bool failed;
    struct error error;
    struct strv answer;
};

static SHAPE(job_end, FIELD(job_end, failed), FIELD_STRUCT(job_end, error, error),
             FIELD(job_end, answer));

struct slot {
    struct job *job; /* NULL if the slot is free */
    pid_t pid;
    int channel;
};

static _Noreturn void work_and_exit(struct arena *arena, const struct job *job, job_work *work,
                                    int channel)
{
    struct job_end end = { 0 };
    struct error err = { 0 };
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0)
        end.failed = error_errno(&err, "cannot open /dev/null");
    else
        end.failed = work(arena, job->context, &end.answer, &err) < 0;
    if (end.failed)
        end.error = err;
    _exit(channel_send(channel, MSG(job_end, &end), NEVER, &err) < 0);
}

static int start(struct arena *arena, struct job *job, job_work *work, struct slot *slot)
{
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    if (fd_socket_pair(SOCK_STREAM | SOCK_NONBLOCK, &ours, &theirs, &job->error) < 0)
        return -1;
    fflush(NULL);
    pid_t pid = child_fork(&job->error);
    if (pid < 0)
        return -1;
    if (pid == 0)
        work_and_exit(arena, job, work, theirs);
    *slot = (struct slot){ job, pid, fd_take(&ours) };
    return 0;
}

static void finish(struct arena *arena, struct slot *slot)
{
    struct job *job = slot->job;
    struct job_end end;
    if (channel_receive(arena, slot->channel, MSG(job_end, &end), &job->error) == 0) {
        job->failed = end.failed;
        job->error = end.error;
        job->answer = end.answer;
    } else {
        job->failed = true;
        error_set(&job->error, "%s: the process that worked on it was killed; run this again",
                  job->name);
    }
    fd_close(&slot->channel);
    os_wait(slot->pid, NULL);
    slot->job = NULL;
}

static void show_progress(const struct slot *slots, size_t ended, size_t count, int64_t began,
                          void (*progress)(const char *text))
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv names = { 0 };
    for (size_t i = 0; i < AT_ONCE_MAX; i++)
        if (slots[i].job)
            strv_add(&scratch, &names, slots[i].job->name);
    progress(str_format(&scratch, "%zu of %zu done (%ds); working on %s", ended, count,
                        (int)((clock_now() - began) / SECONDS), strv_join(&scratch, &names, ", ")));
}

/* The first job that can start beside those in `slots`, or NULL. All before `*first` have started.
 */
static struct job *next_job(const job_list *jobs, const struct slot *slots, size_t *first)
{
    while (*first < jobs->len && jobs->at[*first].has_started)
        ++*first;
    for (size_t n = *first; n < jobs->len; n++) {
        struct job *job = &jobs->at[n];
        bool must_wait = job->has_started;
        for (size_t i = 0; job->uses && i < AT_ONCE_MAX; i++)
            must_wait |= slots[i].job && str_is(str_of(slots[i].job->uses), job->uses);
        if (!must_wait)
            return job;
    }
    return NULL;
}

void jobs_run(struct arena *arena, job_list *jobs, job_work *work,
              void (*progress)(const char *text))
{
    /* One more than there are processors, since a job often waits for the network or the disk. */
    size_t at_once = LESSER(os_processors() + 1, (size_t)AT_ONCE_MAX);
    struct slot slots[AT_ONCE_MAX] = { 0 };
    int64_t began = clock_now();
    size_t first = 0;
    size_t ended = 0;
    while (ended < jobs->len) {
        struct pollfd fds[AT_ONCE_MAX];
        for (size_t i = 0; i < at_once; i++) {
            for (struct job *job; !slots[i].job && (job = next_job(jobs, slots, &first));) {
                job->has_started = true;
                job->failed = start(arena, job, work, &slots[i]) < 0;
                ended += job->failed;
            }
            fds[i] = (struct pollfd){ slots[i].job ? slots[i].channel : -1, POLLIN, 0 };
        }
        if (progress)
            show_progress(slots, ended, jobs->len, began, progress);
        if (ended == jobs->len || poll(fds, at_once, TICK) <= 0)
            continue;
        for (size_t i = 0; i < at_once; i++) {
            if (!slots[i].job || !fds[i].revents)
                continue;
            finish(arena, &slots[i]);
            ended++;
        }
    }
    if (progress && jobs->len)
        progress(NULL);
}
