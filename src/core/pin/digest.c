#include "core/pin/digest.h"

static const char *const profile_names[] = {
    [PROFILE_DEFINITION] = "pinlatch/1",
    [PROFILE_BYTES] = "pinlatch-bytes/1",
    [PROFILE_TREE] = "pinlatch-tree/1",
    [PROFILE_MTL] = "mtl/1",
    [PROFILE_TOOL_SET] = "mcp-tool-set-digest/1",
    [PROFILE_AGENTAVOW] = "agentavow.mcp-tool-definition.v1",
    [PROFILE_GUSTOMS] = "gustoms/1",
    [PROFILE_UNKNOWN] = "unknown",
};

const char *profile_name(enum profile profile)
{
    return profile_names[profile];
}

enum profile profile_named(struct str name)
{
    enum profile profile = 0;
    while (profile < PROFILE_UNKNOWN && !str_is(name, profile_names[profile]))
        profile++;
    return profile;
}

struct digest digest_known(enum profile profile, struct hash value)
{
    return (struct digest){ .profile = profile, .state = DIGEST_KNOWN, .value = value };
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

enum comparison digest_compare(const struct digest *a, const struct digest *b)
{
    if (a->state != DIGEST_KNOWN || b->state != DIGEST_KNOWN || a->profile != b->profile ||
        a->profile == PROFILE_UNKNOWN)
        return COMPARISON_GAP;
    return hash_equal(&a->value, &b->value) ? COMPARISON_MATCH : COMPARISON_CONTRADICTED;
}

bool digest_match(const struct digest *a, const struct digest *b)
{
    return digest_compare(a, b) == COMPARISON_MATCH;
}

void digest_write(struct json_writer *w, const char *key, const struct digest *digest)
{
    json_open(w, key, '{');
    json_put_text(w, "profile", profile_names[digest->profile]);
    if (digest->revision)
        json_put_text(w, "profile_revision", digest->revision);
    if (digest->state == DIGEST_KNOWN) {
        json_put_text(w, "algorithm", "sha256");
        json_put_text(w, "value", digest->value.hex);
    } else {
        json_open(w, "no_digest", '{');
        json_put_text(w, "reason",
                      digest->state == DIGEST_NOT_OBSERVED ? "not_observed" : "not_digestible");
        if (digest->code)
            json_put_text(w, "profile_code", digest->code);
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

static bool hash_from_base64(struct str text, struct hash *out)
{
    static const char alphabet[] = UPPER_CASE LOWER_CASE DIGITS "+/-_"; /* and base64url */
    unsigned bits = 0;
    size_t count = 0;
    size_t len = 0;
    text.len -= str_ends(text, "=");
    if (text.len != (SHA256_HEX_LEN * 4 + 5) / 6 || !str_only(text, alphabet))
        return false;
    for (size_t i = 0; i < text.len; i++) {
        unsigned digit = (unsigned)(strchr(alphabet, text.ptr[i]) - alphabet);
        bits = (bits & 15) << 6 | (digit < 64 ? digit : digit - 2);
        for (count += 6; count >= 4 && len < SHA256_HEX_LEN; count -= 4)
            out->hex[len++] = HEX_DIGITS[bits >> (count - 4) & 15];
    }
    return (bits & 3) == 0;
}

static bool hash_from_any(struct str text, struct hash *out)
{
    *out = (struct hash){ 0 };
    if (str_starts(text, "sha256:") || str_starts(text, "sha256-"))
        text = str_from(text, strlen("sha256:"));
    if (text.len != SHA256_HEX_LEN)
        return hash_from_base64(text, out);
    for (size_t i = 0; i < text.len; i++) {
        int digit = hex_value(text.ptr[i]);
        if (digit < 0)
            return false;
        out->hex[i] = HEX_DIGITS[digit];
    }
    return true;
}

struct digest digest_read_any(struct arena *arena, const struct json *value)
{
    const struct json *missing = json_get(value, "no_digest");
    const struct json *algorithm = json_get(value, "algorithm");
    struct digest digest = { .profile = profile_named(json_string(json_get(value, "profile"))),
                             .revision = json_text(arena, json_get(value, "profile_revision")),
                             .code = json_text(arena, json_get(missing, "profile_code")) };
    if (algorithm && !str_is(json_string(algorithm), "sha256"))
        digest.profile = PROFILE_UNKNOWN;
    if (str_is(json_string(json_get(missing, "reason")), "not_digestible"))
        digest.state = DIGEST_NOT_DIGESTIBLE;
    else if (!missing && hash_from_any(json_string(json_get(value, "value")), &digest.value))
        digest.state = DIGEST_KNOWN;
    return digest;
}
