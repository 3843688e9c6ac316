#include "model/secret.h"

#include <strings.h>

#define TOKEN_BYTES ALPHANUMERIC "_-"
#define SECRET_MIN 8

/* Issuers mark their tokens so that they can be found. */
static const char *const token_prefixes[] = {
    "ghp_",    "gho_",     "ghu_",     "ghs_",     "ghr_",    "github_pat_", "glpat-",
    "sk-",     "sk_live_", "sk_test_", "rk_live_", "xoxb-",   "xoxp-",       "xoxa-",
    "xapp-",   "AKIA",     "ASIA",     "AIza",     "ya29.",   "ntn_",        "secret_",
    "hf_",     "npm_",     "pypi-",    "sbp_",     "sntrys_", "sntryu_",     "lin_api_",
    "ctx7sk-", "tvly-",    "dop_v1_",  "shpat_",   "eyJ",     "Bearer ",     NULL,
};

/* How a credential's name ends, and the shortest value that we then take for one. */
static const struct {
    const char *ending;
    size_t least;
} secret_names[] = {
    { "password", 1 },      { "passwd", 1 },  { "passphrase", 1 }, { "_pass", 4 },
    { "_pwd", 4 },          { "secret", 4 },  { "token", 4 },      { "apikey", 4 },
    { "api_key", 4 },       { "api-key", 4 }, { "_pat", 8 },       { "credential", 8 },
    { "credentials", 8 },   { "cookie", 8 },  { "_key", 12 },      { "-key", 12 },
    { "authorization", 8 },
};

/* One key in 64 that is written in base64 starts with a slash. */
static bool looks_like_base64(struct str value)
{
    size_t upper = 0;
    for (size_t i = 0; i < value.len; i++)
        upper += value.ptr[i] >= 'A' && value.ptr[i] <= 'Z';
    return value.len >= 24 && str_only(value, ALPHANUMERIC "+/=") && upper * 5 >= value.len;
}

static bool looks_like_path(struct str value)
{
    if (looks_like_base64(value))
        return false;
    return str_starts(value, "/") || str_starts(value, "~/") || str_starts(value, "./") ||
           str_starts(value, "../");
}

bool secret_is_named(struct str name, struct str value)
{
    if (str_find(value, STR("${")) || looks_like_path(value) ||
        str_among(value, WORDS("true", "false", "none", "null", "0", "1")))
        return false;
    for (size_t i = 0; i < COUNT_OF(secret_names); i++) {
        size_t len = strlen(secret_names[i].ending);
        if (name.len >= len && value.len >= secret_names[i].least &&
            strncasecmp(name.ptr + name.len - len, secret_names[i].ending, len) == 0)
            return true;
    }
    return false;
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* The start of `text` that is in `set`, or with `inside` false, not in it. The bound keeps a search
 * of the whole text linear. */
static struct str span(struct str text, const char *set, bool inside)
{
    size_t len = 0;
    while (len < LESSER(text.len, 2 * KIB) && is_one_of(text.ptr[len], set) == inside)
        len++;
    return str_head(text, len);
}

static struct str marked_token(struct str text)
{
    for (const char *const *prefix = token_prefixes; *prefix; prefix++) {
        if (text.ptr[0] != (*prefix)[0] || !str_starts(text, *prefix))
            continue;
        struct str body = span(str_from(text, strlen(*prefix)), TOKEN_BYTES ".", true);
        /* Words joined by dashes are a name, not a token. */
        if (body.len >= 16 && !str_only(body, LOWER_CASE "_-."))
            return str_head(text, strlen(*prefix) + body.len);
    }
    return STR("");
}

static struct str url_password(struct str after_scheme)
{
    struct str authority = span(after_scheme, "/?# \"", false);
    const char *at = authority.len ? memrchr(authority.ptr, '@', authority.len) : NULL;
    struct str password = str_head(authority, at ? (size_t)(at - authority.ptr) : 0);
    struct str user;
    return str_next(&password, ':', &user) && !str_find(password, STR("${")) ? password : STR("");
}

struct str secret_find(struct str text)
{
    while (text.len) {
        struct str word = span(text, TOKEN_BYTES, true);
        struct str rest = str_from(text, word.len);
        struct str found = marked_token(text);
        if (!found.len && str_starts(rest, "://"))
            found = url_password(str_from(rest, 3));
        if (!found.len && str_starts(rest, "=")) {
            struct str value = span(str_from(rest, 1), "&; \"", false);
            found = secret_is_named(word, value) ? value : found;
        }
        if (found.len)
            return found;
        text = str_from(rest, 1);
    }
    return STR("");
}

static bool is_harmless(const char *name, struct str value)
{
    if (value.len < SECRET_MIN)
        return true; /* masking so short a value would hit ordinary words */
    if (secret_is_named(str_of(name), value) || secret_find(value).len)
        return false;
    bool is_url = str_starts(value, "https://") || str_starts(value, "http://");
    return looks_like_path(value) || (is_url && value.len < 48) ||
           (value.len < 16 && str_only(value, LOWER_CASE DIGITS "-_./:"));
}

static int longest_first(const void *a, const void *b)
{
    size_t x = ((const struct secret *)a)->value.len;
    size_t y = ((const struct secret *)b)->value.len;
    return (x < y) - (x > y);
}

void secrets_add(struct arena *arena, secret_list *secrets, const char *name, const char *value)
{
    if (is_harmless(name, str_of(value)))
        return;
    struct secret secret = { name, str_copy(arena, str_of(value)) };
    VEC_ADD(arena, secrets, secret);

    /* A server may echo only the password of a URL that it was given. */
    struct str part = secret_find(secret.value);
    if (part.len >= SECRET_MIN && part.len < secret.value.len)
        VEC_ADD(arena, secrets, { name, part });
    VEC_SORT(secrets, longest_first); /* one secret may hold another */
}

struct str secrets_mask(struct arena *arena, const secret_list *secrets, struct str text)
{
    EACH(secret, *secrets) {
        struct buf out = { .arena = arena };
        struct str rest = text;
        for (const char *at; (at = str_find(rest, secret->value));) {
            size_t before = (size_t)(at - rest.ptr);
            buf_add(&out, str_head(rest, before));
            buf_printf(&out, "${%s}", secret->name);
            rest = str_from(rest, before + secret->value.len);
        }
        if (out.len) {
            buf_add(&out, rest);
            text = buf_str(&out);
        }
    }
    return text;
}

void secrets_mask_json(struct arena *arena, const secret_list *secrets, struct json *value)
{
    if (!secrets->len)
        return;
    value->key = secrets_mask(arena, secrets, value->key);
    value->string = secrets_mask(arena, secrets, value->string);
    JSON_EACH(child, value)
        secrets_mask_json(arena, secrets, child);
}
