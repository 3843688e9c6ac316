#include "app/check/digests.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

struct digest_operand {
    const char *path;
    struct json *document;
    struct pin *pin; /* NULL if the document is no pin */
};

static int read_operand(struct arena *arena, const struct digest_request *request, const char *word,
                        struct digest_operand *out, struct error *err)
{
    *out = (struct digest_operand){ .path = word };
    if (strcmp(word, "-") == 0) {
        struct str text;
        if (fd_read_all(arena, STDIN_FILENO, "stdin", request->limits.buffers, &text, err) < 0 ||
            json_read(arena, text_skip_bom(text), NULL, &out->document, err) < 0)
            return -1;
    } else {
        struct subject subject;
        if ((!file_exists(word) || file_is_dir(word)) &&
            subject_find(arena, request->places, word, &subject, err) == 0)
            out->path = subject.pin_path;
        if (json_read_file(arena, out->path, &out->document, err) < 0)
            return -1;
    }
    bool is_pin = json_get(out->document, "format") && json_get(out->document, "grants");
    if (is_pin && pin_read(arena, out->document, &out->pin, err) < 0)
        return error_prefix(err, "cannot use the pin %s", out->path);
    return 0;
}

int digests_compute(struct arena *arena, const struct digest_request *request,
                    struct digest_set *out, struct error *err)
{
    const char *profile = request->profile ? request->profile : profile_name(PROFILE_DEFINITION);
    struct digest_operand operand;
    struct digest like;
    if (profile_choose(profile, request->revision, &like, err) < 0)
        return -1;
    if (read_operand(arena, request, request->operands.at[0], &operand, err) < 0)
        return -1;
    if (operand.pin)
        *out = digest_set_of_pin(arena, &like, operand.pin, false);
    else if (digest_set_of_listing(arena, &like, operand.document, out, err) < 0)
        return error_prefix(err, "%s", operand.path);
    return 0;
}

int digests_compare(struct arena *arena, const struct digest_request *request,
                    struct digest_result *out, struct error *err)
{
    const struct digest ours = { .profile = PROFILE_DEFINITION };
    struct digest_operand sides[2];
    struct digest_set sets[2];
    for (size_t i = 0; i < 2; i++) {
        if (read_operand(arena, request, request->operands.at[i], &sides[i], err) < 0)
            return -1;
        if (sides[i].pin)
            sets[i] = digest_set_of_pin(arena, &ours, sides[i].pin, true);
        else if (digest_set_read(arena, sides[i].document, &sets[i], err) < 0)
            return error_prefix(err, "%s", sides[i].path);
    }

    /* A pin can be digested again under the other side's profile. */
    if (sides[0].pin && !sides[1].pin)
        *out = digest_set_compare_pin(arena, &sets[1], sides[0].pin);
    else if (sides[1].pin && !sides[0].pin)
        *out = digest_set_compare_pin(arena, &sets[0], sides[1].pin);
    else
        *out = digest_sets_compare(arena, &sets[0], &sets[1]);
    return 0;
}
