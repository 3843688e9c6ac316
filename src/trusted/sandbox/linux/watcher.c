#include "trusted/sandbox/linux/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/sandbox/linux/restrict.h"

#define PAGE 4096            /* the smallest that there is */
#define USUAL_PATH 256       /* is read first */
#define ROOM_PATIENCE 100    /* milliseconds, for the monitor to make room for a sighting */
#define RESUME_PATIENCE 1000 /* for the monitor to open a port */
#define NONE (-1)

/* Linux 6.6: the caller and the watcher take turns on one processor, and neither waits to wake. */
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL

/* Each number is the place of an argument. readlink() is left out, since realpath() calls it for
 * every name of every path. */
static const struct path_call {
    int number;
    enum intent intent;
    int dir, path;
    int open_flags, at_flags;
} path_calls[] = {
    { SCMP_SYS(openat), INTENT_READ, 0, 1, 2, NONE },
    { SCMP_SYS(statx), INTENT_LOOKUP, 0, 1, NONE, 2 },
    { SCMP_SYS(newfstatat), INTENT_LOOKUP, 0, 1, NONE, 3 },
    { SCMP_SYS(open), INTENT_READ, NONE, 0, 1, NONE },
    { SCMP_SYS(stat), INTENT_LOOKUP, NONE, 0, NONE, NONE },
    { SCMP_SYS(lstat), INTENT_LOOKUP_LINK, NONE, 0, NONE, NONE },
    { SCMP_SYS(access), INTENT_LOOKUP, NONE, 0, NONE, NONE },
    { SCMP_SYS(faccessat), INTENT_LOOKUP, 0, 1, NONE, NONE },
    { SCMP_SYS(faccessat2), INTENT_LOOKUP, 0, 1, NONE, 3 },
    { SCMP_SYS(chdir), INTENT_LOOKUP, NONE, 0, NONE, NONE },
    { SCMP_SYS(execve), INTENT_READ, NONE, 0, NONE, NONE },
    { SCMP_SYS(execveat), INTENT_READ, 0, 1, NONE, NONE },
    { SCMP_SYS(creat), INTENT_WRITE, NONE, 0, NONE, NONE },
    { SCMP_SYS(truncate), INTENT_WRITE, NONE, 0, NONE, NONE },
    { SCMP_SYS(mkdir), INTENT_MKDIR, NONE, 0, NONE, NONE },
    { SCMP_SYS(mkdirat), INTENT_MKDIR, 0, 1, NONE, NONE },
    { SCMP_SYS(mknod), INTENT_NAME, NONE, 0, NONE, NONE },
    { SCMP_SYS(mknodat), INTENT_NAME, 0, 1, NONE, NONE },
    { SCMP_SYS(link), INTENT_NAME, NONE, 1, NONE, NONE },
    { SCMP_SYS(linkat), INTENT_NAME, 2, 3, NONE, NONE },
    { SCMP_SYS(symlink), INTENT_NAME, NONE, 1, NONE, NONE },
    { SCMP_SYS(symlinkat), INTENT_NAME, 1, 2, NONE, NONE },
    { SCMP_SYS(rename), INTENT_NAME, NONE, 1, NONE, NONE },
    { SCMP_SYS(rename), INTENT_REMOVE, NONE, 0, NONE, NONE },
    { SCMP_SYS(renameat), INTENT_NAME, 2, 3, NONE, NONE },
    { SCMP_SYS(renameat), INTENT_REMOVE, 0, 1, NONE, NONE },
    { SCMP_SYS(renameat2), INTENT_NAME, 2, 3, NONE, NONE },
    { SCMP_SYS(renameat2), INTENT_REMOVE, 0, 1, NONE, NONE },
    { SCMP_SYS(unlink), INTENT_REMOVE, NONE, 0, NONE, NONE },
    { SCMP_SYS(unlinkat), INTENT_REMOVE, 0, 1, NONE, NONE },
    { SCMP_SYS(rmdir), INTENT_REMOVE, NONE, 0, NONE, NONE },
};

