#include "trusted/state/subject_data.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"

#define WANTED_FORMAT 1
#define LOGINS_MAX 16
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

/* A home's age is from its last change of status, which a subject cannot set and a rename does. */
static void delete_old_homes(const char *folder)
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
    delete_old_homes(folder);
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

static const char *logins_folder(struct arena *arena, const struct subject *subject)
{
    return path_join(arena, subject->state, "oauth");
}

static const char *login_path(struct arena *arena, const struct subject *subject, const char *url)
{
    return str_format(arena, "%s/%s.json", logins_folder(arena, subject),
                      sha256_of(str_of(url)).hex);
}

int logins_read(struct arena *arena, const struct subject *subject, const char *url,
                struct str *out, struct error *err)
{
    *out = STR("");
    if (places_check(subject->places, err) < 0)
        return -1;
    if (file_read(arena, login_path(arena, subject, url), MIB, out, err) < 0 && err->code != ENOENT)
        return -1;
    return 0;
}

int logins_write(const struct subject *subject, const char *url, struct str text, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *folder = logins_folder(&scratch, subject);
    if (places_make(subject->places, folder, err) < 0)
        return -1;
    if (file_replace(login_path(&scratch, subject, url), text, 0600, err) < 0)
        return -1;
    dir_trim(folder, LOGINS_MAX, LOGINS_MAX * MIB);
    return 0;
}

int logins_try_lock(const struct subject *subject, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *folder = logins_folder(&scratch, subject);
    if (places_make(subject->places, folder, err) < 0)
        return -1;
    return dir_lock(folder, LOCK_EX | LOCK_NB, err);
}

int logins_forget(const struct subject *subject, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *folder = logins_folder(&scratch, subject);
    struct strv names;
    if (!file_is_dir(folder))
        return 0;
    AUTO_CLOSE int lock = dir_lock(folder, LOCK_EX, err);
    if (lock < 0 || dir_list(&scratch, folder, &names, err) < 0)
        return -1;
    EACH(name, names)
        if (dir_remove(path_join(&scratch, folder, *name), err) < 0)
            return -1;
    return 0;
}

static const char *wanted_path(struct arena *arena, const struct subject *subject)
{
    return path_join(arena, subject->state, "wants-login.json");
}

void logins_note_wanted(const struct subject *subject, const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = json_indented(&scratch);
    struct error ignored;
    json_open(&w, NULL, '{');
    json_put_int(&w, "format", WANTED_FORMAT);
    pin_write_source(&w, pin);
    json_close(&w, '}');
    if (places_make(subject->places, subject->state, &ignored) < 0 ||
        file_replace(wanted_path(&scratch, subject), json_line(&w), 0600, &ignored) < 0)
        return; /* `login` then asks for --url */
}

bool logins_read_wanted(struct arena *arena, const struct subject *subject, struct pin *out)
{
    struct json *document;
    struct error ignored;
    if (places_check(subject->places, &ignored) < 0)
        return false;
    if (json_read_file(arena, wanted_path(arena, subject), &document, &ignored) < 0)
        return false;
    if (format_check(document, WANTED_FORMAT, &ignored) < 0)
        return false;
    return source_read(arena, json_get(document, "source"), &out->source, &ignored) == 0 &&
           pin_is_remote(out);
}
