#include "core/secret/secret.h"

#define SECRET_MIN 8

static bool is_harmless(const char *name, struct str value)
{
    if (value.len < SECRET_MIN)
        return true; /* masking so short a value would hit ordinary words */
    if (secret_is_named(str_of(name), value) || secret_find(value).len)
        return false;
    bool is_url = str_starts(value, "https://") || str_starts(value, "http://");
    return secret_looks_like_path(value) || (is_url && value.len < 48) ||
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
