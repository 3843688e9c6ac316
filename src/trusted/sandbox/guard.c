#include "trusted/sandbox/guard.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/sandbox/linux/landlock.h"

#define DEPTH_MAX 3 /* how far below a grant a project is looked for */
#define FOLDERS_MAX 4096
#define COVERS_MAX 900
#define EVENTS (IN_CREATE | IN_MOVED_TO | IN_MOVED_FROM | IN_DELETE | IN_MODIFY | IN_CLOSE_WRITE)

static const char *const guarded_names[] = {
    ".git",      ".gitmodules", ".gitconfig",    ".githooks",      ".husky",
    ".pinlatch", ".claude",     ".claude.json",  ".claude-plugin", ".mcp.json",
    ".cursor",   ".vscode",     ".idea",         ".codex",         ".gemini",
    ".agents",   ".copilot",    ".zed",          ".windsurf",      ".codeium",
    ".devin",    ".opencode",   "opencode.json", "opencode.jsonc", ".openclaw",
    ".github",   ".envrc",      ".bashrc",       ".bash_profile",  ".profile",
    ".zshrc",    ".zshenv",     ".zprofile",     ".ssh",           NULL,
};

/* Large, and no place for a project. */
static const char *const skipped_names[] = { "node_modules", ".venv", "venv", "__pycache__", NULL };

static bool is_guarded(const struct guard *guard, const char *path)
{
    return (str_among(str_of(path_base(path)), guarded_names) || strv_has(&guard->also, path)) &&
           !strv_has(&guard->exempt, path);
}

static int watch(struct guard *guard, const char *path, size_t depth, bool whole, struct error *err)
{
    if (guard->folders.len == FOLDERS_MAX)
        return 0;
    int id = inotify_add_watch(guard->inotify, path, EVENTS | IN_ONLYDIR | IN_DONT_FOLLOW);
    if (id < 0 && errno == ENOSPC)
        return error_refuse(err, "cannot watch %s; raise the sysctl fs.inotify.max_user_watches",
                            path);
    if (id < 0)
        return 0;
    EACH(known, guard->folders)
        if (known->id == id)
            return 0;
    char *copy = strdup(path); /* not in the arena, since folders come and go without end */
    if (!copy)
        return error_errno(err, "cannot watch %s", path);
    VEC_ADD(&guard->arena, &guard->folders, { id, copy, depth, whole });
    return 0;
}

/* The grants themselves stay watched. */
static void unwatch_below(struct guard *guard, const char *path)
{
    size_t kept = 0;
    EACH(folder, guard->folders) {
        if (folder->depth && path_below(folder->path, path)) {
            inotify_rm_watch(guard->inotify, folder->id);
            free(folder->path);
        } else {
            guard->folders.at[kept++] = *folder;
        }
    }
    guard->folders.len = kept;
}

/* A mount moves with the folder that it is in, and leaves the old path open. */
static void uncover_below(struct guard *guard, const char *path)
{
    for (size_t i = guard->covered.len; i-- > 0;)
        if (path_below(guard->covered.at[i], path))
            strv_remove(&guard->covered, guard->covered.at[i]);
}

/* Watches the folders below those from `first` on, nearest first, and lists the guarded paths. */
static int explore(struct guard *guard, size_t first, struct arena *arena, struct strv *found,
                   struct error *err)
{
    for (size_t i = first; i < guard->folders.len; i++) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct watched folder = guard->folders.at[i];
        DIR *dir = opendir(folder.path);
        int status = 0;
        for (struct dirent *entry; dir && status == 0 && (entry = readdir(dir));) {
            struct str name = str_of(entry->d_name);
            bool may_be_dir = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
            if (!(may_be_dir || str_among(name, guarded_names)) ||
                str_among(name, WORDS(".", "..")))
                continue;
            const char *path = path_join(&scratch, folder.path, entry->d_name);
            if (!folder.whole && is_guarded(guard, path))
                strv_add_once(arena, found, str_dup(arena, str_of(path)));
            else if (folder.depth < DEPTH_MAX && !str_among(name, skipped_names))
                status = watch(guard, path, folder.depth + 1, folder.whole, err);
        }
        if (dir)
            closedir(dir);
        if (status < 0)
            return -1;
    }
    return 0;
}

static bool is_writable(const struct view *view, const char *path)
{
    const struct mount *mount = view_find(view, path);
    return mount && mount->kind == MOUNT_WRITE && mount->is_granted &&
           strcmp(mount->path, path) != 0;
}

