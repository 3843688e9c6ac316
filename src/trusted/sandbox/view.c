#include "trusted/sandbox/view.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"
#include "base/path.h"

static const char *const system_folders[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store", NULL,
};

/* Named one by one, because /etc holds keys, and root owns them even with no capabilities. */
static const char system_settings[] =
    "/etc/alternatives /etc/ld.so.cache /etc/ssl/certs /etc/ssl/openssl.cnf /etc/ssl/cert.pem "
    "/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf "
    "/etc/ca-certificates /etc/crypto-policies /etc/localtime /etc/os-release /etc/mime.types "
    "/etc/protocols /etc/services /etc/fonts /etc/chromium /etc/chromium.d /etc/java "
    "/sys/devices/system/cpu";

struct strv view_system_paths(struct arena *arena)
{
    struct strv paths = { 0 };
    struct strv names;
    struct error ignored;
    strv_add_all(arena, &paths, system_folders);
    for (struct str rest = str_of(system_settings), path; str_next(&rest, ' ', &path);)
        strv_add(arena, &paths, str_dup(arena, path));
    /* Debian's runtimes keep parts of themselves in /etc, under names with a version. */
    if (dir_list(arena, "/etc", &names, &ignored) == 0)
        EACH(name, names)
            if (str_starts(str_of(*name), "java-") || str_starts(str_of(*name), "python3."))
                strv_add(arena, &paths, path_join(arena, "/etc", *name));
    return paths;
}

bool view_is_system(const char *path)
{
    for (const char *const *folder = system_folders; *folder; folder++)
        if (path_below(path, *folder))
            return true;
    return false;
}

int view_add(struct arena *arena, struct view *view, enum mount_kind kind, const char *source,
             const char *path, struct error *err)
{
    AUTO_CLOSE int fd = os_open(AT_FDCWD, source, 0, OS_HANDLE | OS_NO_LINKS);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return error_errno(err, "cannot open %s", source);
    VEC_ADD(arena, &view->mounts,
            { kind, path, fd_take(&fd), S_ISDIR(st.st_mode), S_ISSOCK(st.st_mode),
              .is_granted = false });
    return 0;
}

int view_grant(struct arena *arena, struct view *view, enum mount_kind kind, const char *path,
               struct error *err)
{
    if (view_add(arena, view, kind, path, path, err) < 0)
        return -1;
    view->mounts.at[view->mounts.len - 1].is_granted = true;
    return 0;
}

void view_hide(struct arena *arena, struct view *view, const char *path, bool is_dir)
{
    VEC_ADD(arena, &view->mounts,
            { .kind = MOUNT_HIDDEN, .path = path, .fd = -1, .is_dir = is_dir });
}

const struct mount *view_find(const struct view *view, const char *path)
{
    const struct mount *found = NULL;
    EACH(mount, view->mounts)
        if (path_below(path, mount->path) && (!found || strlen(mount->path) >= strlen(found->path)))
            found = mount;
    return found;
}

int view_clear_way(const char *folder, const char *below, const struct mount *mount,
                   struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *path = folder;
    for (struct str rest = str_of(below), name; str_next(&rest, '/', &name);) {
        struct stat st;
        path = path_join(&scratch, path, str_dup(&scratch, name));
        if (lstat(path, &st) < 0)
            return 0;
        bool fits = rest.len || mount->is_dir ? S_ISDIR(st.st_mode)
                                              : S_ISREG(st.st_mode) && mount->kind != MOUNT_LINK;
        if (!fits)
            return dir_remove(path, err);
    }
    return 0;
}

void view_sort(struct view *view)
{
    struct mount *mounts = view->mounts.at;
    for (size_t i = 1; i < view->mounts.len; i++) {
        struct mount moved = mounts[i];
        size_t at = i;
        for (; at > 0 && strlen(mounts[at - 1].path) > strlen(moved.path); at--)
            mounts[at] = mounts[at - 1];
        mounts[at] = moved;
    }
}
