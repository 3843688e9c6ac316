#include "trusted/sandbox/linux/landlock.h"

#include <errno.h>
#include <fcntl.h>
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
                         (abi >= 5 ? FS_IOCTL_DEV : 0) |
                         (abi >= LANDLOCK_UNIX ? FS_RESOLVE_UNIX : 0)),
        .net = limit_tcp && abi >= LANDLOCK_TCP ? NET_BIND_TCP | NET_CONNECT_TCP : 0,
        .scoped = abi >= LANDLOCK_SCOPES ? SCOPE_ABSTRACT_SOCKET | SCOPE_SIGNAL : 0,
    };
    rules->handled = handled.fs;
    rules->fd = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
    return rules->fd < 0 ? error_errno(err, "cannot make a Landlock ruleset") : 0;
}

int ruleset_allow(struct ruleset *rules, const char *path, enum landlock_access access,
                  struct error *err)
{
    static const uint64_t rights[] = {
        [LANDLOCK_READ] = FS_EXECUTE | FS_READ_FILE | FS_READ_DIR,
        [LANDLOCK_WRITE] = ~(uint64_t)(FS_MAKE_CHAR | FS_MAKE_BLOCK | FS_RESOLVE_UNIX),
        [LANDLOCK_SOCKET] = FS_RESOLVE_UNIX | FS_READ_FILE,
    };
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat st;
    if (fd < 0 && (errno == ENOENT || errno == EACCES))
        return 0;
    if (fd < 0 || fstat(fd, &st) < 0)
        return error_errno(err, "cannot open %s", path);
    struct __attribute__((packed)) {
        uint64_t allowed;
        int32_t fd;
    } rule = { rights[access] & rules->handled & (S_ISDIR(st.st_mode) ? UINT64_MAX : FS_OF_FILES),
               fd };
    if (syscall(SYS_landlock_add_rule, rules->fd, RULE_PATH, &rule, 0) < 0)
        return error_errno(err, "cannot make a Landlock rule for %s", path);
    return 0;
}

int ruleset_allow_port(struct ruleset *rules, uint16_t port, struct error *err)
{
    uint64_t rule[] = { NET_CONNECT_TCP, port };
    if (syscall(SYS_landlock_add_rule, rules->fd, RULE_PORT, rule, 0) < 0)
        return error_errno(err, "cannot make a Landlock rule for port %u", port);
    return 0;
}

int ruleset_enforce(struct ruleset *rules, struct error *err)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        syscall(SYS_landlock_restrict_self, rules->fd, 0) < 0)
        return error_errno(err, "cannot enforce Landlock");
    return 0;
}
