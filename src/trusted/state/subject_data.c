#include "trusted/state/subject_data.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"

#define WANTED_FORMAT 1
#define LOGINS_MAX 16
#define DEPTH_MAX 32
#define SEEN_FORMAT 1
#define SEEN_MAX 512
#define PROPOSALS_MAX 32
#define FOLDER_BYTES_MAX (64 * MIB)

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
    if (word_in(str_of(name), ".cache .npm") || fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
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

int home_set_aside(struct arena *arena, const struct subject *subject, const char **kept,
                   struct error *err)
{
    const char *folder = path_join(arena, subject->places->state, "removed");
    const char *home = home_path(arena, subject);
    struct strv names = { 0 };
    struct error ignored;
    *kept = NULL;
    if (dir_list(arena, folder, &names, &ignored) < 0)
        names.len = 0;
    /* A home's age is from its last change of status, which a subject cannot set and a rename does.
     */
    EACH(name, names) {
        const char *path = path_join(arena, folder, *name);
        struct stat st;
        if (lstat(path, &st) == 0 && time(NULL) - st.st_ctime > (time_t)HOME_KEPT_DAYS * 86400 &&
            dir_remove(path, &ignored) < 0)
            break;
    }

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

static const char *seen_folder(struct arena *arena, const struct subject *subject, bool called)
{
    return path_join(arena, subject->state, called ? "called" : "seen");
}

static const char *seen_path(struct arena *arena, const struct subject *subject,
                             const struct item *item, bool called)
{
    const char *key = str_format(arena, "%s %s", item->digest.value.hex,
                                 item_label(arena, item->kind, item->name));
    return str_format(arena, "%s/%s.json", seen_folder(arena, subject, called),
                      sha256_of(str_of(key)).hex);
}

static int write_within_quota(const struct subject *subject, const char *path, struct str text,
                              size_t quota, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *folder = path_parent(&scratch, path);
    if (places_make(subject->places, folder, err) < 0 || file_replace(path, text, 0600, err) < 0)
        return -1;
    dir_trim(folder, quota, FOLDER_BYTES_MAX);
    return 0;
}

bool seen_is_kept(const struct subject *subject, const struct item *item, bool called)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return file_exists(seen_path(&scratch, subject, item, called));
}

int seen_keep(const struct subject *subject, const struct item *item, bool called, struct str entry,
              struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = json_compact(&scratch);
    json_open(&w, NULL, '{');
    json_put_int(&w, "format", SEEN_FORMAT);
    json_put_raw(&w, "item", entry);
    json_close(&w, '}');
    return write_within_quota(subject, seen_path(&scratch, subject, item, called), json_line(&w),
                              SEEN_MAX, err);
}

int seen_read(struct arena *arena, const struct subject *subject, struct catalog *out,
              struct error *err)
{
    *out = (struct catalog){ 0 };
    for (int called = 0; called <= 1; called++) {
        const char *folder = seen_folder(arena, subject, called);
        struct strv files;
        if (dir_list(arena, folder, &files, err) < 0)
            return -1;
        EACH(file, files) {
            const char *path = path_join(arena, folder, *file);
            struct json *document;
            struct item item;
            if (!str_ends(str_of(*file), ".json"))
                continue;
            if (json_read_file(arena, path, &document, err) < 0) {
                if (err->code == ENOENT) /* a gateway has trimmed the folder just now */
                    continue;
                return error_suffix(err, "delete it to go on");
            }
            if (format_check(document, SEEN_FORMAT, err) < 0 ||
                item_read(json_get(document, "item"), &item, err) < 0) {
                error_prefix(err, "cannot use %s", path);
                return error_suffix(err, "delete it to go on");
            }
            item.offer = OFFER_IN_SESSION;
            VEC_ADD(arena, out, item);
        }
    }
    catalog_merge(out);
    return 0;
}

void seen_forget(const struct subject *subject, const struct item *item)
{
    AUTO_ARENA struct arena scratch = { 0 };
    unlink(seen_path(&scratch, subject, item, false));
    unlink(seen_path(&scratch, subject, item, true));
}

struct review_id review_id_of(const struct json *proposal)
{
    struct review_id id = { 0 };
    memcpy(id.text, digest_of_json(proposal).value.hex, REVIEW_ID_LEN);
    return id;
}

static const char *proposal_path(struct arena *arena, const struct subject *subject, const char *id)
{
    return str_format(arena, "%s/proposals/%s.json", subject->state, id);
}

int proposal_keep(const struct subject *subject, const struct json *proposal, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct review_id id = review_id_of(proposal);
    const char *path = proposal_path(&scratch, subject, id.text);
    struct json *present;
    if (json_read_file(&scratch, path, &present, err) == 0 && !json_equal(present, proposal) &&
        strcmp(review_id_of(present).text, id.text) == 0)
        return error_refuse(err,
                            "%s: two different proposals have the review id %s, which does "
                            "not happen by chance; do not trust this subject",
                            subject->name, id.text);
    return write_within_quota(subject, path, json_flat(&scratch, proposal), PROPOSALS_MAX, err);
}

int proposal_read(struct arena *arena, const struct subject *subject, const char *id,
                  struct json **out, struct error *err)
{
    if (strlen(id) != REVIEW_ID_LEN || !str_only(str_of(id), HEX_DIGITS))
        return error_set(err,
                         "a review id is the %d hexadecimal digits that `pinlatch diff %s` prints",
                         REVIEW_ID_LEN, subject->name);
    const char *path = proposal_path(arena, subject, id);
    if (json_read_file(arena, path, out, err) < 0) {
        if (err->code == ENOENT)
            error_refuse(err, "%s: there is no review %s; run `pinlatch diff %s` for a current one",
                         subject->name, id, subject->name);
        return -1;
    }
    if (strcmp(review_id_of(*out).text, id) != 0)
        return error_refuse(err, "%s: %s is not what was reviewed; run `pinlatch diff %s` again",
                            subject->name, path, subject->name);
    return 0;
}
