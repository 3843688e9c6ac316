#include "trusted/sandbox/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "core/pin/denial.h"
#include "trusted/sandbox/sandbox.h"

#define LINKS_MAX 8
#define MOUNT_POINT_MODE S_IXOTH /* which no program gives a file */

SHAPE(watch_plan, FIELD(watch_plan, is_wanted), FIELD(watch_plan, home),
      FIELD_NULLABLE(watch_plan, stand_in), FIELD_NULLABLE(watch_plan, project),
      FIELD(watch_plan, users), FIELD(watch_plan, writable), FIELD(watch_plan, readable),
      FIELD(watch_plan, fixed), FIELD(watch_plan, hidden),
      FIELD_STRUCT(watch_plan, guarded, guard_rules));

/* The monitor walks up these paths, and would never reach the top of an untidy one. */
static bool sighting_is_valid(const void *value)
{
    const struct sighting *s = value;
    return s->sight >= SIGHT_FORK || (s->path[0] == '/' && path_is_plain(s->path));
}

SHAPE_CHECKED(sighting, sighting_is_valid, FIELD_BELOW(sighting, sight, SIGHTS),
              FIELD(sighting, path), FIELD(sighting, was_relative), FIELD(sighting, was_refused),
              FIELD_BYTES(sighting, address));

void watch_plan_view(struct arena *arena, struct watch_plan *plan, const struct view *view)
{
    EACH(mount, view->mounts) {
        struct strv *zone = mount->is_granted ? &plan->readable : &plan->fixed;
        strv_add(arena, mount->kind == MOUNT_WRITE ? &plan->writable : zone,
                 str_dup(arena, str_of(mount->path)));
        if (mount->kind == MOUNT_HIDDEN && !mount->is_dir)
            strv_add(arena, &plan->hidden, str_dup(arena, str_of(mount->path)));
    }
    plan->guarded = view->guarded;
}

enum watch_zone watch_zone_of(const struct watch_plan *plan, const char *path)
{
    const struct strv *mounts[] = { [ZONE_WRITABLE] = &plan->writable,
                                    [ZONE_READABLE] = &plan->readable,
                                    [ZONE_FIXED] = &plan->fixed };
    enum watch_zone found = ZONE_ABSENT;
    const char *rest = path;
    for (enum watch_zone zone = ZONE_WRITABLE; zone <= ZONE_FIXED; zone++) {
        EACH(mount, *mounts[zone]) {
            const char *below = path_below(path, *mount);
            if (below && below >= rest) {
                found = zone;
                rest = below;
            }
        }
    }
    if (found != ZONE_ABSENT)
        return found;
    if (path_below(path, plan->home) || path_below(path, "/tmp"))
        return ZONE_PRIVATE;
    bool is_system = view_is_system(path) || os_is_pseudo_file(path) || path_below(path, "/etc") ||
                     path_below(path, "/sys") || path_below(path, SANDBOX_OWN);
    return is_system ? ZONE_SYSTEM : ZONE_ABSENT;
}

/* Unlike path_resolve(), this follows a link that leads nowhere, as one out of a grant does. */
static const char *follow_links(struct arena *arena, const char *path, bool follows_last)
{
    char walked[PATH_MAX];
    char target[PATH_MAX];
    size_t links = 0;
    for (size_t end = 0; path[end] && links < LINKS_MAX && !os_is_pseudo_file(path);) {
        end += 1 + strcspn(path + end + 1, "/");
        if (end >= sizeof(walked) || (!path[end] && !follows_last))
            break;
        memcpy(walked, path, end);
        walked[end] = '\0';
        ssize_t len = readlink(walked, target, sizeof(target) - 1);
        if (len < 0 && errno != EINVAL)
            break;
        if (len < 0)
            continue;
        target[len] = '\0';
        const char *next = path_from(arena, path_parent(arena, walked), target);
        path = path_tidy(arena, path_join(arena, next, path + end));
        end = 0;
        links++;
    }
    return path;
}

void watch_mark_mount_points(const struct view *view, const char *home, const char *private_home)
{
    AUTO_CLOSE int top = os_open(AT_FDCWD, private_home, 0, OS_HANDLE);
    EACH(mount, view->mounts) {
        const char *below = mount->is_dir ? NULL : path_below(mount->path, home);
        AUTO_CLOSE int fd =
            below ? os_open(top, below, O_RDONLY | O_NONBLOCK, OS_NO_LINKS | OS_BENEATH) : -1;
        struct stat st;
        if (fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && !st.st_size)
            fchmod(fd, MOUNT_POINT_MODE);
    }
}

/* For a path in the private zone. It is done only as the subject comes to the file, because the
 * removal takes the mount from any session that still has the grant. */
static void remove_old_mount_point(const char *path)
{
    struct stat st;
    if (lstat(path, &st) == 0 && st.st_mode == (S_IFREG | MOUNT_POINT_MODE) && !st.st_size)
        unlink(path);
}