/* From 2 on, Yama lets no ordinary process read even its child's memory. */
static bool may_read_children(void)
{
    char scope = '0';
    AUTO_CLOSE int fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    return fd < 0 || read(fd, &scope, 1) != 1 || scope < '2';
}

int watcher_trap_calls(bool may_fork)
{
    if (!may_read_children())
        return -1;
    struct filter f = filter_begin(SCMP_ACT_ALLOW);
    for (const struct path_call *call = path_calls; call < path_calls + COUNT_OF(path_calls);
         call++) {
        if (call->at_flags == NONE)
            filter_add(&f, SCMP_ACT_NOTIFY, call->number, 0, NULL);
        else /* fstat() comes this way too */
            FILTER_ADD_IF(&f, SCMP_ACT_NOTIFY, call->number,
                          LACKS_BITS((unsigned)call->at_flags, AT_EMPTY_PATH));
    }
    filter_add(&f, SCMP_ACT_NOTIFY, SCMP_SYS(connect), 0, NULL);
    FILTER_ADD_IF(&f, SCMP_ACT_NOTIFY, SCMP_SYS(rt_sigaction), INT_IS(0, SIGCHLD),
                  SCMP_A1(SCMP_CMP_NE, 0));
    if (!may_fork)
        filter_add_forks(&f, SCMP_ACT_NOTIFY);
    return filter_listen(&f);
}

struct watcher {
    const struct watch_plan *plan;
    int listener, monitor;
    write_counter *writes;
};

/* A subject that outruns the monitor waits for it. If the monitor is busy, the sighting is lost. */
static bool report(const struct watcher *w, struct arena *arena, const struct sighting *sighting)
{
    struct buf packet = { .arena = arena };
    msg_add(&packet, MSG(sighting, sighting));
    return packet.len <= SIGHTING_MAX && send(w->monitor, packet.ptr, packet.len, MSG_NOSIGNAL) > 0;
}

static struct iovec their_memory(uint64_t address, size_t len)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's */
    return (struct iovec){ (void *)(uintptr_t)address, len };
}

static bool read_memory(const struct seccomp_notif *call, uint64_t address, void *out, size_t len)
{
    struct iovec ours = { out, len };
    struct iovec theirs = their_memory(address, len);
    return process_vm_readv((pid_t)call->pid, &ours, 1, &theirs, 1, 0) == (ssize_t)len;
}

/* A signal that comes before the watcher has taken up a call makes the call fail with EINTR, unless
 * its handler has SA_RESTART. No program expects that of stat(): in dash, `test -f` would be false
 * now and then as a child ends. So each handler of SIGCHLD gets the flag. */
static void restart_after_children(const struct seccomp_notif *call)
{
    struct {
        uintptr_t handler;
        unsigned long flags;
    } action; /* the start of the kernel's, which the C library builds for this one call */
    struct iovec ours = { &action, sizeof(action) };
    struct iovec theirs = their_memory(call->data.args[1], sizeof(action));
    if (!read_memory(call, call->data.args[1], &action, sizeof(action)))
        return;
    if (action.handler <= (uintptr_t)SIG_IGN || action.flags & SA_RESTART)
        return;
    action.flags |= SA_RESTART;
    process_vm_writev((pid_t)call->pid, &ours, 1, &theirs, 1, 0);
}

/* No read crosses the end of a page, since the next page may not be there. */
static bool read_path(const struct seccomp_notif *call, uint64_t address, char out[PATH_MAX])
{
    for (size_t len = 0, step; len < PATH_MAX; len += step) {
        step = LESSER(PAGE - (address + len) % PAGE, len ? PATH_MAX - len : USUAL_PATH);
        if (!read_memory(call, address + len, out + len, step))
            return false;
        if (memchr(out + len, '\0', step))
            return out[0];
    }
    return false;
}

