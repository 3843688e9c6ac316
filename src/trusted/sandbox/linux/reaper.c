#include "trusted/sandbox/linux/reaper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "trusted/sandbox/linux/handover.h"
#include "trusted/sandbox/linux/usage.h"
#include "trusted/worker/confine.h"

static int prepare_child(const int stdio[3], struct error *err)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    if (sigprocmask(SIG_SETMASK, &none, NULL) < 0 || setsid() < 0)
        return error_errno(err, "cannot start a session");
    for (int fd = 0; fd < 3; fd++)
        if (dup2(stdio[fd], fd) < 0)
            return error_errno(err, "cannot pass on descriptor %d", fd);
    if (close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
        return error_errno(err, "cannot close inherited descriptors (Linux 5.11 is needed)");
    return 0;
}

/* Only we can reap our children, so no id here can have passed to another process. */
static void kill_children(void)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv names;
    struct error ignored;
    if (dir_list(&scratch, "/proc", &names, &ignored) == 0)
        EACH(name, names)
            if (**name >= '1' && **name <= '9' &&
                usage_parent_of((pid_t)strtol(*name, NULL, 10)) == getpid())
                kill((pid_t)strtol(*name, NULL, 10), SIGKILL);
}

/* Each death hands us that process's children, so this goes on until there are none. */
static int kill_tree(pid_t child)
{
    int status = 0;
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (reaped == 0) {
            kill_children();
            poll(NULL, 0, 2);
        }
    }
    return status;
}

/* Reaps orphans. The child is left a zombie, which keeps its id and its group's ours. */
static bool child_has_ended(pid_t child)
{
    for (;;) {
        siginfo_t info = { 0 };
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == child)
            return true;
        if (info.si_pid == 0)
            return false;
        waitpid(info.si_pid, NULL, 0);
    }
}

static void watch(pid_t child, int lifeline, int signals)
{
    struct pollfd fds[] = { { lifeline, POLLIN, 0 }, { signals, POLLIN, 0 } };
    while (!child_has_ended(child) && (poll(fds, COUNT_OF(fds), -1) >= 0 || errno == EINTR)) {
        struct signalfd_siginfo info;
        char order;
        if (fds[1].revents && (read(signals, &info, sizeof(info)) < 0 || info.ssi_signo != SIGCHLD))
            return;
        if (fds[0].revents && read(lifeline, &order, 1) != 1)
            return;
        if (fds[0].revents)
            kill(-child, SIGTERM);
    }
}

static _Noreturn void keep(const int stdio[3], reaper_exec *exec, const void *context, int lifeline,
                           int report)
{
    struct error err;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGHUP);
    int signals = sigprocmask(SIG_BLOCK, &set, NULL) < 0 ? -1 : signalfd(-1, &set, SFD_CLOEXEC);
    if (signals < 0 || setsid() < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) {
        error_errno(&err, "cannot watch over a child");
        handover_fail(report, &err);
    }
    pid_t child = confine_fork(&err);
    if (child == 0 && prepare_child(stdio, &err) == 0)
        exec(context, &err);
    if (child <= 0)
        handover_fail(report, &err);

    confine_close_others((int[]){ lifeline, signals }, 2);
    watch(child, lifeline, signals);
    int status = kill_tree(child);
    send(lifeline, &status, sizeof(status), MSG_NOSIGNAL);
    _exit(0);
}

int reaper_start(struct reaper *reaper, const int stdio[3], reaper_exec *exec, const void *context,
                 struct error *err)
{
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    AUTO_CLOSE int hear = -1;
    AUTO_CLOSE int tell = -1;
    *reaper = (struct reaper)REAPER_NONE;
    if (fd_socket_pair(SOCK_STREAM, &ours, &theirs, err) < 0 || fd_pipe(&hear, &tell, err) < 0)
        return -1;

    pid_t pid = fork();
    if (pid < 0)
        return error_errno(err, "cannot start a process");
    if (pid == 0)
        keep(stdio, exec, context, theirs, tell);
    *reaper = (struct reaper){ .pid = pid, .lifeline = fd_take(&ours) };
    fd_close(&tell);
    fd_close(&theirs);
    if (!handover_failure(hear, err))
        return 0;
    reaper_kill(reaper);
    return -1;
}

bool reaper_wait(struct reaper *reaper, int timeout)
{
    struct pollfd fd = { reaper->lifeline, POLLIN, 0 };
    if (reaper->lifeline >= 0 && poll(&fd, 1, timeout) > 0) {
        if (fd_read_exactly(reaper->lifeline, &reaper->status, sizeof(reaper->status)) < 0)
            reaper->status = SIGKILL; /* the reaper was killed, and took the child with it */
        reaper->ended = true;
        fd_close(&reaper->lifeline);
        waitpid(reaper->pid, NULL, 0);
    }
    return reaper->lifeline < 0;
}

void reaper_terminate(struct reaper *reaper)
{
    if (reaper->lifeline >= 0)
        send(reaper->lifeline, "T", 1, MSG_NOSIGNAL);
}

void reaper_kill(struct reaper *reaper)
{
    if (reaper->lifeline >= 0)
        shutdown(reaper->lifeline, SHUT_WR);
    while (!reaper_wait(reaper, -1))
        continue;
}
