#include "trusted/sandbox/linux/restrict.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"

#define PATIENCE 500000 /* microseconds of processor time, for what takes a thousand */
#define PROGRAM_MAX 1024
#define API_WITH_NOTIFY 5 /* one of libseccomp's levels */

/* Linux 5.19: once the listener has taken up a call, no signal makes the call fail with EINTR. */
#define WAIT_KILLABLE (1UL << 5)

/* When an allocation fails, libseccomp 2.5 may leave rules out and report success, or loop for
 * ever. So its program is loaded only if malloc has not complained, and a timer ends the loop. */
static void end_after(suseconds_t time)
{
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = time }, NULL);
}

struct filter filter_begin(uint32_t otherwise)
{
    end_after(PATIENCE);
    seccomp_api_set(API_WITH_NOTIFY); /* or it would probe; load() finds what the kernel lacks */
    errno = 0;
    scmp_filter_ctx rules = seccomp_init(otherwise);
    return (struct filter){ rules, rules ? 0 : -ENOMEM };
}

void filter_add(struct filter *f, uint32_t action, int call, unsigned count,
                const struct scmp_arg_cmp *conditions)
{
    if (f->status == 0)
        f->status = seccomp_rule_add_array(f->rules, action, call, count, conditions);
}

void filter_add_all(struct filter *f, uint32_t action, const char *const *calls)
{
    for (; *calls; calls++)
        filter_add(f, action, seccomp_syscall_resolve_name(*calls), 0, NULL);
}

void filter_add_forks(struct filter *f, uint32_t action)
{
    filter_add_all(f, action, WORDS("fork", "vfork"));
    FILTER_ADD_IF(f, action, SCMP_SYS(clone), LACKS_BITS(0, CLONE_THREAD));
}

/* Returns a negated errno value, as libseccomp does. */
static int compile(scmp_filter_ctx filter, struct sock_fprog *out)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return -errno;
    AUTO_CLOSE int reader = ends[0];
    AUTO_CLOSE int writer = ends[1];
    int status = seccomp_export_bpf(filter, writer);
    if (status < 0 || errno == ENOMEM)
        return status < 0 ? status : -ENOMEM;
    /* The kernel refuses a program that has been cut short, since its jumps lead past the end. */
    ssize_t size = read(reader, out->filter, PROGRAM_MAX * sizeof(*out->filter));
    if (size < 0)
        return -errno;
    out->len = (unsigned short)((size_t)size / sizeof(*out->filter));
    return out->len < PROGRAM_MAX ? 0 : -E2BIG;
}

static int load(struct filter *f, bool with_listener)
{
    struct sock_filter instructions[PROGRAM_MAX];
    struct sock_fprog program = { .filter = instructions };
    int status = errno == ENOMEM ? -ENOMEM : f->status;
    if (status == 0)
        status = compile(f->rules, &program);
    seccomp_release(f->rules);
    end_after(0);
    errno = -status;
    if (status < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return -1;
    if (!with_listener)
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER;
    long fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE, &program);
    if (fd < 0 && errno == EINVAL)
        fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    return (int)fd;
}

int filter_enforce(struct filter *f)
{
    return load(f, false);
}

int filter_listen(struct filter *f)
{
    return load(f, true);
}

int capabilities_drop(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    return (int)syscall(SYS_capset, &header, none);
}

