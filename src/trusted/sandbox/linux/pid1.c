/* Process 1 of a sandbox. namespaces.h says what it and the monitor tell each other. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "core/message/channel.h"
#include "trusted/sandbox/linux/exec_policy.h"
#include "trusted/sandbox/linux/namespaces.h"

#define GAVE_UP 127

static int announce(int control)
{
    AUTO_CLOSE int network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int proc = open("/proc", O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int tmp = open("/tmp", O_PATH | O_CLOEXEC);
    int fds[] = { [PID1_NETWORK] = network, [PID1_PROC] = proc, [PID1_TMP] = tmp };
    return fd_send(control, fds, COUNT_OF(fds));
}

static _Noreturn void become_subject(const struct exec_policy *policy, int control, int report)
{
    struct error err;
    sigset_t none;
    char go;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    int status = exec_policy_apply(policy, &err); /* while the monitor sets up the network */
    if (read(control, &go, 1) != 1)
        _exit(GAVE_UP);
    if (status == 0)
        exec_policy_run(policy, &err);
    child_fail(report, &err);
}

static pid_t start_subject(const struct exec_policy *policy, int control)
{
    struct error err = { 0 };
    struct error unsent;
    int report[2];
    pid_t subject = pipe2(report, O_CLOEXEC) < 0 ? -1 : fork();
    if (subject < 0)
        _exit(GAVE_UP);
    if (subject == 0)
        become_subject(policy, control, report[1]);
    close(report[1]);
    child_failed(report[0], &err);
    if (channel_send(control, MSG(error, &err), NEVER, &unsent) < 0)
        _exit(GAVE_UP);
    return subject;
}

/* When process 1 ends, the kernel kills all the rest. */
static _Noreturn void reap(pid_t subject, int control, int signals)
{
    struct pollfd fds[] = { { control, POLLIN, 0 }, { signals, POLLIN, 0 } };
    for (;;) {
        char order;
        int status;
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
            if (pid == subject)
                _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
        if (poll(fds, COUNT_OF(fds), -1) < 0 || (fds[1].revents && os_signals_read(signals) < 0))
            _exit(GAVE_UP);
        if (!fds[0].revents)
            continue;
        if (read(control, &order, 1) != 1)
            _exit(GAVE_UP);
        kill(-1, SIGTERM);
    }
}

void pid1_main(char **argv)
{
    struct arena arena = { 0 };
    struct error err;
    struct str packed;
    struct exec_policy policy;
    if (getpid() != 1 || !argv[1] || !argv[2])
        _exit(GAVE_UP);
    os_name_process("pinlatch-init");
    int control = (int)strtol(argv[2], NULL, 10);
    if (fd_read_all(&arena, (int)strtol(argv[1], NULL, 10), "policy", SIZE_MAX, &packed, &err) <
            0 ||
        msg_take(&arena, &packed, MSG(exec_policy, &policy), &err) < 0)
        _exit(GAVE_UP);
    if (announce(control) < 0)
        _exit(GAVE_UP);
    /* We are less confined than the subject, so it must not get at our memory or descriptors. */
    if (os_close_on_exec_from(3) < 0 || os_hide_memory() < 0)
        _exit(GAVE_UP);

    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    if (sigprocmask(SIG_BLOCK, &children, NULL) < 0)
        _exit(GAVE_UP);
    pid_t subject = start_subject(&policy, control);
    fd_close_others(&control, 1);
    int signals = os_signals_open(&children);
    if (signals < 0)
        _exit(GAVE_UP);
    reap(subject, control, signals);
}
