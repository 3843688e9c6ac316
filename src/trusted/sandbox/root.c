#include "trusted/sandbox/root.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"
#include "base/path.h"
#include "trusted/sandbox/sandbox.h"

#define MOUNTS_MAX 1024
#define PRELOAD_FILE "/etc/ld.so.preload" /* the loader of process 1 would obey it */
#define PROCESSORS "/sys/devices/system/cpu"

static int check_reserved(const char *path, struct error *err)
{
    if (path_below(PRELOAD_FILE, path) || os_is_pseudo_file(path) ||
        path_below(SANDBOX_OWN, path) || path_below(path, SANDBOX_OWN))
        return error_set(err, "in an image, %s is the sandbox's own, and cannot be replaced", path);
    return 0;
}

/* Renaming */

static const char *renamed(struct arena *arena, const struct rename *rename, const char *outside)
{
    const char *below = path_below(outside, rename->outside);
    return below ? path_join(arena, rename->inside, below) : NULL;
}

static void rename_all(struct arena *arena, const struct rename *rename, const struct strv *paths,
                       struct strv *out)
{
    EACH(path, *paths)
        if (path_below(*path, rename->outside))
            strv_add(arena, out, renamed(arena, rename, *path));
}

static int copy_mount(struct arena *arena, const struct rename *rename, struct mount mount,
                      struct view *to, struct error *err)
{
    mount.path = renamed(arena, rename, mount.path);
    if (rename->is_read_only && mount.kind == MOUNT_WRITE)
        mount.kind = MOUNT_READ;
    if (mount.fd >= 0 && (mount.fd = fcntl(mount.fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return error_errno(err, "cannot keep %s open", rename->outside);
    VEC_ADD(arena, &to->mounts, mount);
    return 0;
}

/* For a path that is only a part of the mount `around`. It gets no more than it has there. */
static int copy_part(struct arena *arena, const struct rename *rename, const struct view *from,
                     const struct mount *around, struct view *to, struct error *err)
{
    struct mount part = *around;
    struct stat st;
    AUTO_CLOSE int fd = os_open(around->fd, path_below(rename->outside, around->path), 0,
                                OS_HANDLE | OS_NO_LINKS | OS_BENEATH);
    if (fd < 0 || fstat(fd, &st) < 0)
        return error_errno(err, "cannot open %s", rename->outside);
    EACH(cover, from->more_covers)
        if (path_below(rename->outside, *cover))
            part.kind = MOUNT_COVER;
    part.path = rename->outside;
    part.fd = fd;
    part.is_dir = S_ISDIR(st.st_mode);
    if (part.kind == MOUNT_WRITE)
        strv_add(arena, &to->guarded.near, rename->inside);
    return copy_mount(arena, rename, part, to, err);
}

/* Whether another rename puts something else at the path `inside`. */
static bool is_shadowed(const rename_list *renames, const struct rename *rename, const char *inside)
{
    return root_find_rename(renames, inside) != rename;
}

static int copy_renamed(struct arena *arena, const rename_list *renames,
                        const struct rename *rename, const struct view *from, struct view *to,
                        struct error *err)
{
    const struct mount *around = view_find(from, rename->outside);
    if (strcmp(around->path, rename->outside) != 0 &&
        copy_part(arena, rename, from, around, to, err) < 0)
        return -1;
    EACH(mount, from->mounts) {
        const char *inside = renamed(arena, rename, mount->path);
        if (inside && !is_shadowed(renames, rename, inside) &&
            copy_mount(arena, rename, *mount, to, err) < 0)
            return -1;
    }
    EACH(cover, from->more_covers) {
        const char *inside = renamed(arena, rename, *cover);
        if (inside && !is_shadowed(renames, rename, inside))
            strv_add(arena, &to->more_covers, inside);
    }
    rename_all(arena, rename, &from->guarded.paths, &to->guarded.paths);
    rename_all(arena, rename, &from->guarded.near, &to->guarded.near);
    rename_all(arena, rename, &from->guarded.checkouts, &to->guarded.checkouts);
    rename_all(arena, rename, &from->guarded.git_folders, &to->guarded.git_folders);
    return 0;
}

/* Outer mounts come first, so that what lies in a mount goes where that mount goes. */
static int keep_other_names(struct arena *arena, const struct view *view, rename_list *renames,
                            struct error *err)
{
    EACH(rename, *renames)
        if (check_reserved(rename->inside, err) < 0)
            return -1;
    EACH(mount, view->mounts) {
        bool has_name = root_find_rename(renames, mount->path);
        EACH(rename, *renames)
            has_name |= path_below(mount->path, rename->outside) != NULL;
        if (has_name)
            continue;
        bool is_ours = !mount->is_granted && path_below(mount->path, SANDBOX_OWN);
        if (!is_ours && check_reserved(mount->path, err) < 0)
            return -1;
        VEC_ADD(arena, renames, { mount->path, mount->path, false });
    }
    return 0;
}

int root_rename(struct arena *arena, struct view *view, rename_list *renames, struct error *err)
{
    view_sort(view);
    if (keep_other_names(arena, view, renames, err) < 0)
        return -1;
    struct view outside = *view;
    int status = 0;
    *view = (struct view){ .guarded.names = outside.guarded.names };
    EACH(rename, *renames)
        if (status == 0)
            status = copy_renamed(arena, renames, rename, &outside, view, err);
    EACH(mount, outside.mounts)
        fd_close(&mount->fd);
    return status;
}

const struct rename *root_find_rename(const rename_list *renames, const char *inside)
{
    const struct rename *found = NULL;
    EACH(rename, *renames)
        if (path_below(inside, rename->inside) &&
            (!found || strlen(rename->inside) >= strlen(found->inside)))
            found = rename;
    return found;
}

/* Filling */

int root_add_private(struct arena *arena, struct view *view, const char *kept, const char *path,
                     struct error *err)
{
    if (check_reserved(path, err) < 0)
        return -1;
    if (!kept) {
        VEC_ADD(arena, &view->mounts, { MOUNT_WRITE, path, .fd = -1, .is_dir = true });
        return 0;
    }
    if (view_add(arena, view, MOUNT_WRITE, kept, path, err) < 0)
        return -1;
    view->mounts.at[view->mounts.len - 1].source = kept;
    return 0;
}

static bool is_private(const struct mount *mount)
{
    return mount->kind == MOUNT_WRITE && !mount->is_granted;
}

struct filling {
    struct arena *arena;
    struct view *view;
    const char *image;
    VEC(struct mount) others; /* all that is not the image's, the sandbox's own included */
};

/* Whether the image has a place for `mount` that can be mounted on as it is. */
static bool has_place(const struct filling *f, const struct mount *mount)
{
    struct stat st;
    AUTO_CLOSE int fd = os_open(AT_FDCWD, path_join(f->arena, f->image, mount->path + 1), 0,
                                OS_HANDLE | OS_NO_LINKS);
    return fd >= 0 && fstat(fd, &st) == 0 && S_ISDIR(st.st_mode) == mount->is_dir;
}

static bool is_empty(struct arena *arena, const char *folder)
{
    return !file_is_link(folder) && file_exists(path_join(arena, folder, ROOT_EMPTY_MARK));
}

static int add_contents(struct filling *f, const char *folder, const struct mount *within,
                        struct error *err);

/* Nothing can be made in a read-only mount. So a folder that lacks the place for some mount is made
 * anew, and filled name by name. */
static int add_entry(struct filling *f, const char *path, const struct mount *within,
                     struct error *err)
{
    const char *stored = path_join(f->arena, f->image, path + 1);
    struct mount mount = { MOUNT_READ, path, -1, .source = stored };
    char target[PATH_MAX];
    bool lacks_place = false;
    EACH(other, f->others) {
        if (strcmp(other->path, path) == 0)
            return 0;
        lacks_place |= path_below(other->path, path) && !has_place(f, other);
    }
    if (lacks_place)
        return add_contents(f, path, within, err);
    if (f->view->mounts.len >= MOUNTS_MAX)
        return error_set(err, "its volumes take more than %d mounts to fit into the image, in %s",
                         MOUNTS_MAX, path_parent(f->arena, path));

    /* An image has an empty folder for something to be written in it. */
    if (within && is_empty(f->arena, stored)) {
        if (!within->source)
            return root_add_private(f->arena, f->view, NULL, path, err);
        const char *below = path_below(path, within->path);
        if (view_clear_way(within->source, below, within, err) < 0)
            return -1;
        return dir_make(path_join(f->arena, within->source, below), 0700, err);
    }
    ssize_t len = readlink(stored, target, sizeof(target));
    if (len > 0) {
        mount.kind = MOUNT_LINK;
        mount.source = str_dup(f->arena, (struct str){ target, (size_t)len });
    }
    mount.is_dir = len < 0 && file_is_dir(stored);
    VEC_ADD(f->arena, &f->view->mounts, mount);
    return 0;
}

/* `within` is the private folder that `folder` lies in, or NULL. */
static int add_contents(struct filling *f, const char *folder, const struct mount *within,
                        struct error *err)
{
    struct strv names;
    if (!has_place(f, &(struct mount){ .path = folder, .is_dir = true }))
        return 0;
    if (dir_list(f->arena, path_join(f->arena, f->image, folder + 1), &names, err) < 0)
        return -1;
    EACH(name, names)
        if (strcmp(*name, ROOT_EMPTY_MARK) != 0 &&
            add_entry(f, path_join(f->arena, folder, *name), within, err) < 0)
            return -1;
    return 0;
}

/* bubblewrap makes a mount's place if there is none, and follows links to do so. */
static int check_place(const struct view *view, const struct mount *mount, struct error *err)
{
    const struct view earlier = { .mounts = { view->mounts.at,
                                              (size_t)(mount - view->mounts.at) } };
    const struct mount *outer = view_find(&earlier, mount->path);
    const char *below = outer ? path_below(mount->path, outer->path) : "";
    if (!*below || outer->fd < 0)
        return 0;
    if (is_private(outer))
        return view_clear_way(outer->source, below, mount, err);
    AUTO_CLOSE int place = os_open(outer->fd, below, 0, OS_HANDLE | OS_NO_LINKS | OS_BENEATH);
    if (place < 0)
        return error_errno(err, "%s lies in the volume %s, so it must exist there, with no link",
                           mount->path, outer->path);
    return 0;
}

int root_fill(struct arena *arena, struct view *view, const char *image, struct error *err)
{
    struct filling f = { arena, view, image, .others = { 0 } };
    const struct mount tmp = { MOUNT_WRITE, "/tmp", .fd = -1, .is_dir = true };
    if (file_exists(path_join(arena, image, PRELOAD_FILE + 1)))
        return error_refuse(err, "its image has a file " PRELOAD_FILE
                                 ", which would load its code into the sandbox's own process");
    view->is_image = true;
    if (!view_find(view, "/tmp"))
        VEC_ADD(arena, &f.others, tmp);
    EACH(mount, view->mounts)
        VEC_ADD(arena, &f.others, *mount);
    for (const char *const *path = WORDS("/proc", "/dev", "/sys", "/run"); *path; path++)
        VEC_ADD(arena, &f.others, { MOUNT_HIDDEN, *path, .is_dir = true });
    for (const char *const *path = ROOT_REPLACED_FILES; *path; path++)
        VEC_ADD(arena, &f.others, { MOUNT_HIDDEN, *path, .is_dir = false });
    if (file_is_dir(PROCESSORS))
        VEC_ADD(arena, &view->mounts,
                { MOUNT_READ, PROCESSORS, -1, .is_dir = true, .source = PROCESSORS });

    if (add_contents(&f, "/", NULL, err) < 0)
        return -1;
    EACH(mount, f.others)
        if (is_private(mount) && add_contents(&f, mount->path, mount, err) < 0)
            return -1;
    view_sort(view);
    EACH(mount, view->mounts)
        if (check_place(view, mount, err) < 0)
            return -1;
    return 0;
}
