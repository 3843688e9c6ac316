#include "trusted/sandbox/linux/exec_policy.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "trusted/sandbox/linux/landlock.h"

#define TASKS_MAX 4096

static int allow_all(struct ruleset *rules, const struct strv *paths, enum landlock_access access,
                     struct error *err)
{
    EACH(path, *paths)
        if (ruleset_allow(rules, *path, access, err) < 0)
            return -1;
    return 0;
}

static int apply_landlock(const struct cage *cage, struct error *err)
{
    struct ruleset rules;
    /* Among namespaces the mounts hold every path already, and the first ABI forbids renames. */
    if (cage->filter.in_namespaces && landlock_abi() < LANDLOCK_REFER)
        return 0;
    if (ruleset_open(&rules, !cage->filter.in_namespaces, err) < 0)
        return -1;
    AUTO_CLOSE int owned = rules.fd;
    if (allow_all(&rules, &cage->readable, LANDLOCK_READ, err) < 0 ||
        allow_all(&rules, &cage->writable, LANDLOCK_WRITE, err) < 0 ||
        allow_all(&rules, &cage->sockets, LANDLOCK_SOCKET, err) < 0)
        return -1;
    EACH(port, cage->ports)
        if (ruleset_allow_port(&rules, (uint16_t)strtoul(*port, NULL, 10), err) < 0)
            return -1;
    return ruleset_enforce(&rules, err);
}

static int lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return -1;
    limit.rlim_cur = limit.rlim_max = LESSER(limit.rlim_cur, most);
    return setrlimit(resource, &limit);
}

/* With no_new_privs set, not even root's exec brings a capability back. */
static int shed_privileges(const struct cage *cage, struct error *err)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    if (syscall(SYS_capset, &header, none) < 0)
        return error_errno(err, "cannot drop capabilities");
    /* Tasks are counted by user namespace. Without one, the user's others would count too. */
    if (lower_limit(RLIMIT_CORE, 0) < 0 ||
        (cage->filter.in_namespaces && lower_limit(RLIMIT_NPROC, TASKS_MAX) < 0))
        return error_errno(err, "cannot set resource limits");
    return 0;
}

int cage_enter(const struct cage *cage, struct error *err)
{
    if (chdir(cage->cwd) < 0)
        return error_errno(err, "cannot enter %s", cage->cwd);
    if (apply_landlock(cage, err) < 0 || shed_privileges(cage, err) < 0 ||
        filter_apply(&cage->filter, err) < 0)
        return -1;
    /* Last, since our own code may hold more than the limit and could then allocate nothing. */
    if (cage->memory && lower_limit(RLIMIT_DATA, cage->memory) < 0)
        return error_errno(err, "cannot limit its memory");
    execve(cage->program, (char *const *)cage->argv.at, (char *const *)cage->environment.at);
    return error_errno(err, "cannot run %s in the sandbox", cage->program);
}

/* Each string ends with a NUL, and its first letter says what it is. */
static void pack(struct buf *out, char tag, const char *const *words)
{
    for (; words && *words; words++) {
        buf_printf(out, "%c%s", tag, *words);
        buf_putc(out, '\0');
    }
}

struct str cage_pack(struct arena *arena, const struct cage *cage)
{
    struct buf out = { .arena = arena };
    pack(&out, 'p', WORDS(cage->program));
    pack(&out, 'd', WORDS(cage->cwd));
    pack(&out, 'f', WORDS(cage->filter.may_fork ? "" : NULL));
    pack(&out, 'm', WORDS(str_format(arena, "%zu", cage->memory)));
    pack(&out, 'a', cage->argv.at);
    pack(&out, 'e', cage->environment.at);
    pack(&out, 'w', cage->writable.at);
    pack(&out, 's', cage->sockets.at);
    return buf_str(&out);
}

struct cage cage_unpack(struct arena *arena, struct str packed)
{
    struct cage cage = { .program = "", .cwd = "", .filter.in_namespaces = true };
    strv_add(arena, &cage.readable, "/");
    for (struct str entry; str_next(&packed, '\0', &entry) && entry.len;) {
        const char *value = entry.ptr + 1;
        switch (entry.ptr[0]) {
        case 'p':
            cage.program = value;
            break;
        case 'd':
            cage.cwd = value;
            break;
        case 'f':
            cage.filter.may_fork = true;
            break;
        case 'm':
            cage.memory = strtoul(value, NULL, 10);
            break;
        case 'a':
            strv_add(arena, &cage.argv, value);
            break;
        case 'e':
            strv_add(arena, &cage.environment, value);
            break;
        case 'w':
            strv_add(arena, &cage.writable, value);
            break;
        default:
            strv_add(arena, &cage.sockets, value);
        }
    }
    return cage;
}
