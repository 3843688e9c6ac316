/* A subject is any program, so this is a list of what is denied. A call made for another
 * architecture, x32 among them, kills the caller: that is libseccomp's default. */
#include "trusted/sandbox/linux/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/str.h"
#include "trusted/sandbox/linux/calls.h"
#include "trusted/sandbox/linux/landlock.h"

/* The kernel reads an int argument's low half only, so the high half must not decide. */
#define INT_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, 0xffffffff, (scmp_datum_t)(value))
#define HAS_BITS(index, bits) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, bits, bits)

/* Newer than libseccomp's tables may be. From 424 on, all architectures share their numbers. */
enum {
    CALL_FCHMODAT2 = 452,
    CALL_SETXATTRAT = 463,
    CALL_REMOVEXATTRAT = 466,
    CALL_OPEN_TREE_ATTR = 467,
    CALL_FILE_SETATTR = 469,
};

struct builder {
    scmp_filter_ctx filter;
    int status;
    int landlock; /* its ABI */
};

static void deny_if(struct builder *b, int code, int call, unsigned count,
                    const struct scmp_arg_cmp *conditions)
{
    if (b->status == 0)
        b->status = seccomp_rule_add_array(b->filter, SCMP_ACT_ERRNO((unsigned)code), call, count,
                                           conditions);
}

#define DENY_IF(b, code, call, ...)                                                                \
    deny_if(b, code, call, COUNT_OF(((struct scmp_arg_cmp[]){ __VA_ARGS__ })),                     \
            (struct scmp_arg_cmp[]){ __VA_ARGS__ })

static void deny(struct builder *b, int code, const char *const *calls)
{
    for (; *calls; calls++)
        deny_if(b, code, seccomp_syscall_resolve_name(*calls), 0, NULL);
}

static void deny_ways_out(struct builder *b)
{
    /* io_uring works round every filter, and clone3 hides its flags from one. Programs fall back
     * when they are told that these do not exist. */
    deny(b, ENOSYS, WORDS("io_uring_setup", "io_uring_enter", "io_uring_register", "clone3"));
    deny(b, EPERM,
         WORDS("unshare", "setns", "mount", "umount2", "pivot_root", "chroot", "open_tree",
               "move_mount", "fsopen", "fsconfig", "fsmount", "fspick", "mount_setattr",
               "open_by_handle_at", "ptrace", "process_vm_readv", "process_vm_writev",
               "process_madvise", "pidfd_getfd", "kcmp", "keyctl", "add_key", "request_key", "bpf",
               "perf_event_open", "userfaultfd", "syslog", "fanotify_init"));
    deny_if(b, EPERM, CALL_OPEN_TREE_ATTR, 0, NULL);
    DENY_IF(b, EPERM, SCMP_SYS(clone), HAS_BITS(0, CLONE_NEWUSER));
    DENY_IF(b, EPERM, SCMP_SYS(ioctl), INT_IS(1, TIOCSTI));
    DENY_IF(b, EPERM, SCMP_SYS(ioctl), INT_IS(1, TIOCLINUX));
}

/* A set-user-id file would let others be this user. Set-group-id stays, for shared folders. */
static void deny_set_id(struct builder *b)
{
    const struct {
        int call;
        unsigned mode;
    } calls[] = { { SCMP_SYS(chmod), 1 },  { SCMP_SYS(fchmod), 1 }, { SCMP_SYS(fchmodat), 2 },
                  { CALL_FCHMODAT2, 2 },   { SCMP_SYS(creat), 1 },  { SCMP_SYS(mknod), 1 },
                  { SCMP_SYS(mknodat), 2 } };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        DENY_IF(b, EPERM, calls[i].call, HAS_BITS(calls[i].mode, S_ISUID));
    DENY_IF(b, EPERM, SCMP_SYS(open), HAS_BITS(1, O_CREAT), HAS_BITS(2, S_ISUID));
    DENY_IF(b, EPERM, SCMP_SYS(openat), HAS_BITS(2, O_CREAT), HAS_BITS(3, S_ISUID));
}

