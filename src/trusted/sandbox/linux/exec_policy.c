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

static int apply_landlock(const struct exec_policy *policy, struct error *err)
{
    struct ruleset rules;
    /* Among namespaces the mounts hold every path already, and the first ABI forbids renames. */
    if (policy->filter.in_namespaces && landlock_abi() < LANDLOCK_REFER)
        return 0;
    if (ruleset_open(&rules, !policy->filter.in_namespaces, err) < 0)
        return -1;
    AUTO_CLOSE int owned = rules.fd;
    if (allow_all(&rules, &policy->readable, LANDLOCK_READ, err) < 0 ||
        allow_all(&rules, &policy->writable, LANDLOCK_WRITE, err) < 0 ||
        allow_all(&rules, &policy->sockets, LANDLOCK_SOCKET, err) < 0)
        return -1;
    EACH(port, policy->ports)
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
static int shed_privileges(const struct exec_policy *policy, struct error *err)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    if (syscall(SYS_capset, &header, none) < 0)
        return error_errno(err, "cannot drop capabilities");
    /* Tasks are counted by user namespace. Without one, the user's others would count too. */
    if (lower_limit(RLIMIT_CORE, 0) < 0 ||
        (policy->filter.in_namespaces && lower_limit(RLIMIT_NPROC, TASKS_MAX) < 0))
        return error_errno(err, "cannot set resource limits");
    return 0;
}

int exec_policy_enter(const struct exec_policy *policy, struct error *err)
{
    if (chdir(policy->cwd) < 0)
        return error_errno(err, "cannot enter %s", policy->cwd);
    if (apply_landlock(policy, err) < 0 || shed_privileges(policy, err) < 0 ||
        filter_apply(&policy->filter, err) < 0)
        return -1;
    /* Last, since our own code may hold more than the limit and could then allocate nothing. */
    if (policy->memory && lower_limit(RLIMIT_DATA, policy->memory) < 0)
        return error_errno(err, "cannot limit its memory");
    execve(policy->program, (char *const *)policy->argv.at, (char *const *)policy->environment.at);
    return error_errno(err, "cannot run %s in the sandbox", policy->program);
}

/* Each string ends with a NUL, and its first letter says what it is. */
static void pack(struct buf *out, char tag, const char *const *words)
{
    for (; words && *words; words++) {
        buf_printf(out, "%c%s", tag, *words);
        buf_putc(out, '\0');
    }
}

struct str exec_policy_pack(struct arena *arena, const struct exec_policy *policy)
{
    struct buf out = { .arena = arena };
    pack(&out, 'p', WORDS(policy->program));
    pack(&out, 'd', WORDS(policy->cwd));
    pack(&out, 'f', WORDS(policy->filter.may_fork ? "" : NULL));
    pack(&out, 'm', WORDS(str_format(arena, "%zu", policy->memory)));
    pack(&out, 'a', policy->argv.at);
    pack(&out, 'e', policy->environment.at);
    pack(&out, 'w', policy->writable.at);
    pack(&out, 's', policy->sockets.at);
    return buf_str(&out);
}

struct exec_policy exec_policy_unpack(struct arena *arena, struct str packed)
{
    struct exec_policy policy = { .program = "", .cwd = "", .filter.in_namespaces = true };
    strv_add(arena, &policy.readable, "/");
    for (struct str entry; str_next(&packed, '\0', &entry) && entry.len;) {
        const char *value = entry.ptr + 1;
        switch (entry.ptr[0]) {
        case 'p':
            policy.program = value;
            break;
        case 'd':
            policy.cwd = value;
            break;
        case 'f':
            policy.filter.may_fork = true;
            break;
        case 'm':
            policy.memory = strtoul(value, NULL, 10);
            break;
        case 'a':
            strv_add(arena, &policy.argv, value);
            break;
        case 'e':
            strv_add(arena, &policy.environment, value);
            break;
        case 'w':
            strv_add(arena, &policy.writable, value);
            break;
        default:
            strv_add(arena, &policy.sockets, value);
        }
    }
    return policy;
}
