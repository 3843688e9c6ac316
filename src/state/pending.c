#include "state/pending.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "model/pin.h"
#include "json/diff.h"

#define SEEN_FORMAT 1
#define SEEN_MAX 512
#define PROPOSALS_MAX 32
#define FOLDER_BYTES_MAX (64 * MIB)

static const char *seen_path(struct arena *arena, const struct subject *subject, struct str label)
{
    return str_format(arena, "%s/seen/%s.json", subject->state, sha256_of(label).hex);
}

static int keep(const struct subject *subject, const char *path, struct str text, size_t quota,
                struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *folder = path_parent(&scratch, path);
    if (places_make(subject->places, folder, err) < 0 || file_replace(path, text, 0600, err) < 0)
        return -1;
    dir_trim(folder, quota, FOLDER_BYTES_MAX);
    return 0;
}

int seen_keep(const struct subject *subject, struct str label, struct str entry, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = json_compact(&scratch);
    json_open(&w, NULL, '{');
    json_put_int(&w, "format", SEEN_FORMAT);
    json_put_raw(&w, "item", entry);
    json_close(&w, '}');
    return keep(subject, seen_path(&scratch, subject, label), json_line(&w), SEEN_MAX, err);
}

static int read_one(struct arena *arena, const char *path, struct item *out, struct error *err)
{
    struct json *document;
    if (json_read_file(arena, path, &document, err) < 0)
        return -1;
    if (format_check(document, SEEN_FORMAT, err) < 0 ||
        item_read(json_get(document, "item"), out, err) < 0)
        return error_prefix(err, "cannot use %s", path);
    return 0;
}

int seen_read(struct arena *arena, const struct subject *subject, struct catalog *out,
              struct error *err)
{
    const char *folder = path_join(arena, subject->state, "seen");
    struct strv files;
    *out = (struct catalog){ 0 };
    if (dir_list(arena, folder, &files, err) < 0)
        return -1;
    EACH(file, files) {
        struct item item;
        if (!str_ends(str_of(*file), ".json"))
            continue;
        if (read_one(arena, path_join(arena, folder, *file), &item, err) == 0) {
            item.offer = OFFER_IN_SESSION;
            VEC_ADD(arena, out, item);
        } else if (err->code != ENOENT) {
            return error_suffix(err, "delete it to go on");
        }
    }
    catalog_merge(out);
    return 0;
}

void seen_forget(const struct subject *subject, enum item_kind kind, struct str name,
                 const struct digest *digest)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *path = seen_path(&scratch, subject, str_of(item_label(&scratch, kind, name)));
    struct item kept;
    struct error ignored;
    if (read_one(&scratch, path, &kept, &ignored) == 0 &&
        hash_equal(&kept.digest.value, &digest->value))
        unlink(path);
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
    return keep(subject, path, json_flat(&scratch, proposal), PROPOSALS_MAX, err);
}

int proposal_read(struct arena *arena, const struct subject *subject, const char *id,
                  struct json **out, struct error *err)
{
    if (strlen(id) != REVIEW_ID_LEN || !str_only(str_of(id), HEX_DIGITS))
        return error_set(err,
                         "a review id is the %d hexadecimal digits that `pinlatch diff` prints",
                         REVIEW_ID_LEN);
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
