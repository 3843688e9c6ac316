#include "trusted/state/stops.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"

/* The file holds paths, each ended by a NUL. */
static const char *stop_path(struct arena *arena, const struct subject *subject)
{
    return path_join(arena, subject->state, "stopped");
}

int stop_keep(const struct subject *subject, const struct strv *paths, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *file = stop_path(&scratch, subject);
    struct buf text = { .arena = &scratch };
    struct strv all;
    stop_read(&scratch, subject, &all);
    EACH(path, *paths)
        strv_add_once(&scratch, &all, *path);
    EACH(path, all)
        buf_add(&text, (struct str){ *path, strlen(*path) + 1 });
    if (places_make(subject->places, subject->state, err) < 0)
        return -1;
    if (file_replace(file, buf_str(&text), 0600, err) == 0)
        return 0;
    AUTO_CLOSE int empty = open(file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return empty < 0 ? -1 : 0;
}

bool stop_read(struct arena *arena, const struct subject *subject, struct strv *paths)
{
    const char *file = stop_path(arena, subject);
    struct error err;
    struct str text;
    *paths = (struct strv){ 0 };
    if (!file_exists(file))
        return false;
    if (file_read(arena, file, 16 * MIB, &text, &err) == 0)
        for (struct str path; str_next(&text, '\0', &path);)
            strv_add(arena, paths, str_dup(arena, path));
    return true;
}

int stop_forget(const struct subject *subject, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return dir_remove(stop_path(&scratch, subject), err);
}
