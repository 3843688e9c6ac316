/* The back end as the monitor sees it. */
#include "trusted/sandbox/linux/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "core/message/msg.h"
#include "trusted/sandbox/linux/covers.h"
#include "trusted/sandbox/linux/exec_policy.h"
#include "trusted/sandbox/linux/usage.h"
#include "trusted/sandbox/linux/watcher.h"

struct sandbox_state {
    int control;
    int fds[PID1_DESCRIPTORS];
    write_counter *writes; /* or NULL */
    int segments;          /* /proc/sysvipc/shm, which lists the namespace of its opener; or -1 */
    VEC(int) memory_folders;
    struct strv later; /* see bubblewrap_start() */
};

/* Before the subject runs, since it could move a folder that leads to one of them. */
static int open_folders(struct sandbox *sandbox, const struct sandbox_plan *plan, struct error *err)
{
    struct sandbox_state *state = sandbox->state;
    AUTO_CLOSE int root = fd_take(&state->fds[PID1_ROOT]);
    struct strv folders = bubblewrap_memory_folders(plan);
    if ((sandbox->tmp = os_open(root, "tmp", 0, OS_HANDLE | OS_BENEATH)) < 0)
        return error_errno(err, "cannot open the sandbox's /tmp");
    EACH(folder, folders) {
        int fd = os_open(root, *folder + 1, 0, OS_HANDLE | OS_BENEATH);
        if (fd < 0)
            return error_errno(err, "cannot open the sandbox's %s", *folder);
        VEC_ADD(plan->arena, &state->memory_folders, fd);
    }
    return 0;
}

static int start(struct sandbox *sandbox, const struct sandbox_plan *plan, const int stdio[3],
                 struct error *err)
{
    struct exec_policy policy = exec_policy_of(plan, true);
    struct buf packed = { .arena = plan->arena };
    struct sandbox_state *state = ARENA_NEW(plan->arena, struct sandbox_state);
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    struct strv later = { 0 };
    strv_add(plan->arena, &policy.landlock.readable, "/");
    strv_add_all(plan->arena, &policy.landlock.writable, WORDS("/tmp", "/dev", plan->home));
    policy.watch.is_wanted &= !str_of(getenv(NO_WATCHER_VARIABLE)).len;
    msg_add(&packed, MSG(exec_policy, &policy));
    if (fd_socket_pair(SOCK_STREAM, &ours, &theirs, err) < 0)
        return -1;
    if (bubblewrap_start(&sandbox->reaper, plan, buf_str(&packed), theirs, stdio, &later, err) < 0)
        return -1;
    *state = (struct sandbox_state){ .control = fd_take(&ours), .segments = -1, .later = later };
    for (size_t i = 0; i < PID1_DESCRIPTORS; i++)
        state->fds[i] = -1;
    sandbox->state = state;
    return 0;
}

static int take_over(struct sandbox *sandbox, const struct sandbox_plan *plan, struct error *err)
{
    struct sandbox_state *state = sandbox->state;
    if (fd_receive(state->control, state->fds, PID1_DESCRIPTORS) <= 0) {
        error_errno(err, "cannot take over the sandbox");
        reaper_kill(&sandbox->reaper);
        if (error_is_shortage(err))
            return -1;
        error_set(err, "bubblewrap could not set up the sandbox");
        return error_because(err, ERR_SANDBOX_SETUP);
    }
    if (fd_receive(state->control, &state->segments, 1) < 0)
        return error_errno(err, "cannot take over the sandbox");
    if (open_folders(sandbox, plan, err) < 0)
        return -1;
    if (plan->private_home)
        watch_mark_mount_points(&plan->view, plan->home, plan->private_home);
    return covers_mount(state->fds[PID1_PROC], &plan->view, &state->later, err);
}

static int bind_network(struct sandbox_state *state, struct sandbox_network *network,
                        struct error *err)
{
    return netns_bind(state->fds[PID1_NETWORK], network, err);
}

static int network_fd(struct sandbox_state *state)
{
    return state->fds[PID1_NETWORK];
}

static int take_watcher(struct sandbox *sandbox)
{
    int fds[WATCHER_DESCRIPTORS];
    int status = fd_receive(sandbox->state->control, fds, COUNT_OF(fds));
    if (status <= 0)
        return status;
    AUTO_CLOSE int counter = fds[WATCHER_COUNTER];
    void *writes = mmap(NULL, sizeof(write_counter), PROT_READ, MAP_SHARED, counter, 0);
    sandbox->sightings = fds[WATCHER_SIGHTINGS];
    sandbox->state->writes = writes == MAP_FAILED ? NULL : writes;
    return 0;
}

static uint64_t write_calls(struct sandbox_state *state)
{
    return state->writes ? *state->writes : 1;
}

static int release(struct sandbox *sandbox, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct sandbox_state *state = sandbox->state;
    struct str bundle;
    struct error report;
    if (fd_write_all(state->control, STR("G")) < 0 || take_watcher(sandbox) < 0 ||
        channel_read(&scratch, state->control, 2 * sizeof(report), NEVER, &bundle, err) < 0)
        return error_errno(err, "the sandbox ended before its program started");
    if (msg_take(&scratch, &bundle, MSG(error, &report), err) < 0)
        return -1;
    return report.text[0] ? error_set(err, "%s", report.text) : 0;
}

