#include "trusted/worker/confine.h"

#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "trusted/sandbox/linux/calls.h"

pid_t confine_fork(struct error *err)
{
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(err, "cannot start a process");
    /* The parent may have died before the signal was asked for. */
    if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent))
        _exit(127);
    return pid;
}

void confine_close_others(const int *keep, size_t count)
{
    int highest = STDERR_FILENO;
    for (size_t i = 0; i < count; i++)
        highest = GREATER(highest, keep[i]);
    for (int fd = 0; fd < highest; fd++) {
        bool kept = fd == STDERR_FILENO;
        for (size_t i = 0; i < count; i++)
            kept |= keep[i] == fd;
        if (!kept)
            close(fd);
    }
    closefrom(highest + 1);
}

/* `sysinfo` is for qsort, and `futex` for the allocator. */
static const char *const allowed_calls[] = {
    "read",
    "write",
    "writev",
    "close",
    "poll",
    "ppoll",
    "ppoll_time64",
    "brk",
    "munmap",
    "mremap",
    "madvise",
    "futex",
    "sysinfo",
    "getrandom",
    "clock_gettime",
    "clock_gettime64",
    "restart_syscall",
    "rt_sigreturn",
    "sigaltstack",
    "getpid",
    "gettid",
    "exit",
    "exit_group",
};

static const char *const mapping_calls[] = { "mmap", "mmap2", "mprotect" };

static int add_rules(scmp_filter_ctx filter)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < COUNT_OF(allowed_calls); i++)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
                                  seccomp_syscall_resolve_name(allowed_calls[i]), 0);
    for (size_t i = 0; status == 0 && i < COUNT_OF(mapping_calls); i++)
        status =
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(mapping_calls[i]),
                             1, SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));
    return status;
}

static int add_listening_rules(scmp_filter_ctx filter)
{
    static const char *const calls[] = { "accept4", "recvmsg", "shutdown" };
    int status = add_rules(filter);
    for (size_t i = 0; status == 0 && i < COUNT_OF(calls); i++)
        status =
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(calls[i]), 0);
    return status;
}

int confine_calls(int (*allow)(void *filter), struct error *err)
{
    scmp_filter_ctx filter = calls_begin(SCMP_ACT_ERRNO(EPERM));
    if (calls_enforce(filter, filter ? allow(filter) : -ENOMEM) < 0)
        return error_errno(err, "cannot confine ourselves with seccomp");
    return 0;
}

static int confine(const int *keep, size_t count, int (*allow)(void *filter), struct error *err)
{
    confine_close_others(keep, count);
    for (char **variable = environ; variable && *variable; variable++)
        explicit_bzero(*variable, strlen(*variable));
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        return error_errno(err, "cannot guard our own memory");
    return confine_calls(allow, err);
}

int confine_to_descriptors(const int *keep, size_t count, struct error *err)
{
    return confine(keep, count, add_rules, err);
}

int confine_to_listening(const int *keep, size_t count, struct error *err)
{
    return confine(keep, count, add_listening_rules, err);
}

void confine_give_up(const struct error *err)
{
    struct arena arena = { 0 };
    struct str line = str_of(str_format(&arena, "pinlatch: %s\n", err->text));
    _exit(fd_write_all(STDERR_FILENO, line) < 0 ? 1 : 2);
}
