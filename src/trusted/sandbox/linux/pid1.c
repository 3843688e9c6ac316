#include "trusted/sandbox/linux/pid1.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "trusted/sandbox/linux/exec_policy.h"
#include "trusted/sandbox/linux/handover.h"
#include "trusted/worker/confine.h"

#define GAVE_UP 127

static int announce(int control)
{
    AUTO_CLOSE int network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int proc = open("/proc", O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int tmp = open("/tmp", O_PATH | O_CLOEXEC);
    int fds[] = { [INIT_NETWORK] = network, [INIT_PROC] = proc, [INIT_TMP] = tmp };
    return fd_send(control, fds, COUNT_OF(fds));
}

static _Noreturn void become_subject(const struct exec_policy *policy, int control, int report)
{
    struct error err;
    sigset_t none;
    char go;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (read(control, &go, 1) != 1)
        _exit(GAVE_UP);
    exec_policy_enter(policy, &err);
    handover_fail(report, &err);
}

static pid_t start_subject(const struct exec_policy *policy, int control)
{
    struct error err = { 0 };
    int report[2];
    pid_t subject = pipe2(report, O_CLOEXEC) < 0 ? -1 : fork();
    if (subject < 0)
        _exit(GAVE_UP);
    if (subject == 0)
        become_subject(policy, control, report[1]);
    close(report[1]);
    handover_failure(report[0], &err);
    if (fd_write_all(control, (struct str){ (const char *)&err, sizeof(err) }) < 0)
        _exit(GAVE_UP);
    return subject;
}

/* When process 1 ends, the kernel kills all the rest. */
static _Noreturn void reap(pid_t subject, int control, int signals)
{
    struct pollfd fds[] = { { control, POLLIN, 0 }, { signals, POLLIN, 0 } };
    for (;;) {
        struct signalfd_siginfo info;
        char order;
        int status;
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
            if (pid == subject)
                _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
        if (poll(fds, COUNT_OF(fds), -1) < 0 || (fds[0].revents && read(control, &order, 1) != 1) ||
            (fds[1].revents && read(signals, &info, sizeof(info)) < 0))
            _exit(GAVE_UP);
        if (fds[0].revents)
            kill(-1, SIGTERM);
    }
}

void pid1_main(char **argv)
{
    struct arena arena = { 0 };
    struct error err;
    struct str packed;
    sigset_t children;
    if (getpid() != 1 || !argv[1] || !argv[2])
        _exit(GAVE_UP);
    int control = (int)strtol(argv[2], NULL, 10);
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    /* We are less confined than the subject, so it must not get at our memory or descriptors. */
    if (fd_read_all(&arena, (int)strtol(argv[1], NULL, 10), "cage", SIZE_MAX, &packed, &err) < 0 ||
        close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) < 0 || announce(control) < 0 ||
        prctl(PR_SET_DUMPABLE, 0) < 0 || sigprocmask(SIG_BLOCK, &children, NULL) < 0)
        _exit(GAVE_UP);
    struct exec_policy policy = exec_policy_unpack(&arena, packed);
    pid_t subject = start_subject(&policy, control);
    confine_close_others(&control, 1);
    int signals = signalfd(-1, &children, 0);
    if (signals < 0)
        _exit(GAVE_UP);
    reap(subject, control, signals);
}
