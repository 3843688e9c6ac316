#include "trusted/sandbox/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "trusted/sandbox/linux/bubblewrap.h"
#include "trusted/sandbox/linux/exec_policy.h"
#include "trusted/sandbox/linux/handover.h"
#include "trusted/sandbox/linux/landlock.h"
#include "trusted/sandbox/linux/pid1.h"

const char *sandbox_mode_name(enum sandbox_mode mode)
{
    return mode == SANDBOX_NAMESPACES ? "namespaces"
           : mode == SANDBOX_LANDLOCK ? "landlock"
                                      : "none";
}

static struct exec_policy exec_policy_of(struct arena *arena, const struct sandbox_plan *plan)
{
    bool in_namespaces = plan->mode == SANDBOX_NAMESPACES;
    struct exec_policy policy = { .program = plan->program,
                                  .cwd = plan->cwd,
                                  .argv = plan->argv,
                                  .environment = plan->environment,
                                  .ports = plan->installer_ports,
                                  .memory = plan->memory,
                                  .filter = { plan->may_fork, in_namespaces,
                                              plan->installer_ports.len } };
    EACH(mount, plan->view.mounts) {
        const char *path =
            in_namespaces ? mount->path : str_format(arena, "/proc/self/fd/%d", mount->fd);
        if (mount->kind == MOUNT_READ || mount->kind == MOUNT_WRITE)
            strv_add(arena,
                     mount->is_socket             ? &policy.sockets
                     : mount->kind == MOUNT_WRITE ? &policy.writable
                                                  : &policy.readable,
                     path);
    }
    return policy;
}

static int start_in_namespaces(struct arena *arena, struct sandbox *sandbox,
                               const struct sandbox_plan *plan, const int stdio[3],
                               struct error *err)
{
    __attribute__((cleanup(bubblewrap_close))) struct bubblewrap bubblewrap = { 0 };
    struct exec_policy policy = exec_policy_of(arena, plan);
    AUTO_CLOSE int theirs = -1;
    int fds[INIT_DESCRIPTORS];
    strv_add_all(arena, &policy.writable, WORDS("/tmp", "/dev", plan->home));
    if (fd_socket_pair(SOCK_STREAM, &sandbox->control, &theirs, err) < 0 ||
        bubblewrap_prepare(arena, plan, exec_policy_pack(arena, &policy), theirs, &bubblewrap,
                           err) < 0 ||
        reaper_start(&sandbox->reaper, stdio, bubblewrap_exec, &bubblewrap, err) < 0)
        return -1;
    fd_close(&theirs);
    if (fd_receive(sandbox->control, fds, COUNT_OF(fds)) <= 0) {
        reaper_kill(&sandbox->reaper);
        error_set(err, "bubblewrap could not set up the sandbox");
        return error_because(err, ERR_SANDBOX_SETUP);
    }
    sandbox->network = fds[INIT_NETWORK];
    sandbox->proc = fds[INIT_PROC];
    sandbox->tmp = fds[INIT_TMP];
    return 0;
}

static int enter_exec_policy(const void *policy, struct error *err)
{
    return exec_policy_enter(policy, err);
}

static int check_enforceable(const struct sandbox_plan *plan, struct error *err)
{
    int needed = plan->installer_ports.len ? LANDLOCK_TCP : LANDLOCK_TRUNCATE;
    if (landlock_abi() < needed)
        return error_refuse(err,
                            "doing without them takes Landlock ABI %d, where this kernel has %d",
                            needed, landlock_abi());
    EACH(mount, plan->view.mounts)
        if (mount->kind == MOUNT_COVER || (mount->kind == MOUNT_HIDDEN && mount->is_dir))
            return error_refuse(err, "Landlock alone cannot keep %s %s", mount->path,
                                mount->kind == MOUNT_COVER ? "read-only inside a writable grant"
                                                           : "out of sight");
    return 0;
}

static int start_under_landlock(struct arena *arena, struct sandbox *sandbox,
                                const struct sandbox_plan *plan, const int stdio[3],
                                struct error *err)
{
    if (check_enforceable(plan, err) < 0)
        return error_because(err, ERR_CANNOT_ENFORCE);
    struct exec_policy policy = exec_policy_of(arena, plan);
    struct strv system = view_system_paths(arena);
    strv_add_all(arena, &policy.readable, system.at);
    strv_add_all(arena, &policy.readable,
                 WORDS("/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/proc/self",
                       "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/dev/random",
                       "/dev/urandom"));
    strv_add_all(arena, &policy.writable, WORDS("/dev/null", "/dev/zero", "/dev/full"));
    if (plan->installer_ports.len)
        strv_add_all(arena, &policy.readable,
                     WORDS("/etc/resolv.conf", "/etc/hosts", "/etc/gai.conf"));
    return reaper_start(&sandbox->reaper, stdio, enter_exec_policy, &policy, err);
}

static int exec_plainly(const void *context, struct error *err)
{
    const struct sandbox_plan *plan = context;
    if (plan->cwd && chdir(plan->cwd) < 0)
        return error_errno(err, "cannot enter %s", plan->cwd);
    execve(plan->program, (char *const *)plan->argv.at, (char *const *)plan->environment.at);
    return error_errno(err, "cannot run %s", plan->program);
}

int sandbox_start(struct sandbox *sandbox, struct sandbox_plan *plan, const int stdio[3],
                  struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    *sandbox = (struct sandbox)SANDBOX_CLOSED;
    view_sort(&plan->view);
    if (plan->mode == SANDBOX_NAMESPACES)
        return start_in_namespaces(&scratch, sandbox, plan, stdio, err);
    if (plan->mode == SANDBOX_LANDLOCK)
        return start_under_landlock(&scratch, sandbox, plan, stdio, err);
    return reaper_start(&sandbox->reaper, stdio, exec_plainly, plan, err);
}

int sandbox_release(struct sandbox *sandbox, struct error *err)
{
    struct error report;
    if (sandbox->control < 0)
        return 0;
    fd_close(&sandbox->network);
    if (fd_write_all(sandbox->control, STR("G")) < 0 ||
        fd_read_exactly(sandbox->control, &report, sizeof(report)) < 0)
        return error_errno(err, "the sandbox ended before its program started");
    return report.text[0] ? error_set(err, "%.*s", (int)sizeof(report.text) - 1, report.text) : 0;
}

void sandbox_terminate(struct sandbox *sandbox)
{
    if (sandbox->control >= 0)
        send(sandbox->control, "T", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    else
        reaper_terminate(&sandbox->reaper);
}

void sandbox_close(struct sandbox *sandbox)
{
    reaper_kill(&sandbox->reaper);
    fd_close(&sandbox->control);
    fd_close(&sandbox->network);
    fd_close(&sandbox->proc);
    fd_close(&sandbox->tmp);
}

int sandbox_probe_namespaces(struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    __attribute__((cleanup(sandbox_close))) struct sandbox sandbox = SANDBOX_CLOSED;
    struct sandbox_plan plan = { .program = "", .cwd = "/", .home = "/home", .resolver = "" };
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    AUTO_CLOSE int hear = -1;
    AUTO_CLOSE int tell = -1;
    struct str said;
    struct error ignored;
    if (fd_pipe(&hear, &tell, err) < 0)
        return -1;
    if (sandbox_start(&sandbox, &plan, (int[]){ nothing, nothing, tell }, err) == 0)
        return 0;
    fd_close(&tell);
    if (fd_read_all(&scratch, hear, "its output", 64 * KIB, &said, &ignored) == 0 && said.len)
        error_set(err, "%.*s", STR_ARG(str_trim(said)));
    return -1;
}
