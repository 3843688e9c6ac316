/* What a process can do before and after confine_to_network(). */
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sandbox/confine.h"
#include "sandbox/confine_network.h"
#include "sandbox/landlock.h"

enum { WORKED, REFUSED, FAILED };

static const char *file;

static int outcome(long (*action)(void), bool confined)
{
    int status;
    pid_t pid = confine_fork(&err);
    if (pid == 0) {
        if (confined && confine_to_network(NULL, 0, &err) < 0)
            _exit(FAILED);
        _exit(action() >= 0 ? WORKED : errno == EPERM || errno == EACCES ? REFUSED : FAILED);
    }
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : FAILED;
}

#define assert_confined(action, result)                                                            \
    do {                                                                                           \
        assert_int_equal(outcome(action, false), WORKED);                                          \
        assert_int_equal(outcome(action, true), result);                                           \
    } while (0)

static long make_ip_socket(void)
{
    return socket(AF_INET, SOCK_STREAM, 0);
}

static long make_unix_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM, 0);
}

static long start_process(void)
{
    return fork();
}

static long run_program(void)
{
    return execl("/bin/sh", "sh", "-c", "", NULL);
}

static long send_signal(void)
{
    return syscall(SYS_kill, getpid(), 0);
}

static long write_file(void)
{
    return open(file, O_WRONLY);
}

static long read_file(void)
{
    return open(file, O_RDONLY);
}

static long read_variable(void)
{
    errno = EACCES;
    return getenv("PINLATCH_UNIT_VARIABLE") ? 0 : -1;
}

TEST(only_the_network_is_left)
{
    static char variable[] = "PINLATCH_UNIT_VARIABLE=set";
    file = put_file(scratch("file"), "");
    assert_int_equal(putenv(variable), 0);
    assert_confined(make_ip_socket, WORKED);
    assert_confined(make_unix_socket, REFUSED);
    assert_confined(start_process, REFUSED);
    assert_confined(run_program, REFUSED);
    assert_confined(send_signal, REFUSED);
    assert_confined(write_file, REFUSED);
    assert_confined(read_variable, REFUSED);
    unsetenv("PINLATCH_UNIT_VARIABLE");
}

TEST(only_the_resolvers_files_can_be_read)
{
    if (!landlock_abi())
        skip();
    file = "/etc/hosts";
    assert_confined(read_file, WORKED);
    file = put_file(scratch("file"), "");
    assert_confined(read_file, REFUSED);
}
