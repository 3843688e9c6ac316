/* Our own code makes few system calls, so these are lists of what is allowed. */
#include "trusted/sandbox/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"
#include "base/path.h"
#include "trusted/sandbox/linux/restrict.h"

#define RESOLV_CONF "/etc/resolv.conf"
#define WRITING (O_ACCMODE | O_CREAT | O_TRUNC)

static void allow(struct filter *f, const char *const *calls)
{
    filter_add_all(f, SCMP_ACT_ALLOW, calls);
}

#define ALLOW_IF(f, call, ...) FILTER_ADD_IF(f, SCMP_ACT_ALLOW, SCMP_SYS(call), __VA_ARGS__)

static void allow_network(struct filter *f)
{
    /* No Unix sockets, since D-Bus or Docker would run anything for us. The resolver does without
     * its daemons, and asks the name servers itself. It binds a netlink socket to ask for the
     * host's addresses. */
    ALLOW_IF(f, socket, INT_IS(0, AF_INET));
    ALLOW_IF(f, socket, INT_IS(0, AF_INET6));
    ALLOW_IF(f, socket, INT_IS(0, AF_NETLINK), INT_IS(2, NETLINK_ROUTE));
    ALLOW_IF(f, ioctl, INT_IS(1, FIONREAD));
    allow(f,
          WORDS("accept4", "bind", "connect", "shutdown", "getsockname", "getsockopt", "setsockopt",
                "send", "sendto", "sendmsg", "sendmmsg", "recv", "recvfrom", "recvmsg"));

    /* The resolver notices changed files, and loads the modules that nsswitch.conf names. */
    ALLOW_IF(f, open, LACKS_BITS(1, WRITING));
    ALLOW_IF(f, openat, LACKS_BITS(2, WRITING));
    allow(f,
          WORDS("pread64", "lseek", "_llseek", "stat", "stat64", "fstat", "fstat64", "newfstatat",
                "fstatat64", "statx", "uname", "gettimeofday", "mmap", "mmap2", "mprotect"));

    /* Threads. A filter cannot see the flags of clone3, and ENOSYS makes libc use clone. */
    filter_add_all(f, SCMP_ACT_ERRNO(ENOSYS), WORDS("clone3"));
    ALLOW_IF(f, clone, HAS_BITS(0, CLONE_THREAD));
    allow(f, WORDS("futex_time64", "rseq", "set_robust_list", "sched_getaffinity", "sched_yield",
                   "rt_sigaction", "rt_sigprocmask"));
}

/* libcurl wakes itself through a pipe or a pair of sockets. A pair of streams cannot be connected
 * to anything else. A login listens for the browser. */
static void allow_http(struct filter *f)
{
    allow(f, WORDS("pipe", "pipe2", "eventfd2", "getpeername", "listen", "getuid", "geteuid",
                   "getgid", "getegid"));
    for (unsigned command = F_GETFD; command <= F_SETFL; command++)
        ALLOW_IF(f, fcntl, SCMP_A1(SCMP_CMP_EQ, command));
    ALLOW_IF(f, socketpair, SCMP_A1(SCMP_CMP_MASKED_EQ, 0xf, SOCK_STREAM));
}

static int read_only_resolver_files(struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct landlock_rules rules = { 0 };
    const char *target;
    struct error ignored;
    strv_add_all(&scratch, &rules.readable,
                 WORDS(RESOLV_CONF, "/etc/hosts", "/etc/host.conf", "/etc/gai.conf",
                       "/etc/nsswitch.conf", "/etc/ld.so.cache", "/lib", "/lib64", "/usr/lib",
                       "/usr/lib64"));
    /* A rule follows a file and not its name. Network managers link resolv.conf into a folder of
     * their own under /run, and replace it there whenever the network changes. */
    if (path_resolve(&scratch, RESOLV_CONF, &target, &ignored) == 0) {
        const char *folder = path_parent(&scratch, target);
        if (str_starts(str_of(folder), "/run/"))
            strv_add(&scratch, &rules.readable, folder);
    }
    return landlock_enforce(&rules, err);
}

int confine_self(enum confinement confinement, const int *keep, size_t count, struct error *err)
{
    bool has_network = confinement == CONFINE_NETWORK || confinement == CONFINE_HTTP;
    fd_close_others(keep, count);
    for (char **variable = environ; variable && *variable; variable++)
        explicit_bzero(*variable, strlen(*variable));
    /* With root's capabilities, the sockets that we allow could rearrange the host's network. */
    if (has_network && capabilities_drop() < 0)
        return error_errno(err, "cannot give up our privileges");
    if (os_hide_memory() < 0)
        return error_errno(err, "cannot guard our own memory");
    if (has_network && landlock_abi() && read_only_resolver_files(err) < 0)
        return -1;

    struct filter f = filter_begin(SCMP_ACT_ERRNO(EPERM));
    /* `sysinfo` is for qsort, and `futex` for the allocator. */
    allow(&f, WORDS("read", "write", "writev", "close", "poll", "ppoll", "ppoll_time64", "brk",
                    "munmap", "mremap", "madvise", "futex", "sysinfo", "getrandom", "clock_gettime",
                    "clock_gettime64", "restart_syscall", "rt_sigreturn", "sigaltstack", "getpid",
                    "gettid", "exit", "exit_group"));
    if (has_network) {
        allow_network(&f);
    } else {
        ALLOW_IF(&f, mmap, LACKS_BITS(2, PROT_EXEC));
        ALLOW_IF(&f, mmap2, LACKS_BITS(2, PROT_EXEC));
        ALLOW_IF(&f, mprotect, LACKS_BITS(2, PROT_EXEC));
    }
    if (confinement == CONFINE_RECEIVING)
        allow(&f, WORDS("recvmsg"));
    if (confinement == CONFINE_LISTENING)
        allow(&f, WORDS("accept4", "recvmsg", "shutdown"));
    if (confinement == CONFINE_HTTP)
        allow_http(&f);
    if (filter_enforce(&f) < 0)
        return error_errno(err, "cannot confine ourselves with seccomp");
    return 0;
}
