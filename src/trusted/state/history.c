#include "trusted/state/history.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "core/pin/format.h"

#define ACCEPTED_FORMAT 1
#define HISTORY_MAX 64

const char *history_path(struct arena *arena, const struct subject *subject)
{
    return path_join(arena, subject->state, "accepted.json");
}

const char *history_copy_path(struct arena *arena, const struct subject *subject,
                              const struct digest *digest)
{
    return str_format(arena, "%s/pins/%s.json", subject->state, digest->value.hex);
}

static bool still_counts(struct arena *arena, const struct policy *policy, const struct json *entry,
                         struct approval *approval)
{
    const struct json *signed_by = json_get(entry, "signed");
    if (!signed_by)
        return !json_integer(json_get(entry, "until"), &approval->until) ||
               time(NULL) < approval->until;
    approval->key = str_dup(arena, json_string(json_get(signed_by, "key")));
    approval->project = str_dup(arena, json_string(json_get(signed_by, "project")));
    approval->signer = policy_signer(policy, approval->key, approval->project);
    return approval->signer &&
           hash_parse(json_string(json_get(signed_by, "signature")), &approval->signature);
}

static int read_approvals(struct arena *arena, const struct policy *policy,
                          const struct json *document, approval_list *out, struct error *err)
{
    if (format_check(document, ACCEPTED_FORMAT, err) < 0)
        return -1;
    JSON_EACH(entry, json_get(document, "accepted")) {
        struct approval approval = { .at = json_text(arena, json_get(entry, "at")) };
        const struct json *over = json_get(entry, "over");
        if (digest_read(json_get(entry, "pin"), PROFILE_DEFINITION, &approval.pin, err) < 0)
            return -1;
        if (over && digest_read(over, PROFILE_DEFINITION, &approval.over, err) < 0)
            return -1;
        if (still_counts(arena, policy, entry, &approval))
            VEC_ADD(arena, out, approval);
    }
    return 0;
}

int history_read(struct arena *arena, const struct subject *subject, const struct policy *policy,
                 approval_list *out, struct error *err)
{
    const char *path = history_path(arena, subject);
    struct json *document;
    *out = (approval_list){ 0 };
    if (places_check(subject->places, err) < 0)
        return -1;
    if (json_read_file(arena, path, &document, err) < 0)
        return err->code == ENOENT ? 0 : error_suffix(err, "delete it, and approve the pin again");
    if (read_approvals(arena, policy, document, out, err) < 0)
        return error_prefix(err, "cannot use %s", path);
    return 0;
}

int history_write(const struct subject *subject, const approval_list *history, struct error *err)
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
        if (approval->key) {
            json_open(&w, "signed", '{');
            json_put_text(&w, "key", approval->key);
            json_put_text(&w, "project", approval->project);
            json_put_text(&w, "signature", approval->signature.hex);
            json_close(&w, '}');
        }
        json_close(&w, '}');
    }
    json_close(&w, ']');
    json_close(&w, '}');
    return file_replace(history_path(&scratch, subject), json_line(&w), 0600, err);
}

approval_list history_with(struct arena *arena, const approval_list *history,
                           struct approval latest)
{
    approval_list next = { 0 };
    for (size_t i = 0; i < history->len; i++) {
        const struct approval *old = &history->at[i];
        /* What was in force before --dev is in force again after it. */
        bool replaced = digest_match(approval_file(old), approval_file(&latest)) &&
                        (old->until || !latest.until);
        if (history->len - i < HISTORY_MAX && !replaced)
            VEC_ADD(arena, &next, *old);
    }
    VEC_ADD(arena, &next, latest);
    return next;
}

void history_drop_copies(struct arena *arena, const struct subject *subject,
                         const approval_list *history)
{
    const char *folder = path_join(arena, subject->state, "pins");
    struct strv files;
    struct error ignored;
    if (dir_list(arena, folder, &files, &ignored) < 0)
        return;
    EACH(approval, *history)
        strv_remove(&files, path_base(history_copy_path(arena, subject, &approval->pin)));
    EACH(file, files)
        unlink(path_join(arena, folder, *file));
}

int history_keep_copy(struct arena *arena, const struct subject *subject,
                      const struct digest *digest, struct str text, struct error *err)
{
    const char *copy = history_copy_path(arena, subject, digest);
    if (dir_make(path_parent(arena, copy), 0700, err) < 0)
        return -1;
    return file_replace(copy, text, 0600, err);
}
