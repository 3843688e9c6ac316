#include "trusted/state/logins.h"

#include <errno.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/path.h"

#define WANTED_FORMAT 1
#define FILES_MAX 16

static const char *folder_of(struct arena *arena, const struct subject *subject)
{
    return path_join(arena, subject->state, "oauth");
}

static const char *path_of(struct arena *arena, const struct subject *subject, const char *url)
{
    return str_format(arena, "%s/%s.json", folder_of(arena, subject), sha256_of(str_of(url)).hex);
}

int logins_read(struct arena *arena, const struct subject *subject, const char *url,
                struct str *out, struct error *err)
{
    *out = STR("");
    if (places_check(subject->places, err) < 0)
        return -1;
    return file_read(arena, path_of(arena, subject, url), MIB, out, err) < 0 && err->code != ENOENT
               ? -1
               : 0;
}

int logins_write(const struct subject *subject, const char *url, struct str text, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (places_make(subject->places, folder_of(&scratch, subject), err) < 0 ||
        file_replace(path_of(&scratch, subject, url), text, 0600, err) < 0)
        return -1;
    dir_trim(folder_of(&scratch, subject), FILES_MAX, FILES_MAX * MIB);
    return 0;
}

int logins_try_lock(const struct subject *subject, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *folder = folder_of(&scratch, subject);
    return places_make(subject->places, folder, err) < 0 ? -1
                                                         : dir_lock(folder, LOCK_EX | LOCK_NB, err);
}

int logins_forget(const struct subject *subject, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *folder = folder_of(&scratch, subject);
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
    return places_check(subject->places, &ignored) == 0 &&
           json_read_file(arena, wanted_path(arena, subject), &document, &ignored) == 0 &&
           format_check(document, WANTED_FORMAT, &ignored) == 0 &&
           source_read(arena, json_get(document, "source"), &out->source, &ignored) == 0 &&
           out->source.kind == SOURCE_URL;
}
