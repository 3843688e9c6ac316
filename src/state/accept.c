/* The state lists a subject's approvals, oldest first, in accepted.json, and keeps each approved
 * pin in pins/ under its digest. A digest covers the canonical form, so line endings do not matter.
 */
#include "state/accept.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"

#define ACCEPTED_FORMAT 1
#define HISTORY_MAX 64

struct approval {
    struct digest pin;
    struct digest over; /* known if the approval is local */
    const char *at;
    int64_t until; /* 0, or when a --dev approval lapses */
};

typedef VEC(struct approval) approval_list;

struct honoured {
    struct pin_state state;
};

static const char *history_path(struct arena *arena, const struct subject *subject)
{
    return path_join(arena, subject->state, "accepted.json");
}

static const char *copy_path(struct arena *arena, const struct subject *subject,
                             const struct digest *digest)
{
    return str_format(arena, "%s/pins/%s.json", subject->state, digest->value.hex);
}

static int read_approvals(struct arena *arena, const struct json *document, approval_list *out,
                          struct error *err)
{
    if (format_check(document, ACCEPTED_FORMAT, err) < 0)
        return -1;
    JSON_EACH(entry, json_get(document, "accepted")) {
        struct approval approval = { .at = json_text(arena, json_get(entry, "at")) };
        const struct json *over = json_get(entry, "over");
        if (digest_read(json_get(entry, "pin"), PROFILE_DEFINITION, &approval.pin, err) < 0 ||
            (over && digest_read(over, PROFILE_DEFINITION, &approval.over, err) < 0))
            return -1;
        if (!json_integer(json_get(entry, "until"), &approval.until) || time(NULL) < approval.until)
            VEC_ADD(arena, out, approval);
    }
    return 0;
}

static int history_read(struct arena *arena, const struct subject *subject, approval_list *out,
                        struct error *err)
{
    const char *path = history_path(arena, subject);
    struct json *document;
    *out = (approval_list){ 0 };
    if (places_check(subject->places, err) < 0)
        return -1;
    if (json_read_file(arena, path, &document, err) < 0)
        return err->code == ENOENT ? 0 : error_suffix(err, "delete it, and approve the pin again");
    if (read_approvals(arena, document, out, err) < 0)
        return error_prefix(err, "cannot use %s", path);
    return 0;
}

static int history_write(const struct subject *subject, const approval_list *history,
                         struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = json_indented(&scratch);
    json_open(&w, NULL, '{');
    json_put_int(&w, "format", ACCEPTED_FORMAT);
    json_put_text(&w, "project", subject->project);
    json_put_text(&w, "name", subject->name);
    json_open(&w, "accepted", '[');
    EACH(approval, *history) {
        json_open(&w, NULL, '{');
        json_put_text(&w, "at", approval->at);
        digest_write(&w, "pin", &approval->pin);
        if (approval->over.state == DIGEST_KNOWN)
            digest_write(&w, "over", &approval->over);
        if (approval->until)
            json_put_int(&w, "until", approval->until);
        json_close(&w, '}');
    }
    json_close(&w, ']');
    json_close(&w, '}');
    return file_replace(history_path(&scratch, subject), json_line(&w), 0600, err);
}

static int load(struct arena *arena, const char *path, const struct pin **pin,
                struct digest *digest, struct error *err)
{
    struct json *document;
    struct pin *read;
    if (json_read_file(arena, path, &document, err) < 0)
        return -1;
    if (pin_read(arena, document, &read, err) < 0)
        return error_prefix(err, "cannot use the pin %s", path);
    *digest = digest_of_json(document);
    if (digest->state != DIGEST_KNOWN)
        return error_set(err, "the pin %s is damaged: it has no canonical form", path);
    *pin = read;
    return 0;
}

static int load_copy(struct arena *arena, const struct subject *subject,
                     const struct approval *approval, struct pin_state *state, struct error *err)
{
    if (digest_match(&approval->pin, &state->file_digest)) {
        state->accepted = state->file;
        state->accepted_digest = state->file_digest;
        return 0;
    }
    const char *path = copy_path(arena, subject, &approval->pin);
    if (load(arena, path, &state->accepted, &state->accepted_digest, err) == 0) {
        if (digest_match(&state->accepted_digest, &approval->pin))
            return 0;
        error_set(err, "%s is not the pin that was accepted", path);
    }
    return error_suffix(err, "delete %s, and approve the pin again", history_path(arena, subject));
}

