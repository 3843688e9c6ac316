/* A plan as bubblewrap's command line. */
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "core/source/container.h"
#include "trusted/sandbox/linux/covers.h"
#include "trusted/sandbox/linux/namespaces.h"

#define TMPFS_DEFAULT (2048 * MIB)
#define LIBRARIES (SANDBOX_OWN "/lib")

struct bwrap_line {
    struct arena *arena;
    struct strv argv;
    const char *tmpfs_size;
    VEC(int) inherited; /* every descriptor that `argv` names */
    VEC(int) owned;     /* those that were opened for it */
};

static void add(struct bwrap_line *line, const char *const *words)
{
    strv_add_all(line->arena, &line->argv, words);
}

static const char *pass(struct bwrap_line *line, int fd)
{
    VEC_ADD(line->arena, &line->inherited, fd);
    return str_format(line->arena, "%d", fd);
}

static const char *own(struct bwrap_line *line, int fd)
{
    VEC_ADD(line->arena, &line->owned, fd);
    return pass(line, fd);
}

static int own_bytes(struct bwrap_line *line, struct str bytes, const char **number,
                     struct error *err)
{
    int fd = os_memory_file("pinlatch");
    if (fd < 0)
        return error_errno(err, "cannot make a file in memory");
    *number = own(line, fd);
    if (fd_write_all(fd, bytes) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return error_errno(err, "cannot write a file in memory");
    return 0;
}

/* Once an upgrade has replaced our program, the file that is running has no name to be mounted by,
 * and is copied. */
static int add_own_program(struct bwrap_line *line, struct error *err)
{
    const char *name;
    struct error gone;
    bool has_name = path_resolve(line->arena, os_self, &name, &gone) == 0;
    int self = open(os_self, (has_name ? O_PATH : O_RDONLY) | O_CLOEXEC);
    if (self < 0)
        return error_errno(err, "cannot open our own program");
    if (has_name)
        add(line, WORDS("--ro-bind-fd", own(line, self), PID1_PATH));
    else
        add(line, WORDS("--perms", "0555", "--ro-bind-data", own(line, self), PID1_PATH));
    return 0;
}

/* Whether a folder of the machine's can be mounted after all else: process 1 needs nothing in it,
 * and nothing of the plan's lies above or below it. */
static bool can_wait(const struct sandbox_plan *plan, const char *folder)
{
    EACH(mount, plan->view.mounts)
        if (path_below(mount->path, folder) || path_below(folder, mount->path))
            return false;
    return !view_is_system(folder) && !path_below(plan->cwd, folder) &&
           !path_below(plan->home, folder) && !path_below(folder, plan->home) &&
           covers_are_possible();
}

static void add_system(struct bwrap_line *line, const struct sandbox_plan *plan, struct strv *later)
{
    struct strv paths = view_system_paths(plan->arena);
    EACH(path, paths) {
        const char *resolved = *path;
        struct stat st;
        struct error ignored;
        if (lstat(*path, &st) < 0)
            continue;
        bool is_link = S_ISLNK(st.st_mode);
        if (is_link && path_resolve(line->arena, *path, &resolved, &ignored) < 0)
            continue;
        /* A link, or a copy of a settings file, costs far less than a mount. */
        int fd;
        if (S_ISDIR(st.st_mode) && can_wait(plan, *path)) {
            add(line, WORDS("--dir", *path));
            strv_add(plan->arena, later, *path);
        } else if (is_link && view_is_system(resolved)) {
            add(line, WORDS("--symlink", resolved, *path));
        } else if (file_is_regular(resolved) && (fd = open(resolved, O_RDONLY | O_CLOEXEC)) >= 0) {
            add(line, WORDS("--perms", "0444", "--file", own(line, fd), *path));
        } else {
            add(line, WORDS("--ro-bind", resolved, *path));
        }
    }
}

/* The host's own files name other users and hosts, and its real resolver. An image's files have to
 * be mounted over: root.c has seen to it that they can be. */
static int add_made_up_files(struct bwrap_line *line, const struct sandbox_plan *plan,
                             struct error *err)
{
    const char *user = getenv("USER");
    user = str_of(user).len && str_only(str_of(user), ALPHANUMERIC "._-") ? user : "user";
    const char *const files[][2] = {
        { "/etc/passwd", str_format(line->arena, "%s:x:%u:%u::%s:/bin/sh\n", user, getuid(),
                                    getgid(), plan->home) },
        { "/etc/group", str_format(line->arena, "%s:x:%u:\n", user, getgid()) },
        { "/etc/hosts", str_format(line->arena, "127.0.0.1 localhost pinlatch%s\n::1 localhost\n",
                                   plan->view.is_image ? " " CONTAINER_HOST_NAMES : "") },
        { "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n" },
        { "/etc/resolv.conf", str_format(line->arena, "nameserver %s\n", plan->resolver) },
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *number;
        if (own_bytes(line, str_of(files[i][1]), &number, err) < 0)
            return -1;
        const struct mount *own = view_find(&plan->view, files[i][0]);
        if (!plan->view.is_image)
            add(line, WORDS("--perms", "0644", "--file", number, files[i][0]));
        else if (!own || !own->is_granted)
            add(line, WORDS("--perms", "0644", "--ro-bind-data", number, files[i][0]));
    }
    return 0;
}

/* A folder cannot be renamed while it is a mount point anywhere in the namespace. These mounts lie
 * under the real one, so a file can still be moved in or out of such a folder. */
static void hold_folders(struct bwrap_line *line, const struct mount *mount)
{
    if (mount->held.len)
        add(line, WORDS("--ro-bind", mount->held_in, mount->path));
    for (size_t i = mount->held.len; i-- > 0;)
        add(line, WORDS("--tmpfs", path_join(line->arena, mount->path, mount->held.at[i])));
}

static void add_mount(struct bwrap_line *line, const struct mount *mount)
{
    hold_folders(line, mount);
    if (mount->fd >= 0)
        add(line, WORDS(mount->kind == MOUNT_WRITE ? "--bind-fd" : "--ro-bind-fd",
                        pass(line, mount->fd), mount->path));
    else if (mount->source)
        add(line, WORDS(mount->kind == MOUNT_LINK ? "--symlink" : "--ro-bind", mount->source,
                        mount->path));
    else if (mount->kind == MOUNT_WRITE)
        add(line, WORDS("--size", line->tmpfs_size, "--tmpfs", mount->path));
    else if (mount->is_dir)
        add(line, WORDS("--size", "4096", "--tmpfs", mount->path));
    else
        add(line, WORDS("--ro-bind", "/dev/null", mount->path));
}

/* The folders of `top` that are there only because a mount lies below them. In the private home or
 * /tmp they would take a write that was meant for the real folder, and report success. Hidden
 * folders are left alone, since programs share those with their caches. */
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
static int add_view(struct bwrap_line *line, const struct sandbox_plan *plan, struct error *err)
{
    struct strv ways = ways_through(line->arena, &plan->view, "/tmp");
    struct strv home_ways = ways_through(line->arena, &plan->view, plan->home);
    strv_remove(&ways, plan->home);
    EACH(way, ways)
        add(line, WORDS("--tmpfs", *way));
    EACH(mount, plan->view.mounts)
        if (!path_below(mount->path, plan->home))
            add_mount(line, mount);
    bool needs_home = !view_find(&plan->view, plan->home);
    if (needs_home && plan->private_home) {
        EACH(mount, plan->view.mounts) {
            const char *below = path_below(mount->path, plan->home);
            if (below && view_clear_way(plan->private_home, below, mount, err) < 0)
                return -1;
        }
        add(line, WORDS("--bind", plan->private_home, plan->home));
    } else if (needs_home) {
        add(line, WORDS("--size", line->tmpfs_size, "--tmpfs", plan->home));
    }
    EACH(way, home_ways)
        add(line, WORDS("--tmpfs", *way));
    EACH(mount, plan->view.mounts)
        if (path_below(mount->path, plan->home))
            add_mount(line, mount);
    strv_add_all(line->arena, &ways, home_ways.at);
    EACH(way, ways)
        add(line, WORDS("--remount-ro", *way));
    return 0;
}

/* Process 1 is less confined than the subject, so it must load nothing from an image, which may not
 * even have our C library. It is started through our own loader, with the libraries that we have
 * loaded ourselves. */
struct libraries {
    struct bwrap_line *line;
    const char *loader; /* inside; NULL if we are linked statically */
};

static int add_library(struct dl_phdr_info *object, size_t size, void *context)
{
    struct libraries *libraries = context;
    (void)size;
    if (!strchr(object->dlpi_name, '/')) /* the program, or the kernel's own */
        return 0;
    const char *inside = path_join(libraries->line->arena, LIBRARIES, path_base(object->dlpi_name));
    add(libraries->line, WORDS("--ro-bind", object->dlpi_name, inside));
    if (object->dlpi_addr == getauxval(AT_BASE))
        libraries->loader = inside;
    return 0;
}

static int exec_bubblewrap(const void *context, struct error *err)
{
    const struct bwrap_line *line = context;
    char *const empty[] = { NULL };
    EACH(fd, line->inherited)
        if (fcntl(*fd, F_SETFD, 0) < 0)
            return error_errno(err, "cannot pass a descriptor to bubblewrap");
    execve(line->argv.at[0], (char *const *)line->argv.at, empty);
    return error_errno(err, "cannot run %s", line->argv.at[0]);
}

static void close_owned(struct bwrap_line *line)
{
    EACH(fd, line->owned)
        fd_close(fd);
}

struct strv bubblewrap_memory_folders(const struct sandbox_plan *plan)
{
    struct strv folders = { 0 };
    for (const char *const *own = WORDS("/tmp", "/dev/shm"); *own; own++)
        if (!view_find(&plan->view, *own)) /* a grant would be the user's own folder */
            strv_add(plan->arena, &folders, *own);
    if (!plan->private_home && !view_find(&plan->view, plan->home))
        strv_add_once(plan->arena, &folders, plan->home);
    EACH(mount, plan->view.mounts)
        if (mount->kind == MOUNT_WRITE && mount->fd < 0 && !mount->source)
            strv_add_once(plan->arena, &folders, mount->path);
    return folders;
}

const char *bubblewrap_find(struct arena *arena)
{
    const char *program = path_which(arena, "bwrap", "/usr/local/bin:/usr/bin:/bin");
    return program ? program : path_which(arena, "bwrap", getenv("PATH"));
}

int bubblewrap_start(struct reaper *reaper, const struct sandbox_plan *plan, struct str policy,
                     int control, const int stdio[3], struct strv *later, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    __attribute__((cleanup(close_owned))) struct bwrap_line line = { .arena = &scratch };
    const char *policy_number;
    const char *program = bubblewrap_find(&scratch);
    if (!program) {
        error_set(err, "bubblewrap (bwrap) is not installed");
        return error_because(err, ERR_SANDBOX_SETUP);
    }
    /* A folder that has filled up is then over the limit, and so the user is told which. */
    line.tmpfs_size =
        str_format(&scratch, "%zu", plan->memory ? plan->memory + MIB : TMPFS_DEFAULT);
    add(&line,
        WORDS(program, "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc",
              "--unshare-uts", "--unshare-cgroup-try", "--disable-userns", "--cap-drop", "ALL",
              "--hostname", "pinlatch", "--die-with-parent", "--new-session", "--as-pid-1"));
    if (!plan->view.is_image)
        add_system(&line, plan, later);
    /* Root needs no capability to write /proc/sys, where core_pattern names a program to run. */
    add(&line, WORDS("--proc", "/proc", "--remount-ro", "/proc"));
    add(&line, WORDS("--dev", "/dev", "--size", line.tmpfs_size, "--tmpfs", "/dev/shm", "--size",
                     line.tmpfs_size, "--perms", "1777", "--tmpfs", "/tmp"));
    if (!plan->view.is_image && add_made_up_files(&line, plan, err) < 0)
        return -1;
    if (add_view(&line, plan, err) < 0)
        return -1;
    struct libraries libraries = { &line, NULL };
    if (plan->view.is_image) {
        if (add_made_up_files(&line, plan, err) < 0)
            return -1;
        dl_iterate_phdr(add_library, &libraries);
    }
    if (own_bytes(&line, policy, &policy_number, err) < 0)
        return -1;
    if (add_own_program(&line, err) < 0)
        return -1;
    add(&line, WORDS("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", "--"));
    if (libraries.loader)
        add(&line, WORDS(libraries.loader, "--inhibit-cache", "--library-path", LIBRARIES));
    add(&line, WORDS(PID1_PATH, policy_number, pass(&line, control)));
    return reaper_start(reaper, stdio, exec_bubblewrap, &line, err);
}
