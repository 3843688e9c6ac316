#include "unit.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trusted/sandbox/child.h"
#include "trusted/sandbox/linux/restrict.h"

enum { IN_FORCE, REFUSED, BROKEN };

/* `complaint` is what libseccomp leaves in errno, though it reports success. */
static int deny_a_call(int complaint)
{
    struct itimerval timer;
    struct filter f = filter_begin(SCMP_ACT_ALLOW);
    filter_add_all(&f, SCMP_ACT_ERRNO(EPERM), WORDS("getppid"));
    errno = complaint;
    if (filter_enforce(&f) < 0)
        return errno == ENOMEM ? REFUSED : BROKEN;
    if (getitimer(ITIMER_VIRTUAL, &timer) < 0 || timerisset(&timer.it_value))
        return BROKEN;
    return syscall(SYS_getppid) < 0 ? IN_FORCE : BROKEN;
}

static int outcome(int complaint)
{
    int status;
    pid_t pid = child_fork(&err);
    if (pid == 0)
        syscall(SYS_exit_group, deny_a_call(complaint));
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : BROKEN;
}

TEST(a_filter_that_was_built_short_of_memory_is_refused)
{
    assert_int_equal(outcome(0), IN_FORCE);
    assert_int_equal(outcome(ENOMEM), REFUSED);
}
