/* The parent's side comes first in this file, and then what the worker does until it is confined.
 * The parent's first bundle holds the bounds and the setup. The worker's first holds `confined` or
 * an error. */
#include "trusted/worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"
#include "trusted/sandbox/confine.h"

#define NAME_PREFIX "pinlatch-"
#define CHANNEL_FD 3 /* the plan's descriptors follow */
#define START_PATIENCE (60 * SECONDS)
#define ERROR_BUNDLE_MAX (64 * KIB)

enum { EXIT_FAILED = 2, EXIT_EXHAUSTED };

struct worker_bounds {
    int parent;
    size_t fd_count, memory;
    int64_t processor;
};

static SHAPE(worker_bounds, FIELD(worker_bounds, parent), FIELD(worker_bounds, fd_count),
             FIELD(worker_bounds, memory), FIELD(worker_bounds, processor));
static SHAPE_EMPTY(confined);

/* Returns the wait status, or -1 for none. A process that is already exiting keeps its own. */
static int end_worker(struct worker *worker, enum worker_state state)
{
    int status;
    kill(worker->pid, SIGKILL);
    if (os_wait(worker->pid, &status) < 0)
        status = -1;
    fd_close(&worker->channel);
    worker->pid = 0;
    worker->state = worker->state == WORKER_STARTING && state ? WORKER_UNSTARTED : state;
    return status;
}

void worker_stop(struct worker *worker)
{
    if (worker->pid)
        end_worker(worker, WORKER_NONE);
}

static int fail(struct worker *worker, enum worker_state state)
{
    end_worker(worker, state);
    return -1;
}

/* Explains the channel's error `err`. Leaves WORKER_NONE if the worker had simply finished. */
static int channel_failed(struct worker *worker, struct error *err)
{
    int code = err->code;
    int status = end_worker(worker, WORKER_BROKEN);
    enum worker_state state = WORKER_FAILED; /* by a system call of ours */
    if (code == ETIMEDOUT || (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU)) {
        state = WORKER_TIMED_OUT;
        error_set(err, "our confined process took too long");
    } else if (code == EMSGSIZE) {
        state = WORKER_EXHAUSTED;
        error_set(err, "our confined process sent too much");
    } else if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_EXHAUSTED) {
        state = WORKER_EXHAUSTED;
        error_set(err, "our confined process ran out of memory");
    } else if (code == EPIPE) {
        state = status == 0 ? WORKER_NONE : WORKER_BROKEN;
        error_set(err, "our confined process failed (wait status %d)", status);
    }
    if (worker->state != WORKER_UNSTARTED)
        worker->state = state;
    return error_prefix(err, NAME_PREFIX "%s", worker->role);
}

/* Receives a bundle. An error that the worker reports becomes ours. */
static int read_bundle(struct worker *worker, struct arena *arena, int64_t deadline,
                       struct str *bundle, struct error *err)
{
    size_t max = GREATER(worker->bundle_max, ERROR_BUNDLE_MAX);
    struct error reported;
    if (!worker->pid)
        return error_set(err, "our confined process has ended");
    if (channel_read(arena, worker->channel, max, deadline, bundle, err) < 0)
        return channel_failed(worker, err);
    if (!msg_is(*bundle, &error_shape))
        return 0;
    if (msg_take(arena, bundle, MSG(error, &reported), err) < 0)
        return fail(worker, WORKER_BROKEN);
    *err = reported;
    err->detail = NULL; /* `arena` may not last */
    return fail(worker, WORKER_FAILED);
}

/* If the worker has gone, the next read finds out why. */
static int write_bundle(struct worker *worker, struct str bundle, int64_t deadline,
                        struct error *err)
{
    if (!worker->pid)
        return error_set(err, "our confined process has ended");
    if (channel_write(worker->channel, bundle, deadline, err) < 0 && err->code != EPIPE)
        return channel_failed(worker, err);
    return 0;
}

static int read_message(struct worker *worker, struct arena *arena, struct msg out,
                        int64_t deadline, struct error *err)
{
    struct str bundle;
    if (read_bundle(worker, arena, deadline, &bundle, err) < 0)
        return -1;
    if (msg_take(arena, &bundle, out, err) < 0)
        return fail(worker, WORKER_BROKEN);
    if (bundle.len) {
        error_set(err, "our confined process sent more than was asked for");
        return fail(worker, WORKER_BROKEN);
    }
    return 0;
}