/* For a link it is the target that gets the cover, and the link itself stays watched. */
static int cover(struct arena *arena, struct guard *guard, struct view *view, const char *path,
                 struct error *err)
{
    if (path_resolve(arena, path, &path, err) < 0 || !is_writable(view, path))
        return 0;
    if (guard->covered.len == COVERS_MAX)
        return error_refuse(err,
                            "the writable grants hold more than %d folders such as .git that "
                            "must be kept read-only; grant less",
                            COVERS_MAX);
    strv_add(&guard->arena, &guard->covered, str_dup(&guard->arena, str_of(path)));
    return view_add(arena, view, MOUNT_COVER, path, path, err);
}

/* The paths that sockets of our network namespace are bound to. */
static struct strv bound_sockets(struct arena *arena)
{
    struct strv paths = { 0 };
    struct str table = STR("");
    struct error ignored;
    if (file_read(arena, "/proc/net/unix", 64 * MIB, &table, &ignored) < 0)
        return paths;
    for (struct str line; str_next(&table, '\n', &line);) {
        const char *start = str_find(line, STR(" /"));
        if (start)
            strv_add(arena, &paths, str_dup(arena, str_from(line, (size_t)(start + 1 - line.ptr))));
    }
    return paths;
}

static const char *new_socket_in(struct arena *arena, struct guard *guard,
                                 const struct strv *folders, const char *bound)
{
    const char *path;
    struct stat st;
    struct error ignored;
    if (path_resolve(arena, bound, &path, &ignored) < 0 || strv_has(&guard->sockets, path))
        return NULL;
    EACH(folder, *folders) {
        if (path_below(path, *folder) && stat(path, &st) == 0 && S_ISSOCK(st.st_mode)) {
            path = str_dup(&guard->arena, str_of(path));
            strv_add(&guard->arena, &guard->sockets, path);
            return path;
        }
    }
    return NULL;
}

/* A read-only mount does not stop connect(). A recent Landlock does, and then nothing is needed. */
static void hide_sockets(struct arena *arena, struct guard *guard, struct view *view)
{
    if (landlock_abi() >= LANDLOCK_UNIX)
        return;
    EACH(mount, view->mounts)
        if (mount->is_granted)
            strv_add(&guard->arena, mount->is_dir ? &guard->visible : &guard->sockets,
                     str_dup(&guard->arena, str_of(mount->path)));
    struct strv bound = guard->visible.len ? bound_sockets(arena) : (struct strv){ 0 };
    EACH(socket, bound) {
        const char *path = new_socket_in(arena, guard, &guard->visible, *socket);
        if (path)
            view_hide(arena, view, path, false);
    }
}

int guard_find(struct arena *arena, struct guard *guard, struct view *view, const struct strv *also,
               struct error *err)
{
    struct strv found = strv_copy(arena, also);
    *guard = (struct guard)GUARD_NONE;
    EACH(path, *also) {
        const char *real;
        struct error ignored;
        if (path_resolve_partly(&guard->arena, *path, &real, &ignored) == 0)
            strv_add(&guard->arena, &guard->also, real);
    }
    EACH(mount, view->mounts) {
        if (mount->kind != MOUNT_WRITE || !mount->is_granted)
            continue;
        strv_add(&guard->arena, &guard->exempt, str_dup(&guard->arena, str_of(mount->path)));
        if (guard->inotify < 0 && (guard->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
            return error_refuse(err, "cannot watch its writable grants; raise the sysctl "
                                     "fs.inotify.max_user_instances");
        if (watch(guard, mount->path, 0, false, err) < 0)
            return -1;
    }
    if (explore(guard, 0, arena, &found, err) < 0)
        return -1;
    EACH(path, found)
        if (cover(arena, guard, view, *path, err) < 0)
            return -1;
    hide_sockets(arena, guard, view);
    return 0;
}

static void add_tasks(struct sha256 *sha, int proc, const char *pid, bool *known)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_CLOSE int tasks =
        openat(proc, str_format(&scratch, "%s/task", pid), O_DIRECTORY | O_CLOEXEC);
    struct strv names = { 0 };
    *known &= tasks >= 0 && dir_names(&scratch, tasks, &names) == 0;
    EACH(task, names) {
        char text[128];
        AUTO_CLOSE int fd =
            openat(tasks, path_join(&scratch, *task, "schedstat"), O_RDONLY | O_CLOEXEC);
        ssize_t len = fd < 0 ? -1 : read(fd, text, sizeof(text));
        *known &= len > 0 && text[0] != '0'; /* a kernel that keeps no count gives zeros */
        sha256_add(sha, str_of(*task));
        sha256_add(sha, (struct str){ text, len > 0 ? (size_t)len : 0 });
    }
}

/* Changes whenever a task runs. Empty if that cannot be known. */
static struct hash activity_of(int proc)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv names = { 0 };
    struct sha256 sha;
    bool known = proc >= 0 && dir_names(&scratch, proc, &names) == 0;
    size_t count = 0;
    sha256_start(&sha);
    EACH(pid, names) {
        if (str_only(str_of(*pid), DIGITS)) {
            add_tasks(&sha, proc, *pid, &known);
            count++;
        }
    }
    return known && count ? sha256_finish(&sha) : (struct hash){ 0 };
}