/* The start of the caller's arguments, each of which ends in a NUL. */
static struct str command_line(struct arena *arena, const struct seccomp_notif *call)
{
    char *line = arena_alloc(arena, PATH_MAX);
    AUTO_CLOSE int fd =
        open(str_format(arena, "/proc/%u/cmdline", call->pid), O_RDONLY | O_CLOEXEC);
    ssize_t len = fd < 0 ? -1 : read(fd, line, PATH_MAX);
    return (struct str){ line, len < 0 ? 0 : (size_t)len };
}

/* Such a script starts a program. If it lists the folder that it is run in, as Debian's chromium
 * does, that is for a pattern which it did not quote. */
static bool is_system_wrapper(struct arena *arena, const struct seccomp_notif *call)
{
    struct str words = command_line(arena, call);
    struct str shell;
    return str_next(&words, '\0', &shell) && word_in(shell, "/bin/sh /bin/bash") &&
           str_starts(words, "/usr/bin/");
}

/* Returns whether the call must fail. */
static bool look_at_path(const struct watcher *w, struct arena *arena,
                         const struct seccomp_notif *call, enum intent intent, int dir,
                         const char *path)
{
    struct sighting sighting = { .was_relative = path[0] != '/' && dir == AT_FDCWD };
    char base[PATH_MAX];
    base[0] = '/';
    base[1] = '\0';
    if (path[0] != '/') {
        const char *link = dir == AT_FDCWD ? str_format(arena, "/proc/%u/cwd", call->pid)
                                           : str_format(arena, "/proc/%u/fd/%d", call->pid, dir);
        ssize_t len = readlink(link, base, sizeof(base) - 1);
        if (len <= 0 || base[0] != '/')
            return false;
        base[len] = '\0';
        path = path_join(arena, base, path);
    }
    if (!watch_path(arena, w->plan, intent, path, &sighting))
        return false;
    if (sighting.sight == SIGHT_LIST && sighting.was_relative && is_system_wrapper(arena, call))
        return false;
    if (sighting.sight == SIGHT_MKDIR)
        watch_find_folder_meant(arena, command_line(arena, call), base, &sighting);
    report(w, arena, &sighting);
    return sighting.was_refused;
}

/* Programs connect UDP sockets only to learn of routes. */
static bool is_tcp(struct arena *arena, const struct seccomp_notif *call)
{
    char name[32] = "";
    const char *link = str_format(arena, "/proc/%u/fd/%d", call->pid, (int)call->data.args[0]);
    return getxattr(link, "system.sockprotoname", name, sizeof(name) - 1) > 0 &&
           str_starts(str_of(name), "TCP");
}

static void look_at_connect(const struct watcher *w, struct arena *arena,
                            const struct seccomp_notif *call)
{
    union {
        union socket_address internet;
        struct sockaddr_un local;
        char terminated[sizeof(struct sockaddr_un) + 1];
    } to = { .terminated = "" };
    char byte;
    if (!read_memory(call, call->data.args[1], &to,
                     LESSER((size_t)(socklen_t)call->data.args[2], sizeof(to.local))))
        return;
    sa_family_t family = to.local.sun_family;
    if (family == AF_UNIX && to.local.sun_path[0])
        look_at_path(w, arena, call, INTENT_CONNECT, AT_FDCWD,
                     to.terminated + offsetof(struct sockaddr_un, sun_path));
    if ((family != AF_INET && family != AF_INET6) || !is_tcp(arena, call))
        return;
    while (recv(w->monitor, &byte, 1, MSG_DONTWAIT) > 0)
        continue; /* answers that came too late */
    if (report(w, arena, &(struct sighting){ SIGHT_CONNECT, "", .address = to.internet }))
        poll(&(struct pollfd){ w->monitor, POLLIN, 0 }, 1, RESUME_PATIENCE);
}