/* Returns an errno value, as posix_spawn does. fds[i] becomes the worker's descriptor 2 + i. */
static int spawn(struct arena *arena, const char *role, const int *fds, size_t count, pid_t *pid)
{
    char *argv[] = { (char *)str_format(arena, NAME_PREFIX "%s", role), NULL };
    posix_spawn_file_actions_t actions;
    VEC(int) copies = { 0 };
    int code = posix_spawn_file_actions_init(&actions);
    if (code)
        return code;
    for (size_t i = 0; !code && i < count; i++) {
        /* The copy is above every target, so that no move overwrites the source of another. */
        int copy = fcntl(fds[i], F_DUPFD_CLOEXEC, STDERR_FILENO + (int)count);
        code = copy < 0 ? errno
                        : posix_spawn_file_actions_adddup2(&actions, copy, STDERR_FILENO + (int)i);
        VEC_ADD(arena, &copies, copy);
    }
    if (!code)
        code = posix_spawn(pid, os_self, &actions, NULL, argv, (char *[]){ NULL });
    EACH(copy, copies)
        fd_close(copy);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

int worker_start(struct worker *worker, const struct worker_plan *plan, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    VEC(int) fds = { 0 };
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    pid_t pid = 0;
    *worker = (struct worker){ WORKER_UNSTARTED, plan->role, 0, -1, plan->bundle_max };
    if (fd_socket_pair(SOCK_STREAM | SOCK_NONBLOCK, &ours, &theirs, err) < 0)
        return -1;

    VEC_ADD(&scratch, &fds, plan->errors ? plan->errors : STDERR_FILENO);
    VEC_ADD(&scratch, &fds, theirs);
    for (size_t i = 0; i < plan->fd_count; i++)
        VEC_ADD(&scratch, &fds, plan->fds[i]);
    errno = spawn(&scratch, plan->role, fds.at, fds.len, &pid);
    if (errno)
        return error_errno(err, "cannot start a process");
    fd_close(&theirs);
    *worker = (struct worker){ WORKER_STARTING, plan->role, pid, fd_take(&ours), plan->bundle_max };

    struct worker_bounds bounds = { getpid(), plan->fd_count, plan->memory, plan->processor };
    struct buf first = { .arena = &scratch };
    msg_add(&first, MSG(worker_bounds, &bounds));
    if (plan->setup.shape)
        msg_add(&first, plan->setup);
    return write_bundle(worker, buf_str(&first), clock_now() + START_PATIENCE, err);
}

int worker_ready(struct worker *worker, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (worker->state != WORKER_STARTING)
        return 0;
    if (read_message(worker, &scratch, MSG_EMPTY(confined), clock_now() + START_PATIENCE, err) < 0)
        return -1;
    worker->state = WORKER_RUNNING;
    return 0;
}

int worker_receive(struct worker *worker, struct arena *arena, struct msg reply, int64_t deadline,
                   struct error *err)
{
    if (worker_ready(worker, err) < 0)
        return -1;
    return read_message(worker, arena, reply, deadline, err);
}

int worker_ask(struct worker *worker, struct arena *arena, struct msg request, struct msg reply,
               int64_t deadline, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct buf bundle = { .arena = &scratch };
    msg_add(&bundle, request);
    if (write_bundle(worker, buf_str(&bundle), deadline, err) < 0)
        return -1;
    return worker_receive(worker, arena, reply, deadline, err);
}

int worker_answer(struct worker *worker, struct responder *responder, int64_t deadline,
                  struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct buf replies = { .arena = &scratch };
    struct str bundle;
    if (worker_ready(worker, err) < 0)
        return -1;
    if (read_bundle(worker, &scratch, deadline, &bundle, err) < 0)
        return worker->state == WORKER_NONE ? 0 : -1;

    /* The time that our own answers take is not the worker's. */
    int64_t asked = clock_now();
    if (msg_answer(responder, bundle, worker->bundle_max, &replies, err) < 0)
        return fail(worker, WORKER_FAILED);
    if (deadline != NEVER)
        deadline += clock_now() - asked;
    if (replies.len && write_bundle(worker, buf_str(&replies), deadline, err) < 0)
        return -1;
    return 1;
}

int worker_lose(struct worker *worker, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str bundle;
    bool has_news = poll(&(struct pollfd){ worker->channel, POLLIN, 0 }, 1, 0) > 0;
    if (has_news && read_bundle(worker, &scratch, 0, &bundle, err) < 0)
        return -1;
    err->code = EPIPE;
    return channel_failed(worker, err);
}

static _Noreturn void exit_exhausted(void)
{
    _exit(EXIT_EXHAUSTED);
}

static int limit_resources(const struct worker_bounds *bounds, struct error *err)
{
    struct rlimit limit;
    if (bounds->processor) {
        /* The soft limit sends SIGXCPU, by which the parent knows the cause. */
        rlim_t seconds = (rlim_t)((bounds->processor - 1) / SECONDS + 1);
        if (getrlimit(RLIMIT_CPU, &limit) < 0)
            return error_errno(err, "cannot limit our processor time");
        limit.rlim_cur = LESSER(limit.rlim_cur, seconds);
        limit.rlim_max = LESSER(limit.rlim_max, seconds + 1);
        signal(SIGXCPU, SIG_DFL);
        if (setrlimit(RLIMIT_CPU, &limit) < 0)
            return error_errno(err, "cannot limit our processor time");
    }

    /* The budget is on top of the address space that we hold, which a sanitizer makes vast. */
    rlim_t held = os_address_space();
    if (getrlimit(RLIMIT_AS, &limit) < 0)
        return error_errno(err, "cannot limit our memory");
    if (limit.rlim_cur > held && limit.rlim_cur - held > bounds->memory)
        limit.rlim_cur = held + bounds->memory;
    if (setrlimit(RLIMIT_AS, &limit) < 0)
        return error_errno(err, "cannot limit our memory");
    return 0;
}

static int play(const struct role *role, const char *name, struct error *err)
{
    static struct arena arena;
    struct role_start start = { .arena = &arena, .channel = CHANNEL_FD };
    struct worker_bounds bounds;
    struct str first;
    if (channel_read(&arena, CHANNEL_FD, CHANNEL_NO_MAX, NEVER, &first, err) < 0)
        return -1;
    if (msg_take(&arena, &first, MSG(worker_bounds, &bounds), err) < 0)
        return -1;
    os_name_process(name);
    if (os_die_with_parent(bounds.parent) < 0)
        return error_errno(err, "cannot tie ourselves to our parent");
    if (role->setup) {
        start.setup = arena_alloc(&arena, role->setup->size);
        if (msg_take(&arena, &first, (struct msg){ role->setup, start.setup }, err) < 0)
            return -1;
    }
    int *keep = arena_alloc(&arena, (bounds.fd_count + 1) * sizeof(*keep));
    for (size_t i = 0; i <= bounds.fd_count; i++) {
        keep[i] = CHANNEL_FD + (int)i;
        if (i)
            VEC_ADD(&arena, &start.fds, keep[i]);
    }

    if (role->prepare && role->prepare(&start, err) < 0)
        return -1;
    if (limit_resources(&bounds, err) < 0)
        return -1;
    if (confine_self(role->confinement, keep, bounds.fd_count + 1, err) < 0)
        return -1;
    if (channel_send(CHANNEL_FD, MSG_EMPTY(confined), NEVER, err) < 0)
        return -1;
    return role->run(&start, err);
}

const struct role *worker_role(const struct role *const *roles, char **argv)
{
    struct str name = str_of(argv[0]);
    if (!str_starts(name, NAME_PREFIX) || argv[1])
        return NULL;
    while (*roles && !str_is(str_from(name, strlen(NAME_PREFIX)), (*roles)->name))
        roles++;
    return *roles;
}

void worker_main(const struct role *role, const char *name)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGHUP);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    signal(SIGPIPE, SIG_IGN);
    arena_on_exhaustion(exit_exhausted);

    struct error err = { 0 };
    struct error unsent;
    if (play(role, name, &err) == 0)
        _exit(0);
    _exit(channel_send(CHANNEL_FD, MSG(error, &err), NEVER, &unsent) < 0 ? 1 : EXIT_FAILED);
}
