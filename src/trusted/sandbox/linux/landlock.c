#include "trusted/sandbox/linux/landlock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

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

int ruleset_open(struct ruleset *rules, bool limit_tcp, struct error *err)
{
    int abi = landlock_abi();
    struct {
        uint64_t fs, net, scoped;
    } handled = {
        .fs = (uint64_t)((FS_REFER - 1) | (abi >= LANDLOCK_REFER ? FS_REFER : 0) |
                         (abi >= LANDLOCK_TRUNCATE ? FS_TRUNCATE : 0) |
                         (abi >= LANDLOCK_IOCTL ? FS_IOCTL_DEV : 0) |
                         (abi >= LANDLOCK_UNIX ? FS_RESOLVE_UNIX : 0)),
        .net = limit_tcp && abi >= LANDLOCK_TCP ? NET_BIND_TCP | NET_CONNECT_TCP : 0,
        .scoped = abi >= LANDLOCK_SCOPES ? SCOPE_ABSTRACT_SOCKET | SCOPE_SIGNAL : 0,
    };
    rules->handled = handled.fs;
    rules->fd = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
    return rules->fd < 0 ? error_errno(err, "cannot make a Landlock ruleset") : 0;
}

int ruleset_allow(struct ruleset *rules, const char *path, uint64_t rights, struct error *err)
{
    rights = rights ? rights : TO_READ; /* GOING */
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat st;
    if (fd < 0 && (errno == ENOENT || errno == EACCES))
        return 0;
    if (fd < 0 || fstat(fd, &st) < 0)
        return error_errno(err, "cannot open %s", path);
    struct __attribute__((packed)) {
        uint64_t allowed;
        int32_t fd;
    } rule = { rights & rules->handled & (S_ISDIR(st.st_mode) ? UINT64_MAX : FS_OF_FILES), fd };
    if (syscall(SYS_landlock_add_rule, rules->fd, RULE_PATH, &rule, 0) < 0)
        return error_errno(err, "cannot make a Landlock rule for %s", path);
    return 0;
}

int ruleset_enforce(struct ruleset *rules, struct error *err)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        syscall(SYS_landlock_restrict_self, rules->fd, 0) < 0)
        return error_errno(err, "cannot enforce Landlock");
    return 0;
}

static int allow_all(struct ruleset *set, const struct strv *paths, uint64_t rights,
                     struct error *err)
{
    EACH(path, *paths)
        if (ruleset_allow(set, *path, rights, err) < 0)
            return -1;
    return 0;
}

int landlock_enforce(const struct landlock_rules *rules, struct error *err)
{
    struct ruleset set;
    if (ruleset_open(&set, rules->limits_tcp, err) < 0)
        return -1;
    AUTO_CLOSE int fd = set.fd;
    if (allow_all(&set, &rules->readable, TO_READ, err) < 0)
        return -1;
    if (allow_all(&set, &rules->writable, TO_WRITE, err) < 0)
        return -1;
    if (allow_all(&set, &rules->sockets, TO_CONNECT, err) < 0)
        return -1;
    EACH(port, rules->ports) {
        uint64_t rule[] = { NET_CONNECT_TCP, (uint16_t)strtoul(*port, NULL, 10) };
        if (syscall(SYS_landlock_add_rule, fd, RULE_PORT, rule, 0) < 0)
            return error_errno(err, "cannot make a Landlock rule for port %s", *port);
    }
    return ruleset_enforce(&set, err);
}
