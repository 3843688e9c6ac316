#include "trusted/sandbox/linux/bubblewrap.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/sandbox/linux/pid1.h"

#define TMPFS_BYTES "2147483648"

struct builder {
    struct arena *arena;
    struct bubblewrap *out;
};

static void add(struct builder *b, const char *const *words)
{
    strv_add_all(b->arena, &b->out->argv, words);
}

static const char *pass(struct builder *b, int fd)
{
    VEC_ADD(b->arena, &b->out->inherited, fd);
    return str_format(b->arena, "%d", fd);
}

static const char *own(struct builder *b, int fd)
{
    VEC_ADD(b->arena, &b->out->owned, fd);
    return pass(b, fd);
}

static int own_bytes(struct builder *b, struct str bytes, const char **number, struct error *err)
{
    int fd = memfd_create("pinlatch", MFD_CLOEXEC);
    if (fd < 0)
        return error_errno(err, "cannot make a file in memory");
    *number = own(b, fd);
    if (fd_write_all(fd, bytes) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return error_errno(err, "cannot write a file in memory");
    return 0;
}

static void add_system(struct builder *b)
{
    struct strv paths = view_system_paths(b->arena);
    EACH(path, paths) {
        char target[PATH_MAX] = "";
        const char *resolved;
        struct error ignored;
        if (path_resolve(b->arena, *path, &resolved, &ignored) < 0)
            continue;
        /* A link, or a copy of a settings file, costs far less than a mount. */
        int fd;
        if (view_is_system(resolved) && readlink(*path, target, sizeof(target) - 1) > 0)
            add(b, WORDS("--symlink", resolved, *path));
        else if (file_is_regular(resolved) && (fd = open(resolved, O_RDONLY | O_CLOEXEC)) >= 0)
            add(b, WORDS("--perms", "0444", "--file", own(b, fd), *path));
        else
            add(b, WORDS("--ro-bind", resolved, *path));
    }
}

/* The host's own files name other users and hosts, and its real resolver. */
static int add_made_up_files(struct builder *b, const struct sandbox_plan *plan, struct error *err)
{
    const char *user = getenv("USER");
    user = str_of(user).len && str_only(str_of(user), ALPHANUMERIC "._-") ? user : "user";
    const char *const files[][2] = {
        { "/etc/passwd",
          str_format(b->arena, "%s:x:%u:%u::%s:/bin/sh\n", user, getuid(), getgid(), plan->home) },
        { "/etc/group", str_format(b->arena, "%s:x:%u:\n", user, getgid()) },
        { "/etc/hosts", "127.0.0.1 localhost pinlatch\n::1 localhost\n" },
        { "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n" },
        { "/etc/resolv.conf", str_format(b->arena, "nameserver %s\n", plan->resolver) },
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *number;
        if (own_bytes(b, str_of(files[i][1]), &number, err) < 0)
            return -1;
        add(b, WORDS("--perms", "0644", "--file", number, files[i][0]));
    }
    return 0;
}

/* The subject can write its home, so it could leave a link where the next launch makes a mount
 * point, and have that made somewhere else. */
static int clear_way(struct arena *arena, const char *private_home, const char *below, bool is_dir,
                     struct error *err)
{
    const char *path = private_home;
    for (struct str rest = str_of(below), name; str_next(&rest, '/', &name);) {
        struct stat st;
        path = path_join(arena, path, str_dup(arena, name));
        if (lstat(path, &st) < 0)
            return 0;
        if (rest.len || is_dir ? !S_ISDIR(st.st_mode) : !S_ISREG(st.st_mode))
            return dir_remove(path, err);
    }
    return 0;
}

static int add_home(struct builder *b, const struct sandbox_plan *plan, struct error *err)
{
    if (!plan->private_home) {
        add(b, WORDS("--size", TMPFS_BYTES, "--tmpfs", plan->home));
        return 0;
    }
    EACH(mount, plan->view.mounts) {
        const char *below = path_below(mount->path, plan->home);
        if (below && clear_way(b->arena, plan->private_home, below, mount->is_dir, err) < 0)
            return -1;
    }
    add(b, WORDS("--bind", plan->private_home, plan->home));
    return 0;
}

static void add_mount(struct builder *b, const struct mount *mount)
{
    if (mount->kind != MOUNT_HIDDEN)
        add(b, WORDS(mount->kind == MOUNT_WRITE ? "--bind-fd" : "--ro-bind-fd", pass(b, mount->fd),
                     mount->path));
    else if (mount->is_dir)
        add(b, WORDS("--size", "4096", "--tmpfs", mount->path));
    else
        add(b, WORDS("--ro-bind", "/dev/null", mount->path));
}

/* The folders of `top` that are there only because a mount lies below them. In the private home or
 * /tmp they would take a write that was meant for the real one, and report success. Hidden folders
 * are left alone, since programs share those with their caches. */
static struct strv ways_through(struct arena *arena, const struct view *view, const char *top)
{
    struct strv ways = { 0 };
    EACH(mount, view->mounts) {
        const char *below = path_below(mount->path, top);
        if (!below || !strchr(below, '/') || below[0] == '.')
            continue;
        const char *way = str_format(arena, "%s/%.*s", top, (int)strcspn(below, "/"), below);
        if (!view_find(view, way))
            strv_add_once(arena, &ways, way);
    }
    return ways;
}

/* A grant may lie above the home, or below it. */
static int add_view(struct builder *b, const struct sandbox_plan *plan, struct error *err)
{
    struct strv ways = ways_through(b->arena, &plan->view, "/tmp");
    struct strv home_ways = ways_through(b->arena, &plan->view, plan->home);
    strv_remove(&ways, plan->home);
    EACH(way, ways)
        add(b, WORDS("--tmpfs", *way));
    EACH(mount, plan->view.mounts)
        if (!path_below(mount->path, plan->home))
            add_mount(b, mount);
    if (!view_find(&plan->view, plan->home) && add_home(b, plan, err) < 0)
        return -1;
    EACH(way, home_ways)
        add(b, WORDS("--tmpfs", *way));
    EACH(mount, plan->view.mounts)
        if (path_below(mount->path, plan->home))
            add_mount(b, mount);
    strv_add_all(b->arena, &ways, home_ways.at);
    EACH(way, ways)
        add(b, WORDS("--remount-ro", *way));
    return 0;
}

int bubblewrap_prepare(struct arena *arena, const struct sandbox_plan *plan, struct str policy,
                       int control, struct bubblewrap *out, struct error *err)
{
    struct builder b = { arena, out };
    const char *exec_policy_number;
    const char *program = path_which(arena, "bwrap", "/usr/bin:/usr/local/bin:/bin");
    program = program ? program : path_which(arena, "bwrap", getenv("PATH"));
    if (!program) {
        error_set(err, "bubblewrap (bwrap) is not installed");
        return error_because(err, ERR_SANDBOX_SETUP);
    }
    add(&b, WORDS(program, "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc",
                  "--unshare-uts", "--unshare-cgroup-try", "--disable-userns", "--cap-drop", "ALL",
                  "--hostname", "pinlatch", "--die-with-parent", "--new-session", "--as-pid-1"));
    add_system(&b);
    /* Root needs no capability to write /proc/sys, where core_pattern names a program to run. */
    add(&b, WORDS("--proc", "/proc", "--remount-ro", "/proc"));
    add(&b, WORDS("--dev", "/dev", "--size", TMPFS_BYTES, "--tmpfs", "/dev/shm", "--size",
                  TMPFS_BYTES, "--perms", "1777", "--tmpfs", "/tmp"));
    if (add_made_up_files(&b, plan, err) < 0 || add_view(&b, plan, err) < 0 ||
        own_bytes(&b, policy, &exec_policy_number, err) < 0)
        return -1;
    int self = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    if (self < 0)
        return error_errno(err, "cannot open our own program");
    add(&b, WORDS("--ro-bind-fd", own(&b, self), PID1_PATH, "--remount-ro", "/dev", "--remount-ro",
                  "/", "--chdir", "/", "--", PID1_PATH, exec_policy_number, pass(&b, control)));
    return 0;
}

int bubblewrap_exec(const void *context, struct error *err)
{
    const struct bubblewrap *bubblewrap = context;
    char *const empty[] = { NULL };
    EACH(fd, bubblewrap->inherited)
        if (fcntl(*fd, F_SETFD, 0) < 0)
            return error_errno(err, "cannot pass a descriptor to bubblewrap");
    execve(bubblewrap->argv.at[0], (char *const *)bubblewrap->argv.at, empty);
    return error_errno(err, "cannot run %s", bubblewrap->argv.at[0]);
}

void bubblewrap_close(struct bubblewrap *bubblewrap)
{
    EACH(fd, bubblewrap->owned)
        fd_close(fd);
}