static void terminate(struct sandbox_state *state)
{
    send(state->control, "T", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static struct tree_usage usage(const struct sandbox *sandbox, size_t limit)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct sandbox_state *state = sandbox->state;
    int proc = state->fds[PID1_PROC];
    size_t files = usage_of_segments(state->segments);
    struct strv names = { 0 };
    struct strv pids = { 0 };
    EACH(folder, state->memory_folders)
        files += usage_of_tmpfs(*folder);
    if (!sandbox->reaper.ended && dir_names(&scratch, proc, &names) == 0)
        EACH(name, names)
            if (str_only(str_of(*name), DIGITS) && !str_is(str_of(*name), "1"))
                strv_add(&scratch, &pids, *name);
    return (struct tree_usage){ pids.len, usage_of_processes(proc, &pids, files, limit) };
}

/* Adds the time that each thread of a process has run. Returns whether that is known. */
static bool add_run_times(struct sha256 *sha, int proc, const char *pid)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_CLOSE int tasks = openat(proc, path_join(&scratch, pid, "task"), O_DIRECTORY | O_CLOEXEC);
    struct strv names;
    if (tasks < 0 || dir_names(&scratch, tasks, &names) < 0)
        return false;
    EACH(task, names) {
        char text[128];
        AUTO_CLOSE int fd =
            openat(tasks, path_join(&scratch, *task, "schedstat"), O_RDONLY | O_CLOEXEC);
        ssize_t len = fd < 0 ? -1 : read(fd, text, sizeof(text));
        if (len <= 0 || text[0] == '0') /* a kernel that keeps no count gives zeros */
            return false;
        sha256_add(sha, str_of(*task));
        sha256_add(sha, (struct str){ text, (size_t)len });
    }
    return true;
}

static struct hash activity(struct sandbox_state *state)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct hash unknown = { 0 };
    struct strv names;
    struct sha256 sha;
    size_t count = 0;
    if (dir_names(&scratch, state->fds[PID1_PROC], &names) < 0)
        return unknown;
    sha256_start(&sha);
    EACH(pid, names) {
        if (!str_only(str_of(*pid), DIGITS))
            continue;
        if (!add_run_times(&sha, state->fds[PID1_PROC], *pid))
            return unknown;
        count++;
    }
    return count ? sha256_finish(&sha) : unknown;
}

/* A task that works on a path is running, or in a sleep that the kernel shows as D. */
static bool threads_are_asleep(int proc, const char *pid)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_CLOSE int tasks = openat(proc, path_join(&scratch, pid, "task"), O_DIRECTORY | O_CLOEXEC);
    struct strv names;
    if (tasks < 0 || dir_names(&scratch, tasks, &names) < 0)
        return false;
    EACH(task, names) {
        char text[128] = ""; /* "ID (NAME) STATE", and then only numbers */
        AUTO_CLOSE int fd = openat(tasks, path_join(&scratch, *task, "stat"), O_RDONLY | O_CLOEXEC);
        if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
            return false;
        struct str rest = after_last(str_of(text), ')');
        if (!str_starts(rest, " S") && !str_starts(rest, " Z"))
            return false;
    }
    return true;
}

static bool is_asleep(struct sandbox_state *state)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv names;
    if (dir_names(&scratch, state->fds[PID1_PROC], &names) < 0)
        return false;
    EACH(pid, names)
        if (str_only(str_of(*pid), DIGITS) && !str_is(str_of(*pid), "1") &&
            !threads_are_asleep(state->fds[PID1_PROC], *pid))
            return false;
    return true;
}

static void close_state(struct sandbox_state *state)
{
    if (state->writes)
        munmap((void *)state->writes, sizeof(*state->writes));
    fd_close(&state->control);
    fd_close(&state->segments);
    EACH(folder, state->memory_folders)
        fd_close(folder);
    for (size_t i = 0; i < PID1_DESCRIPTORS; i++)
        fd_close(&state->fds[i]);
}

/* A read-only mount does not stop connect(). A recent Landlock does. */
static bool exposes_sockets(void)
{
    return landlock_abi() < LANDLOCK_UNIX;
}

/* Tries an empty sandbox. The error is in bubblewrap's words. */
static int probe(struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_SANDBOX struct sandbox sandbox = SANDBOX_CLOSED;
    struct sandbox_plan plan = { &namespaces_backend, &scratch,        .program = "",
                                 .cwd = "/",          .home = "/home", .resolver = "" };
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    AUTO_CLOSE int from_helper = -1;
    AUTO_CLOSE int errors = -1;
    struct str said;
    struct error ignored;
    if (nothing < 0)
        return error_errno(err, "cannot open /dev/null");
    if (fd_pipe(&from_helper, &errors, err) < 0)
        return -1;
    if (sandbox_start(&sandbox, &plan, (int[]){ nothing, nothing, errors }, err) == 0)
        return 0;
    fd_close(&errors);
    if (fd_read_all(&scratch, from_helper, "its output", 64 * KIB, &said, &ignored) == 0 &&
        said.len)
        error_set(err, "%.*s", STR_ARG(str_trim(said)));
    return -1;
}

const struct sandbox_backend namespaces_backend = {
    .name = "namespaces",
    .title = "namespaces",
    .absence = "there are no user namespaces here",
    .confines = true,
    .moves_files = true,
    .probe = probe,
    .exposes_sockets = exposes_sockets,
    .start = start,
    .take_over = take_over,
    .bind = bind_network,
    .network_fd = network_fd,
    .release = release,
    .terminate = terminate,
    .usage = usage,
    .activity = activity,
    .is_asleep = is_asleep,
    .write_calls = write_calls,
    .close = close_state,
};