/* The kernel's interface. Distributions' headers are years behind the kernels that people run. */
enum {
    FS_EXECUTE = 1 << 0,
    FS_WRITE_FILE = 1 << 1,
    FS_READ_FILE = 1 << 2,
    FS_READ_DIR = 1 << 3,
    FS_MAKE_CHAR = 1 << 6,
    FS_MAKE_BLOCK = 1 << 11,
    FS_REFER = 1 << 13,
    FS_TRUNCATE = 1 << 14,
    FS_IOCTL_DEV = 1 << 15,
    FS_RESOLVE_UNIX = 1 << 16,
    FS_OF_FILES =
        FS_EXECUTE | FS_WRITE_FILE | FS_READ_FILE | FS_TRUNCATE | FS_IOCTL_DEV | FS_RESOLVE_UNIX,
};
enum { NET_BIND_TCP = 1, NET_CONNECT_TCP = 2 };
enum { SCOPE_ABSTRACT_SOCKET = 1, SCOPE_SIGNAL = 2 };
enum { RULE_PATH = 1, RULE_PORT = 2 };
enum { ASK_VERSION = 1 };

#define TO_READ (FS_EXECUTE | FS_READ_FILE | FS_READ_DIR)
#define TO_WRITE (~(uint64_t)(FS_MAKE_CHAR | FS_MAKE_BLOCK | FS_RESOLVE_UNIX))
#define TO_CONNECT (FS_RESOLVE_UNIX | FS_READ_FILE)

int landlock_abi(void)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_VERSION);
    return abi < 0 ? 0 : (int)abi;
}

/* Of `rights`, a file that is not a folder gets only those that apply to it. */
static int allow_paths(int ruleset, const struct strv *paths, uint64_t rights, struct error *err)
{
    EACH(path, *paths) {
        AUTO_CLOSE int fd = open(*path, O_PATH | O_CLOEXEC);
        struct stat st;
        if (fd < 0 && (errno == ENOENT || errno == EACCES))
            continue;
        if (fd < 0 || fstat(fd, &st) < 0)
            return error_errno(err, "cannot open %s", *path);
        struct __attribute__((packed)) {
            uint64_t allowed;
            int32_t fd;
        } rule = { S_ISDIR(st.st_mode) ? rights : rights & FS_OF_FILES, fd };
        if (syscall(SYS_landlock_add_rule, ruleset, RULE_PATH, &rule, 0) < 0)
            return error_errno(err, "cannot make a Landlock rule for %s", *path);
    }
    return 0;
}

int landlock_enforce(const struct landlock_rules *rules, struct error *err)
{
    int abi = landlock_abi();
    struct {
        uint64_t fs, net, scoped;
    } handled = {
        .fs = (uint64_t)((FS_REFER - 1) | (abi >= LANDLOCK_REFER ? FS_REFER : 0) |
                         (abi >= LANDLOCK_TRUNCATE ? FS_TRUNCATE : 0) |
                         (abi >= LANDLOCK_IOCTL ? FS_IOCTL_DEV : 0) |
                         (abi >= LANDLOCK_UNIX ? FS_RESOLVE_UNIX : 0)),
        .net = rules->limits_tcp && abi >= LANDLOCK_TCP ? NET_BIND_TCP | NET_CONNECT_TCP : 0,
        .scoped = abi >= LANDLOCK_SCOPES ? SCOPE_ABSTRACT_SOCKET | SCOPE_SIGNAL : 0,
    };
    AUTO_CLOSE int fd = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
    if (fd < 0)
        return error_errno(err, "cannot make a Landlock ruleset");

    if (allow_paths(fd, &rules->readable, TO_READ & handled.fs, err) < 0)
        return -1;
    if (allow_paths(fd, &rules->writable, TO_WRITE & handled.fs, err) < 0)
        return -1;
    if (allow_paths(fd, &rules->sockets, TO_CONNECT & handled.fs, err) < 0)
        return -1;
    EACH(port, rules->ports) {
        uint64_t rule[] = { NET_CONNECT_TCP, (uint16_t)strtoul(*port, NULL, 10) };
        if (syscall(SYS_landlock_add_rule, fd, RULE_PORT, rule, 0) < 0)
            return error_errno(err, "cannot make a Landlock rule for port %s", *port);
    }
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        syscall(SYS_landlock_restrict_self, fd, 0) < 0)
        return error_errno(err, "cannot enforce Landlock");
    return 0;
}