/* The digest of the pin file to which an approval applies. */
static const struct digest *file_of(const struct approval *approval)
{
    return approval->over.state == DIGEST_KNOWN ? &approval->over : &approval->pin;
}

static int read_file(struct arena *arena, const struct subject *subject, struct pin_state *out,
                     struct error *err)
{
    if (load(arena, subject->pin_path, &out->file, &out->file_digest, err) < 0) {
        if (!err->code && !strstr(err->text, "upgrade pinlatch"))
            error_suffix(err, "restore it, or run `pinlatch remove %s` and add it again",
                         subject->name);
        return -1;
    }
    if (out->file->settings.dev_until)
        return error_refuse(
            err, "%s has settings.dev_until, which only `approve --dev` may set, for one machine",
            subject->pin_path);
    if (strcmp(out->file->name, subject->name) != 0)
        return error_refuse(err,
                            "%s holds the pin of another name; pin it under this one with "
                            "`pinlatch remove %s` and `pinlatch add`",
                            subject->pin_path, subject->name);
    return 0;
}

int pin_state_read(struct arena *arena, const struct subject *subject, struct pin_state *out,
                   struct error *err)
{
    approval_list history;
    *out = (struct pin_state){ 0 };
    if (read_file(arena, subject, out, err) < 0 || history_read(arena, subject, &history, err) < 0)
        return error_prefix(err, "%s", subject->name);
    if (!history.len)
        return 0;

    const struct approval *latest = &history.at[history.len - 1];
    const struct approval *match = NULL;
    EACH(approval, history)
        if (digest_match(file_of(approval), &out->file_digest))
            match = approval;
    if (load_copy(arena, subject, latest, out, err) < 0)
        return error_prefix(err, "%s", subject->name);
    out->acceptance = match ? ACCEPTED_EARLIER : ACCEPTED_OTHER;
    if (!match)
        return 0;

    struct pin_state in_force = *out;
    if (match != latest && load_copy(arena, subject, match, &in_force, err) < 0)
        return error_prefix(err, "%s", subject->name);
    if (!pin_reaches_further(in_force.accepted, out->accepted)) {
        *out = in_force;
        out->acceptance = ACCEPTED;
        out->local = match->over.state == DIGEST_KNOWN;
    }
    EACH(approval, history) {
        if (!match->until || approval->until || !digest_match(&approval->over, &out->file_digest))
            continue;
        if (load_copy(arena, subject, approval, &in_force, err) < 0)
            return error_prefix(err, "%s", subject->name);
        out->before_dev = in_force.accepted;
    }
    return 0;
}

const struct catalog *pin_glance(struct arena *arena, const struct subject *subject)
{
    struct catalog *catalog = ARENA_NEW(arena, struct catalog);
    struct json *document = NULL;
    struct error ignored;
    if (json_read_file(arena, subject->pin_path, &document, &ignored) < 0)
        return catalog;
    JSON_EACH(entry, json_get(document, "items")) {
        struct item item = { .name = json_string(json_get(entry, "name")),
                             .definition = json_get(entry, "definition") };
        if (item.definition && item_kind_parse(json_string(json_get(entry, "kind")), &item.kind))
            VEC_ADD(arena, catalog, item);
    }
    catalog_merge(catalog);
    return catalog;
}

int pin_state_require(const struct subject *subject, const struct pin_state *state,
                      struct error *err)
{
    static const char *const causes[] = {
        [ACCEPTED_NEVER] = "has not been accepted on this machine",
        [ACCEPTED_OTHER] = "has changed since it was accepted on this machine",
        [ACCEPTED_EARLIER] = "is an earlier one that reaches further than the latest accepted here",
    };
    if (state->acceptance == ACCEPTED)
        return 0;
    return error_refuse(err, "%s: the pin %s %s; review it with `pinlatch approve %s`",
                        subject->name, subject->pin_path, causes[state->acceptance], subject->name);
}

int pin_honour(struct arena *arena, const struct subject *subject, const struct honoured **out,
               struct error *err)
{
    struct honoured *honoured = ARENA_NEW(arena, struct honoured);
    if (pin_state_read(arena, subject, &honoured->state, err) < 0 ||
        pin_state_require(subject, &honoured->state, err) < 0)
        return -1;
    *out = honoured;
    return 0;
}

const struct pin *honoured_pin(const struct honoured *honoured)
{
    return honoured->state.accepted;
}

const struct digest *honoured_digest(const struct honoured *honoured)
{
    return &honoured->state.accepted_digest;
}

