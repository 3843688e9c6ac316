#include "trusted/state/home.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"

#define DEPTH_MAX 32

const char *home_path(struct arena *arena, const struct subject *subject)
{
    return path_join(arena, subject->state, "home");
}

/* Empty files and folders are what mounts leave behind. What cannot be read counts as data. */
static bool holds_data(int parent, const char *name, size_t depth)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv names = { 0 };
    struct stat st;
    if (str_among(str_of(name), WORDS(".cache", ".npm")) ||
        fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (!S_ISDIR(st.st_mode))
        return S_ISREG(st.st_mode) && st.st_size;
    AUTO_CLOSE int dir = openat(parent, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (dir < 0 || depth == DEPTH_MAX || dir_names(&scratch, dir, &names) < 0)
        return true;
    EACH(inner, names)
        if (holds_data(dir, *inner, depth + 1))
            return true;
    return false;
}

/* By the time of its last change of status, which a subject cannot set and a rename does. */
static void collect(const char *folder)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv names = { 0 };
    struct error ignored;
    if (dir_list(&scratch, folder, &names, &ignored) < 0)
        return;
    EACH(name, names) {
        const char *path = path_join(&scratch, folder, *name);
        struct stat st;
        if (lstat(path, &st) == 0 && time(NULL) - st.st_ctime > (time_t)HOME_KEPT_DAYS * 86400 &&
            dir_remove(path, &ignored) < 0)
            return;
    }
}

int home_set_aside(struct arena *arena, const struct subject *subject, const char **kept,
                   struct error *err)
{
    const char *folder = path_join(arena, subject->places->state, "removed");
    const char *home = home_path(arena, subject);
    *kept = NULL;
    collect(folder);
    if (!holds_data(AT_FDCWD, home, 0))
        return 0;
    const char *aside =
        str_format(arena, "%s/%s-%s", folder, subject->name, clock_timestamp().text);
    if (places_make(subject->places, folder, err) < 0)
        return -1;
    if (rename(home, aside) < 0)
        return error_errno(err, "cannot move its private home to %s", aside);
    *kept = aside;
    return 0;
}