static bool watch_read(struct arena *arena, const struct watch_plan *plan, enum intent intent,
                       struct sighting *out)
{
    static const enum sight sights[] = { [INTENT_LOOKUP] = SIGHT_LOOKUP,
                                         [INTENT_LOOKUP_LINK] = SIGHT_LOOKUP,
                                         [INTENT_READ] = SIGHT_READ,
                                         [INTENT_CONNECT] = SIGHT_SOCKET,
                                         [INTENT_LIST] = SIGHT_LIST };
    enum watch_zone zone = watch_zone_of(plan, out->path);
    bool stands_in = plan->stand_in && path_below(out->path, plan->stand_in);
    bool is_shown = zone != ZONE_ABSENT && zone != ZONE_PRIVATE;
    out->sight = sights[intent];

    if (zone == ZONE_FIXED && intent == INTENT_READ && strv_has(&plan->hidden, out->path))
        return true;

    /* Nearly every call ends here, with no system call of ours. */
    if (is_shown && !stands_in && (zone >= ZONE_FIXED || intent == INTENT_LOOKUP_LINK))
        return false;
    if (zone == ZONE_PRIVATE)
        remove_old_mount_point(out->path);
    if (access(out->path, F_OK) == 0)
        return intent == INTENT_LIST && (!is_shown || (stands_in && out->was_relative));
    if (errno != ENOENT)
        return false;
    out->path = follow_links(arena, out->path, intent != INTENT_LOOKUP_LINK);
    return stands_in || watch_zone_of(plan, out->path) <= ZONE_PRIVATE;
}

/* Programs that share a file meet in its companions, such as SQLite's FILE-wal. In a private one, a
 * write would be lost. A rollback journal is let be, since what is committed is in the file itself.
 */
static bool is_companion(const struct watch_plan *plan, const char *path)
{
    EACH(file, plan->writable)
        if (denial_is_named_after(path, *file) && strcmp(path + strlen(*file), "-journal") != 0 &&
            file_is_regular(*file))
            return true;
    return false;
}

static bool passes_for_users(const struct watch_plan *plan, enum intent intent, const char *path)
{
    if (plan->project && path_below(path, plan->project))
        return true;
    /* `mkdir -p` would fail at the top, and the user would be offered all of that. */
    if (plan->project && intent == INTENT_MKDIR && path_below(plan->project, path))
        return false;
    EACH(folder, plan->users)
        if (path_below(path, *folder))
            return true;
    return is_companion(plan, path);
}

static bool watch_write(struct arena *arena, const struct watch_plan *plan, enum intent intent,
                        struct sighting *out)
{
    const char *path = out->path = follow_links(arena, out->path, intent == INTENT_WRITE);
    enum watch_zone zone = watch_zone_of(plan, path);
    if (zone == ZONE_SYSTEM || (intent == INTENT_MKDIR && file_exists(path)))
        return false;
    out->sight = intent == INTENT_MKDIR ? SIGHT_MKDIR : SIGHT_WRITE;
    if (intent == INTENT_REMOVE) {
        out->sight = SIGHT_REMOVE;
        if (zone > ZONE_PRIVATE && !file_exists(path))
            return false;
    }

    bool changes_name = intent == INTENT_NAME || intent == INTENT_REMOVE;
    if (changes_name && strv_has(&plan->writable, path) && file_is_regular(path)) {
        out->sight = SIGHT_REPLACE;
        return true;
    }
    if (zone == ZONE_WRITABLE) {
        struct str guarded = guard_forbids(&plan->guarded, path);
        *out =
            (struct sighting){ SIGHT_GUARDED, str_dup(arena, guarded), .was_refused = guarded.len };
        return guarded.len;
    }
    if (zone != ZONE_PRIVATE)
        return true;
    remove_old_mount_point(path);
    if (intent != INTENT_REMOVE && passes_for_users(plan, intent, path)) {
        out->was_refused = true;
        return true;
    }

    /* A program's own hidden folders start out absent, and it makes them when a write fails. */
    bool is_hidden = str_starts(str_of(path_below(path, plan->home)), ".");
    if (intent == INTENT_REMOVE)
        return !is_hidden && !file_exists(path);
    if (access(path_parent(arena, path), W_OK) < 0)
        return !is_hidden && (errno == EROFS || intent != INTENT_MKDIR);
    out->sight = SIGHT_LEFT;
    return intent != INTENT_MKDIR;
}

bool watch_path(struct arena *arena, const struct watch_plan *plan, enum intent intent,
                const char *path, struct sighting *out)
{
    out->path = path_is_plain(path) ? path : path_tidy(arena, path);
    if (intent >= INTENT_WRITE)
        return watch_write(arena, plan, intent, out);
    return watch_read(arena, plan, intent, out);
}

void watch_find_folder_meant(struct arena *arena, struct str words, const char *cwd,
                             struct sighting *failed)
{
    struct str word;
    if (!str_next(&words, '\0', &word) || !str_is(after_last(word, '/'), "mkdir"))
        return;
    while (str_next(&words, '\0', &word)) {
        const char *path = path_tidy(arena, path_from(arena, cwd, str_dup(arena, word)));
        if (!path_below(path, failed->path))
            continue;
        failed->was_relative = !str_starts(word, "/");
        /* GNU's cuts its argument in two, in place, while it makes a folder on the way. */
        if (strcmp(path, failed->path) == 0 && str_next(&words, '\0', &word) &&
            !str_starts(word, "/"))
            path = path_tidy(arena, path_join(arena, path, str_dup(arena, word)));
        failed->path = path;
        return;
    }
}