/* By the registers alone, which the subject cannot change once it has made the call. */
static enum intent intent_of(const struct path_call *row, const __u64 *args)
{
    if (row->at_flags != NONE && args[row->at_flags] & AT_SYMLINK_NOFOLLOW)
        return INTENT_LOOKUP_LINK;
    if (row->open_flags == NONE)
        return row->intent;
    int flags = (int)args[row->open_flags];
    if (flags & O_PATH || (flags & O_TMPFILE) == O_TMPFILE) /* linkat() gives that a name */
        return INTENT_LOOKUP;
    if (flags & (O_ACCMODE | O_CREAT | O_TRUNC))
        return INTENT_WRITE;
    return flags & O_DIRECTORY ? INTENT_LIST : INTENT_READ;
}

/* Returns an errno value for the call to fail with, or 0. */
static int look_at(const struct watcher *w, const struct seccomp_notif *call, bool *may_write)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const __u64 *args = call->data.args;
    bool is_known = false;
    char path[PATH_MAX]; /* not in the loop, where the compiler would clear it for every row */
    if (call->data.nr == SCMP_SYS(connect)) {
        look_at_connect(w, &scratch, call);
        return 0;
    }
    if (call->data.nr == SCMP_SYS(rt_sigaction)) {
        restart_after_children(call);
        return 0;
    }
    for (const struct path_call *row = path_calls; row < path_calls + COUNT_OF(path_calls); row++) {
        if (row->number != call->data.nr)
            continue;
        enum intent intent = intent_of(row, args);
        int dir = row->dir == NONE ? AT_FDCWD : (int)args[row->dir];
        is_known = true;
        *may_write |= intent >= INTENT_WRITE && intent != INTENT_REMOVE;
        if (read_path(call, args[row->path], path) &&
            look_at_path(w, &scratch, call, intent, dir, path))
            return EROFS;
    }
    if (is_known)
        return 0;
    /* Only the calls above ever go on. All else that is trapped is a fork. */
    report(w, &scratch, &(struct sighting){ SIGHT_FORK, .path = "" });
    return EPERM;
}

static void *watch(void *context)
{
    const struct watcher *w = context;
    for (;;) {
        struct seccomp_notif call = { 0 };
        struct pollfd ended = { w->listener, 0, 0 };
        bool may_write = false;
        if (ioctl(w->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0) {
            /* ENOENT: a signal took the call back, or no process is left to make a call. */
            if (errno != EINTR && errno != ENOENT)
                _exit(127);
            if (poll(&ended, 1, 0) > 0)
                return NULL;
            continue;
        }
        int error = look_at(w, &call, &may_write);
        struct seccomp_notif_resp answer = { .id = call.id, .error = -error };
        if (!error)
            answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        bool counts = may_write && !error;
        if (counts)
            ++*w->writes;
        ioctl(w->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer); /* the caller may have died */
        if (counts)
            ++*w->writes;
    }
}

int watcher_start(const struct watch_plan *plan, int listener, int for_monitor[WATCHER_DESCRIPTORS])
{
    static struct watcher w;
    const struct timeval patience = { .tv_usec = ROOM_PATIENCE * 1000L };
    struct error ignored;
    pthread_t thread;
    w = (struct watcher){ plan, listener, -1, NULL };
    if (fd_socket_pair(SOCK_SEQPACKET, &w.monitor, &for_monitor[WATCHER_SIGHTINGS], &ignored) < 0)
        return -1;
    if (setsockopt(w.monitor, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0)
        return -1;
    int counter = for_monitor[WATCHER_COUNTER] = os_memory_file("writes");
    if (counter < 0 || ftruncate(counter, sizeof(*w.writes)) < 0)
        return -1;
    w.writes = mmap(NULL, sizeof(*w.writes), PROT_READ | PROT_WRITE, MAP_SHARED, counter, 0);
    if (w.writes == MAP_FAILED)
        return -1;
    ioctl(listener, NOTIF_SET_FLAGS, SYNC_WAKE_UP); /* an older kernel is only slower */
    errno = pthread_create(&thread, NULL, watch, &w);
    return errno ? -1 : w.monitor;
}
