#include "confined/egress/world.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"
#include "base/path.h"
#include "base/url/address.h"

#define NO_NAMESPACES 77
#define PATIENCE_SECONDS 30

static int networks[2];

static pid_t fork_child(void)
{
    pid_t parent = getpid();
    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0 && os_die_with_parent(parent) < 0)
        _exit(1);
    return pid;
}

static union socket_address socket_address(const char *text, uint16_t port)
{
    struct address address;
    assert_true(address_parse(str_of(text), &address));
    return address_to_socket(&address, port);
}

static void write_setting(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY);
    assert_int_equal(fd_write_all(fd, str_of(text)), 0);
}

static void replace_file(const char *path, const char *text)
{
    if (file_exists(path))
        assert_int_equal(mount(put_file(scratch(path_base(path)), text), path, "", MS_BIND, NULL),
                         0);
}

static int socket_on(enum side side, int family, int type)
{
    assert_int_equal(setns(networks[side], CLONE_NEWNET), 0);
    int fd = socket(family, type, 0);
    assert_int_equal(setns(networks[OUTSIDE], CLONE_NEWNET), 0);
    return fd;
}

static void configure(enum side side, unsigned long what, struct ifreq request)
{
    AUTO_CLOSE int fd = socket_on(side, AF_INET, SOCK_DGRAM);
    assert_int_equal(ioctl(fd, what, &request), 0);
}

/* In a user namespace of its own, as bubblewrap's is. */
static int make_sandbox(void)
{
    pid_t pid = fork_child();
    if (pid == 0)
        _exit(unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0 || raise(SIGSTOP) != 0);
    assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
    int network = open(str_format(arena, "/proc/%d/ns/net", pid), O_RDONLY);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return network;
}

static void make_world(void)
{
    const char *users = str_format(arena, "0 %u 1", geteuid());
    const char *groups = str_format(arena, "0 %u 1", getegid());
    /* Ubuntu allows the first call, and withholds the capabilities. */
    if (unshare(CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNET | CLONE_NEWNS) < 0)
        _exit(NO_NAMESPACES);
    write_setting("/proc/self/setgroups", "deny");
    write_setting("/proc/self/uid_map", users);
    write_setting("/proc/self/gid_map", groups);
    replace_file("/etc/hosts", WORLD_HOSTS);
    replace_file("/etc/host.conf", "multi on\n");
    replace_file("/etc/nsswitch.conf", "hosts: files dns\n");
    replace_file("/etc/resolv.conf", "nameserver 127.0.0.1\noptions timeout:30\n");

    networks[OUTSIDE] = open("/proc/self/ns/net", O_RDONLY);
    networks[INSIDE] = make_sandbox();
    configure(OUTSIDE, SIOCSIFFLAGS, (struct ifreq){ .ifr_name = "lo", .ifr_flags = IFF_UP });
    configure(INSIDE, SIOCSIFFLAGS, (struct ifreq){ .ifr_name = "lo", .ifr_flags = IFF_UP });
    /* On a loopback interface, this makes the whole network answer. */
    configure(
        OUTSIDE, SIOCSIFADDR,
        (struct ifreq){ .ifr_name = "lo:1", .ifr_addr = socket_address("203.0.113.1", 0).any });
}

void world_run(void (*body)(void))
{
    int status;
    scratch(""); /* made here, so that it is removed here */
    pid_t pid = fork_child();
    if (pid == 0) {
        /* Otherwise a failed check would go on to run the other tests in this process too. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        signal(SIGSEGV, SIG_DFL);
        alarm(2 * PATIENCE_SECONDS);
        make_world();
        body();
        _exit(0);
    }
    assert_int_equal(waitpid(pid, &status, 0), pid);
    if (WIFEXITED(status) && WEXITSTATUS(status) == NO_NAMESPACES)
        skip();
    assert_int_equal(status, 0);
}

int world_sandbox(void)
{
    return networks[INSIDE];
}

static int patient(int fd)
{
    struct timeval limit = { .tv_sec = PATIENCE_SECONDS };
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)), 0);
    return fd;
}

int world_serve(enum side side, int type, const char *address, uint16_t port)
{
    union socket_address local = socket_address(address, port);
    int fd = patient(socket_on(side, local.any.sa_family, type));
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), 0);
    assert_int_equal(bind(fd, &local.any, sizeof(local)), 0);
    assert_true(type == SOCK_DGRAM || listen(fd, SOMAXCONN) == 0);
    return fd;
}

int world_connect(enum side side, int type, const char *address, uint16_t port)
{
    union socket_address peer = socket_address(address, port);
    int fd = patient(socket_on(side, peer.any.sa_family, type));
    /* A refusal can be so quick that connect() is the call to report it. */
    assert_true(connect(fd, &peer.any, sizeof(peer)) == 0 || errno == ECONNRESET);
    return fd;
}

int world_accept(int listener)
{
    return patient(accept(listener, NULL, NULL));
}

bool world_refuses(enum side side, const char *address, uint16_t port)
{
    union socket_address peer = socket_address(address, port);
    AUTO_CLOSE int fd = socket_on(side, peer.any.sa_family, SOCK_STREAM);
    return connect(fd, &peer.any, sizeof(peer)) < 0 && errno == ECONNREFUSED;
}