static void suspect(struct guard *guard, const char *path)
{
    if (!guard->suspect)
        guard->suspect = str_dup(&guard->arena, str_of(path));
}

/* Looks into the folders from `first` on, which may have been filled before they were watched. */
static void take_contents(struct guard *guard, size_t first, const char *path)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv found = { 0 };
    struct error ignored;
    if (explore(guard, first, &scratch, &found, &ignored) < 0)
        suspect(guard, path);
    first = guard->folders.len;
    EACH(guarded, found) {
        if (strv_has(&guard->covered, *guarded))
            continue;
        suspect(guard, *guarded);
        if (watch(guard, *guarded, 1, true, &ignored) < 0)
            return;
    }
    if (guard->folders.len > first)
        take_contents(guard, first, path);
}

/* Watches whatever folder is now at `path`. Even one that has left may have changed places with
 * another. */
static void take_folder(struct guard *guard, const char *path, size_t depth, bool whole)
{
    struct error ignored;
    unwatch_below(guard, path);
    size_t first = guard->folders.len;
    if (watch(guard, path, depth, whole, &ignored) < 0)
        suspect(guard, path);
    take_contents(guard, first, path);
}

static void take_event(struct guard *guard, const struct inotify_event *event)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct watched folder = { 0 };
    EACH(known, guard->folders)
        if (known->id == event->wd)
            folder = *known;
    if (event->mask & IN_Q_OVERFLOW && guard->exempt.len) { /* events were lost, so start again */
        unwatch_below(guard, "/");
        take_contents(guard, 0, guard->exempt.at[0]);
        return;
    }
    if (!folder.path || !event->len)
        return;
    const char *path = path_join(&scratch, folder.path, event->name);
    bool guarded = folder.whole || is_guarded(guard, path);
    bool arrived = event->mask & (IN_CREATE | IN_MOVED_TO);
    bool left = event->mask & (IN_DELETE | IN_MOVED_FROM);
    /* The subject cannot touch what is covered, but whoever else replaces it ends the cover. */
    if (guarded && !left && !strv_has(&guard->covered, path))
        suspect(guard, path);
    if (!arrived && !left)
        return;
    uncover_below(guard, path);
    if (event->mask & IN_ISDIR && (guarded || folder.depth < DEPTH_MAX) &&
        !str_among(str_of(event->name), skipped_names))
        take_folder(guard, path, guarded && !folder.whole ? 1 : folder.depth + 1, guarded);
}

static void drain(struct guard *guard)
{
    _Alignas(struct inotify_event) char events[16 * KIB];
    ssize_t len;
    for (int round = 0; round < 64 && (len = read(guard->inotify, events, sizeof(events))) > 0;
         round++) {
        for (const char *at = events; at < events + len;) {
            const struct inotify_event *event = (const void *)at;
            take_event(guard, event);
            at += sizeof(*event) + event->len;
        }
    }
}

const char *guard_check(struct guard *guard, int proc)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv bound =
        guard->visible.len && proc >= 0 ? bound_sockets(&scratch) : (struct strv){ 0 };
    EACH(socket, bound) {
        const char *path = new_socket_in(&scratch, guard, &guard->visible, *socket);
        if (path)
            return path;
    }
    if (guard->inotify < 0)
        return NULL;
    struct hash before = activity_of(proc);
    drain(guard);
    if (guard->suspect) {
        poll(NULL, 0, 15); /* a running task's count is brought up to date at the next tick */
        struct hash after = activity_of(proc);
        if (!after.hex[0] || !hash_equal(&after, &guard->activity))
            return guard->suspect;
        guard->suspect = NULL;
    }
    guard->activity = before;
    return NULL;
}

void guard_free(struct guard *guard)
{
    fd_close(&guard->inotify);
    EACH(folder, guard->folders)
        free(folder->path);
    arena_free(&guard->arena);
    *guard = (struct guard)GUARD_NONE;
}
