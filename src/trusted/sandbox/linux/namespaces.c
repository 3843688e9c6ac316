/* The back end as the monitor sees it. */
#include "trusted/sandbox/linux/namespaces.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "core/message/channel.h"
#include "trusted/sandbox/linux/exec_policy.h"

struct sandbox_state {
    int control;
    int fds[PID1_DESCRIPTORS];
};

static int start(struct sandbox *sandbox, const struct sandbox_plan *plan, const int stdio[3],
                 struct error *err)
{
    struct exec_policy policy = exec_policy_of(plan, true);
    struct buf packed = { .arena = plan->arena };
    struct sandbox_state *state = ARENA_NEW(plan->arena, struct sandbox_state);
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    strv_add(plan->arena, &policy.landlock.readable, "/");
    strv_add_all(plan->arena, &policy.landlock.writable, WORDS("/tmp", "/dev", plan->home));
    msg_add(&packed, MSG(exec_policy, &policy));
    if (fd_socket_pair(SOCK_STREAM, &ours, &theirs, err) < 0)
        return -1;
    if (bubblewrap_start(&sandbox->reaper, plan, buf_str(&packed), theirs, stdio, err) < 0)
        return -1;
    fd_close(&theirs);
    if (fd_receive(ours, state->fds, PID1_DESCRIPTORS) <= 0) {
        reaper_kill(&sandbox->reaper);
        error_set(err, "bubblewrap could not set up the sandbox");
        return error_because(err, ERR_SANDBOX_SETUP);
    }
    state->control = fd_take(&ours);
    sandbox->state = state;
    sandbox->tmp = fd_take(&state->fds[PID1_TMP]);
    return 0;
}

static int bind_network(struct sandbox_state *state, struct sandbox_network *network,
                        struct error *err)
{
    return netns_bind(state->fds[PID1_NETWORK], network, err);
}

static int release(struct sandbox_state *state, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str bundle;
    struct error report;
    fd_close(&state->fds[PID1_NETWORK]);
    if (fd_write_all(state->control, STR("G")) < 0 ||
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

static void close_state(struct sandbox_state *state)
{
    fd_close(&state->control);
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
    .own_processes = 2, /* bubblewrap and process 1 */
    .probe = probe,
    .exposes_sockets = exposes_sockets,
    .start = start,
    .bind = bind_network,
    .release = release,
    .terminate = terminate,
    .activity = activity,
    .close = close_state,
};
