#include "trusted/sandbox/guard.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "core/client/table.h"

#define DEPTH_MAX 3 /* how far below a grant a project is looked for */
#define FOLDERS_MAX 4096
#define COVERS_MAX 900

/* Large, and no place for a project. */
static const char *const skipped_names[] = { "node_modules", ".venv", "venv", "__pycache__", NULL };

static bool is_guarded(const struct guard *guard, const char *path)
{
    return (strv_has(&guard->names, path_base(path)) || strv_has(&guard->also, path)) &&
           !strv_has(&guard->exempt, path);
}

static int watch(struct guard *guard, const char *path, size_t depth, bool whole, struct error *err)
{
    if (guard->folders.len == FOLDERS_MAX)
        return 0;
    int id = os_watch_add(guard->watcher, path, OS_NO_LINKS);
    if (id < 0 && errno == ENOSPC)
        return error_refuse(err, "cannot watch %s; raise %s", path, os_watch_quota);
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
            os_watch_remove(guard->watcher, folder->id);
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
            if (!(may_be_dir || strv_has(&guard->names, entry->d_name)) ||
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

/* The real path of a socket that is bound in a granted folder and is new to us; else NULL. */
static const char *note_socket(struct guard *guard, const char *bound)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *path;
    struct stat st;
    struct error ignored;
    if (path_resolve(&scratch, bound, &path, &ignored) < 0 || strv_has(&guard->sockets, path))
        return NULL;
    EACH(folder, guard->visible) {
        if (path_below(path, *folder) && stat(path, &st) == 0 && S_ISSOCK(st.st_mode)) {
            path = str_dup(&guard->arena, str_of(path));
            strv_add(&guard->arena, &guard->sockets, path);
            return path;
        }
    }
    return NULL;
}

static void hide_sockets(struct arena *arena, struct guard *guard, struct view *view)
{
    EACH(mount, view->mounts)
        if (mount->is_granted)
            strv_add(&guard->arena, mount->is_dir ? &guard->visible : &guard->sockets,
                     str_dup(&guard->arena, str_of(mount->path)));
    if (!guard->visible.len)
        return;
    struct strv bound = os_bound_sockets(arena);
    EACH(socket, bound) {
        const char *path = note_socket(guard, *socket);
        if (path)
            view_hide(arena, view, path, false);
    }
}

static int guard_writable_grants(struct arena *arena, struct guard *guard, struct view *view,
                                 const struct strv *also, struct error *err)
{
    struct strv found = { 0 };
    guard->names = guarded_names(&guard->arena);
    EACH(path, *also) {
        const char *real;
        struct error ignored;
        if (path_resolve_partly(&guard->arena, *path, &real, &ignored) < 0)
            continue;
        strv_add(&guard->arena, &guard->also, real);
        if (is_writable(view, real))
            strv_add_once(arena, &found, real);
    }
    guard->watcher = os_watch_open();
    if (guard->watcher < 0)
        return error_refuse(err, "cannot watch its writable grants; raise %s", os_watcher_quota);
    EACH(grant, guard->exempt)
        if (watch(guard, *grant, 0, false, err) < 0)
            return -1;
    if (explore(guard, 0, arena, &found, err) < 0)
        return -1;
    EACH(path, found)
        if (cover(arena, guard, view, *path, err) < 0)
            return -1;
    return 0;
}

int guard_start(struct guard *guard, struct sandbox_plan *plan, const struct strv *also,
                struct error *err)
{
    *guard = (struct guard)GUARD_NONE;
    EACH(mount, plan->view.mounts)
        if (mount->kind == MOUNT_WRITE && mount->is_granted)
            strv_add(&guard->arena, &guard->exempt, str_dup(&guard->arena, str_of(mount->path)));
    if (guard->exempt.len && guard_writable_grants(plan->arena, guard, &plan->view, also, err) < 0)
        return -1;
    if (sandbox_exposes_sockets(plan->backend))
        hide_sockets(plan->arena, guard, &plan->view);
    return 0;
}

static void suspect(struct guard *guard, const char *path)
{
    if (!guard->suspect)
        guard->suspect = str_dup(&guard->arena, str_of(path));
}

/* Looks into the folders from `first` on, which may have been filled before they were watched. */
static void inspect_contents(struct guard *guard, size_t first, const char *path)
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
        inspect_contents(guard, first, path);
}

/* Watches whatever folder is now at `path`. Even a folder that has left may have changed places
 * with another. */
static void rewatch(struct guard *guard, const char *path, size_t depth, bool whole)
{
    struct error ignored;
    unwatch_below(guard, path);
    size_t first = guard->folders.len;
    if (watch(guard, path, depth, whole, &ignored) < 0)
        suspect(guard, path);
    inspect_contents(guard, first, path);
}

static void note_change(struct guard *guard, const struct os_change *change)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct watched folder = { 0 };
    if (change->kind == OS_CHANGES_LOST) { /* so start again */
        unwatch_below(guard, "/");
        inspect_contents(guard, 0, guard->exempt.at[0]);
        return;
    }
    EACH(known, guard->folders)
        if (known->id == change->folder)
            folder = *known;
    if (!folder.path || !change->name)
        return;
    const char *path = path_join(&scratch, folder.path, change->name);
    bool guarded = folder.whole || is_guarded(guard, path);
    /* The subject cannot touch what is covered, but whoever else replaces it ends the cover. */
    if (guarded && change->kind != OS_FILE_LEFT && !strv_has(&guard->covered, path))
        suspect(guard, path);
    if (change->kind == OS_FILE_WRITTEN)
        return;
    uncover_below(guard, path);
    if (change->is_dir && (guarded || folder.depth < DEPTH_MAX) &&
        !str_among(str_of(change->name), skipped_names))
        rewatch(guard, path, guarded && !folder.whole ? 1 : folder.depth + 1, guarded);
}

/* The rounds are counted, since the subject can keep changes coming for ever. */
static void drain(struct guard *guard)
{
    for (int round = 0; round < 64; round++) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct os_changes changes;
        if (os_watch_read(&scratch, guard->watcher, &changes) < 0 || !changes.list.len)
            return;
        EACH(change, changes.list)
            note_change(guard, change);
    }
}

const char *guard_check(struct guard *guard, const struct sandbox *sandbox)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv bound = guard->visible.len ? os_bound_sockets(&scratch) : (struct strv){ 0 };
    EACH(socket, bound) {
        const char *path = note_socket(guard, *socket);
        if (path)
            return path;
    }
    if (guard->watcher < 0)
        return NULL;
    struct hash before = sandbox_activity(sandbox);
    drain(guard);
    if (guard->suspect) {
        poll(NULL, 0, 15); /* a running task's count is brought up to date at the next tick */
        struct hash after = sandbox_activity(sandbox);
        if (!after.hex[0] || !hash_equal(&after, &guard->activity))
            return guard->suspect;
        guard->suspect = NULL;
    }
    guard->activity = before;
    return NULL;
}

void guard_free(struct guard *guard)
{
    fd_close(&guard->watcher);
    EACH(folder, guard->folders)
        free(folder->path);
    arena_free(&guard->arena);
    *guard = (struct guard)GUARD_NONE;
}