static void deny_socket_families(struct builder *b, const struct filter_rules *rules)
{
    bool internet = rules->in_namespaces || rules->is_installer;
    bool local = rules->in_namespaces || b->landlock >= LANDLOCK_UNIX;
    for (int family = 0; family <= AF_NETLINK; family++) {
        bool is_internet = family == AF_INET || family == AF_INET6 || family == AF_NETLINK;
        if (!(is_internet ? internet : family == AF_UNIX && local))
            DENY_IF(b, is_internet || family == AF_UNIX ? EACCES : EAFNOSUPPORT, SCMP_SYS(socket),
                    SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)family));
    }
    /* This also takes in every value with a high bit set. */
    DENY_IF(b, EAFNOSUPPORT, SCMP_SYS(socket), SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    DENY_IF(b, EAFNOSUPPORT, SCMP_SYS(socketpair), SCMP_A0(SCMP_CMP_NE, AF_UNIX));
    if (internet) /* of netlink, only the list of interfaces */
        DENY_IF(b, EACCES, SCMP_SYS(socket), SCMP_A0(SCMP_CMP_EQ, AF_NETLINK),
                SCMP_A2(SCMP_CMP_NE, 0));
    /* One end of a datagram pair can still be pointed at any path. SOCK_RAW is one too. */
    if (!local)
        DENY_IF(b, EACCES, SCMP_SYS(socketpair), SCMP_A1(SCMP_CMP_MASKED_EQ, 0x6, SOCK_DGRAM));
}

/* With no namespaces, other processes are in sight, and Landlock leaves these alone. */
static void deny_reaching_others(struct builder *b)
{
    scmp_datum_t self = (scmp_datum_t)getpid();
    deny(b, EPERM,
         WORDS("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl", "msgget",
               "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink", "setpriority", "ioprio_set",
               "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"));
    DENY_IF(b, EPERM, SCMP_SYS(prlimit64), SCMP_A0(SCMP_CMP_NE, 0));
    if (b->landlock >= LANDLOCK_SCOPES)
        return;
    deny(b, EPERM, WORDS("tkill", "pidfd_send_signal", "rt_sigqueueinfo", "rt_tgsigqueueinfo"));
    DENY_IF(b, EPERM, SCMP_SYS(kill), SCMP_A0(SCMP_CMP_NE, self));
    DENY_IF(b, EPERM, SCMP_SYS(tgkill), SCMP_A0(SCMP_CMP_NE, self));
    DENY_IF(b, EPERM, SCMP_SYS(fcntl), INT_IS(1, F_SETOWN));
    DENY_IF(b, EPERM, SCMP_SYS(fcntl), INT_IS(1, F_SETOWN_EX));
    DENY_IF(b, EPERM, SCMP_SYS(ioctl), INT_IS(1, FIOSETOWN));
    DENY_IF(b, EPERM, SCMP_SYS(ioctl), INT_IS(1, SIOCSPGRP));
}

/* Landlock does not cover these either, and by path they reach any file that the user owns. */
static void deny_metadata_by_path(struct builder *b)
{
    const int newer[] = { CALL_FCHMODAT2, CALL_SETXATTRAT, CALL_REMOVEXATTRAT, CALL_FILE_SETATTR };
    deny(b, EPERM,
         WORDS("chmod", "fchmodat", "chown", "lchown", "fchownat", "setxattr", "lsetxattr",
               "removexattr", "lremovexattr", "utime", "utimes", "futimesat"));
    for (size_t i = 0; i < COUNT_OF(newer); i++)
        deny_if(b, EPERM, newer[i], 0, NULL);
    DENY_IF(b, EPERM, SCMP_SYS(utimensat), SCMP_A1(SCMP_CMP_NE, 0));
}

int filter_apply(const struct filter_rules *rules, struct error *err)
{
    struct builder b = { .landlock = landlock_abi() };
    b.filter = calls_begin(SCMP_ACT_ALLOW);
    b.status = b.filter ? 0 : -ENOMEM;
    deny_ways_out(&b);
    deny_socket_families(&b, rules);
    if (!rules->in_namespaces)
        deny_reaching_others(&b);
    if (!rules->in_namespaces && !rules->is_installer)
        deny_metadata_by_path(&b);
    deny_set_id(&b);
    if (!rules->may_fork) {
        deny(&b, EPERM, WORDS("fork", "vfork"));
        DENY_IF(&b, EPERM, SCMP_SYS(clone), SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0));
    }
    if (calls_enforce(b.filter, b.status) < 0)
        return error_errno(err, "cannot apply the seccomp filter");
    return 0;
}
