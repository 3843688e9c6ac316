#include "model/digest.h"

static const char *const profile_names[] = {
    [PROFILE_DEFINITION] = "pinlatch/1",
    [PROFILE_BYTES] = "pinlatch-bytes/1",
    [PROFILE_TREE] = "pinlatch-tree/1",
};

struct digest digest_known(enum profile profile, struct hash value)
{
    return (struct digest){ profile, DIGEST_KNOWN, value };
}

struct digest digest_of_json(const struct json *value)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct buf text = { .arena = &scratch };
    struct error ignored;
    if (json_canonical(&text, value, &ignored) < 0)
        return (struct digest){ .state = DIGEST_NOT_DIGESTIBLE };
    return digest_known(PROFILE_DEFINITION, sha256_of(buf_str(&text)));
}

bool digest_match(const struct digest *a, const struct digest *b)
{
    return a->state == DIGEST_KNOWN && b->state == DIGEST_KNOWN && a->profile == b->profile &&
           hash_equal(&a->value, &b->value);
}

void digest_write(struct json_writer *w, const char *key, const struct digest *digest)
{
    json_open(w, key, '{');
    json_put_text(w, "profile", profile_names[digest->profile]);
    if (digest->state == DIGEST_KNOWN) {
        json_put_text(w, "algorithm", "sha256");
        json_put_text(w, "value", digest->value.hex);
    } else {
        json_open(w, "no_digest", '{');
        json_put_text(w, "reason",
                      digest->state == DIGEST_NOT_OBSERVED ? "not_observed" : "not_digestible");
        json_close(w, '}');
    }
    json_close(w, '}');
}

int digest_read(const struct json *value, enum profile profile, struct digest *out,
                struct error *err)
{
    struct hash hash;
    if (!str_is(json_string(json_get(value, "profile")), profile_names[profile]) ||
        !str_is(json_string(json_get(value, "algorithm")), "sha256") ||
        !hash_parse(json_string(json_get(value, "value")), &hash))
        return error_set(err, "a digest is not a SHA-256 under %s", profile_names[profile]);
    *out = digest_known(profile, hash);
    return 0;
}