bool honoured_is_local(const struct honoured *honoured)
{
    return honoured->state.local;
}

static void stamp_file(struct sha256 *sha, const char *path)
{
    struct stat st = { 0 };
    int64_t status = stat(path, &st);
    int64_t facts[] = { status, (int64_t)st.st_ino, st.st_size, st.st_ctim.tv_sec,
                        st.st_ctim.tv_nsec };
    sha256_add(sha, (struct str){ (const char *)facts, sizeof(facts) });
}

struct hash pin_stamp(const struct subject *subject)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct sha256 sha;
    sha256_start(&sha);
    stamp_file(&sha, subject->pin_path);
    stamp_file(&sha, history_path(&scratch, subject));
    return sha256_finish(&sha);
}

bool pin_is_forgotten(const struct subject *subject)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return !file_exists(history_path(&scratch, subject));
}

int pin_lock(const struct subject *subject, struct error *err)
{
    if (places_make(subject->places, subject->state, err) < 0)
        return -1;
    return dir_lock(subject->state, LOCK_EX, err);
}

struct digest pin_digest(const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = json_compact(&scratch);
    pin_write(&w, NULL, pin);
    return digest_of_json(json_reread(&w));
}

static approval_list with_approval(struct arena *arena, const approval_list *history,
                                   struct approval latest)
{
    approval_list next = { 0 };
    for (size_t i = 0; i < history->len; i++) {
        const struct approval *old = &history->at[i];
        /* What was in force before --dev is in force again after it. */
        bool replaced =
            digest_match(file_of(old), file_of(&latest)) && (old->until || !latest.until);
        if (history->len - i < HISTORY_MAX && !replaced)
            VEC_ADD(arena, &next, *old);
    }
    VEC_ADD(arena, &next, latest);
    return next;
}

static void drop_unused_copies(struct arena *arena, const struct subject *subject,
                               const approval_list *history)
{
    const char *folder = path_join(arena, subject->state, "pins");
    struct strv files;
    struct error ignored;
    if (dir_list(arena, folder, &files, &ignored) < 0)
        return;
    EACH(approval, *history)
        strv_remove(&files, path_base(copy_path(arena, subject, &approval->pin)));
    EACH(file, files)
        unlink(path_join(arena, folder, *file));
}

static bool file_holds(struct arena *arena, const char *path, const struct digest *digest)
{
    const struct pin *pin;
    struct digest present;
    struct error ignored;
    return load(arena, path, &pin, &present, &ignored) == 0 && digest_match(&present, digest);
}

int pin_accept(const struct subject *subject, const struct pin *pin, const struct digest *over,
               struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    AUTO_DRAFT struct draft draft = { 0 };
    struct timestamp now = clock_timestamp();
    struct approval approval = { .pin = pin_digest(pin),
                                 .at = now.text,
                                 .until = pin->settings.dev_until };
    struct str text = pin_text(&arena, pin);
    const char *copy = copy_path(&arena, subject, &approval.pin);
    approval_list before;
    if (over)
        approval.over = *over;
    if (approval.pin.state != DIGEST_KNOWN)
        return error_set(err, "the pin has no canonical form");
    if (history_read(&arena, subject, &before, err) < 0)
        return -1;

    /* All that can run out of space comes before the two renames that take effect. */
    bool write_file = !over && !file_holds(&arena, subject->pin_path, &approval.pin);
    if (write_file && (dir_make(subject->pins, 0777, err) < 0 ||
                       draft_write(&arena, &draft, subject->pin_path, text, 0666, err) < 0))
        return -1;
    approval_list after = with_approval(&arena, &before, approval);
    if (dir_make(path_parent(&arena, copy), 0700, err) < 0 ||
        file_replace(copy, text, 0600, err) < 0 || history_write(subject, &after, err) < 0)
        return -1;
    if (write_file && draft_commit(&draft, err) < 0) {
        struct error second;
        return history_write(subject, &before, &second) < 0 ? error_suffix(err, "%s", second.text)
                                                            : -1;
    }
    drop_unused_copies(&arena, subject, &after);
    return 0;
}

int pin_remove(const struct subject *subject, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    /* Acceptance goes first, so that nothing is honoured if we get no further. */
    if (dir_remove(history_path(&scratch, subject), err) < 0)
        return -1;
    if (unlink(subject->pin_path) < 0 && errno != ENOENT)
        return error_errno(err, "cannot remove %s", subject->pin_path);
    return dir_remove(subject->state, err);
}
