/* When an allocation fails, libseccomp 2.5 may leave rules out and report success, or loop for
 * ever. So its program is loaded only if malloc has not complained, and a timer ends the loop. */
#include "trusted/sandbox/linux/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"

#define PATIENCE 500000 /* microseconds of processor time, for what takes a thousand */
#define PROGRAM_MAX 1024

static void end_after(suseconds_t time)
{
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = time }, NULL);
}

struct filter filter_begin(uint32_t otherwise)
{
    end_after(PATIENCE);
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

int filter_enforce(struct filter *f)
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
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

int capabilities_drop(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    return (int)syscall(SYS_capset, &header, none);
}
