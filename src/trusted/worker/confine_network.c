#include "trusted/worker/confine_network.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/sandbox/linux/landlock.h"
#include "trusted/worker/confine.h"

#define RESOLV_CONF "/etc/resolv.conf"

static const char *const readable_paths[] = {
    RESOLV_CONF,        "/etc/hosts", "/etc/host.conf", "/etc/gai.conf", "/etc/nsswitch.conf",
    "/etc/ld.so.cache", "/lib",       "/lib64",         "/usr/lib",      "/usr/lib64",
};

/* clang-format off */
static const char *const allowed_calls[] = {
    /* Descriptors that are open. */
    "read", "pread64", "write", "writev", "lseek", "_llseek", "close",
    "poll", "ppoll", "ppoll_time64",
    /* Sockets. The resolver binds one to ask for the host's addresses. */
    "accept4", "bind", "connect", "shutdown", "getsockname", "getsockopt", "setsockopt",
    "send", "sendto", "sendmsg", "sendmmsg", "recv", "recvfrom", "recvmsg",
    /* The resolver notices changed files, and loads the modules that nsswitch.conf names. */
    "stat", "stat64", "fstat", "fstat64", "newfstatat", "fstatat64", "statx", "uname",
    "brk", "mmap", "mmap2", "mprotect", "mremap", "munmap", "madvise",
    /* Threads. */
    "futex", "futex_time64", "rseq", "set_robust_list", "sched_getaffinity", "sched_yield",
    "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "restart_syscall",
    "getpid", "gettid", "exit", "exit_group",
    "clock_gettime", "clock_gettime64", "gettimeofday", "getrandom", "sysinfo",
};
/* clang-format on */

#define WRITING (O_ACCMODE | O_CREAT | O_TRUNC)
#define IS(argument, value)                                                                        \
    {                                                                                              \
        argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value                                            \
    }
#define LACKS(argument, bits)                                                                      \
    {                                                                                              \
        argument, SCMP_CMP_MASKED_EQ, bits, 0                                                      \
    }
#define HAS(argument, bits)                                                                        \
    {                                                                                              \
        argument, SCMP_CMP_MASKED_EQ, bits, bits                                                   \
    }

/* No Unix sockets, since D-Bus or Docker would run anything for us. The resolver does without its
 * daemons, and asks the name servers itself. */
static const struct {
    const char *call;
    unsigned count;
    struct scmp_arg_cmp when[2];
} limited_calls[] = {
    { "open", 1, { LACKS(1, WRITING) } },
    { "openat", 1, { LACKS(2, WRITING) } },
    { "clone", 1, { HAS(0, CLONE_THREAD) } },
    { "socket", 1, { IS(0, AF_INET) } },
    { "socket", 1, { IS(0, AF_INET6) } },
    { "socket", 2, { IS(0, AF_NETLINK), IS(2, NETLINK_ROUTE) } },
    { "ioctl", 1, { IS(1, FIONREAD) } },
};

static int add_rules(scmp_filter_ctx filter)
{
    /* A filter cannot see the flags of clone3. This answer makes the C library use clone. */
    int status = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    for (size_t i = 0; status == 0 && i < COUNT_OF(allowed_calls); i++)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
                                  seccomp_syscall_resolve_name(allowed_calls[i]), 0);
    for (size_t i = 0; status == 0 && i < COUNT_OF(limited_calls); i++)
        status = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW,
                                        seccomp_syscall_resolve_name(limited_calls[i].call),
                                        limited_calls[i].count, limited_calls[i].when);
    return status;
}

/* libcurl wakes itself through a pipe or a pair of sockets. A pair of streams cannot be connected
 * to anything else. A login listens for the browser. */
static int add_http_rules(scmp_filter_ctx filter)
{
    int status = add_rules(filter);
    for (const char *const *call = WORDS("pipe", "pipe2", "eventfd2", "getpeername", "listen",
                                         "getuid", "geteuid", "getgid", "getegid");
         status == 0 && *call; call++)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(*call), 0);
    for (unsigned command = F_GETFD; status == 0 && command <= F_SETFL; command++)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
                                  SCMP_A1(SCMP_CMP_EQ, command));
    return status ? status
                  : seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socketpair), 1,
                                     SCMP_A1(SCMP_CMP_MASKED_EQ, 0xf, SOCK_STREAM));
}

/* A rule follows a file and not its name. Network managers link resolv.conf into a folder of their
 * own under /run, and replace it there whenever the network changes. */
static int allow_replacements(struct ruleset *rules, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *target;
    struct error ignored;
    if (path_resolve(&scratch, RESOLV_CONF, &target, &ignored) < 0)
        return 0;
    const char *folder = path_parent(&scratch, target);
    return str_starts(str_of(folder), "/run/") ? ruleset_allow(rules, folder, LANDLOCK_READ, err)
                                               : 0;
}

static int limit_reading(struct error *err)
{
    struct ruleset rules;
    if (!landlock_abi())
        return 0;
    int status = ruleset_open(&rules, false, err);
    for (size_t i = 0; status == 0 && i < COUNT_OF(readable_paths); i++)
        status = ruleset_allow(&rules, readable_paths[i], LANDLOCK_READ, err);
    if (status == 0)
        status = allow_replacements(&rules, err);
    if (status == 0)
        status = ruleset_enforce(&rules, err);
    fd_close(&rules.fd);
    return status;
}

/* With root's, the sockets that we allow could rearrange the host's network. */
static int drop_capabilities(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    return (int)syscall(SYS_capset, &header, none);
}

static int confine(const int *keep, size_t count, int (*allow)(void *filter), struct error *err)
{
    confine_close_others(keep, count);
    for (char **variable = environ; variable && *variable; variable++)
        explicit_bzero(*variable, strlen(*variable));
    if (drop_capabilities() < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
        return error_errno(err, "cannot give up our privileges");
    return limit_reading(err) < 0 ? -1 : confine_calls(allow, err);
}

int confine_to_network(const int *keep, size_t count, struct error *err)
{
    return confine(keep, count, add_rules, err);
}

int confine_to_http(const int *keep, size_t count, struct error *err)
{
    return confine(keep, count, add_http_rules, err);
}
