#include "core/secret/secret.h"

#include "base/text.h"

#define SECRET_MIN 8

static int longest_first(const void *a, const void *b)
{
    size_t x = ((const struct secret *)a)->value.len;
    size_t y = ((const struct secret *)b)->value.len;
    return (x < y) - (x > y);
}

void secrets_add(struct arena *arena, secret_list *secrets, const char *name, const char *value)
{
    struct str text = str_of(value);
    if (text.len < SECRET_MIN)
        return; /* masking so short a value would hit ordinary words */
    bool is_url = str_starts(text, "https://") || str_starts(text, "http://");
    bool looks_harmless = secret_looks_like_path(text) || (is_url && text.len < 48) ||
                          (text.len < 16 && str_only(text, LOWER_CASE DIGITS "-_./:"));
    if (looks_harmless && !secret_is_named(str_of(name), text) && !secret_find(text).len)
        return;
    struct secret secret = { name, str_copy(arena, text) };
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

#define JSON_MAX (4 * KIB)
#define STRING_MAX KIB

struct str excerpt_string(struct arena *arena, const secret_list *secrets, struct str name,
                          struct str text)
{
    if (secret_is_named(name, text))
        return STR("***");
    struct buf out = { .arena = arena };
    /* Masking comes first, or the cut could leave half a secret that nothing recognises. */
    struct str rest = secrets_mask(arena, secrets, str_head(text, 16 * KIB));
    for (struct str found; out.len < STRING_MAX && (found = secret_find(rest)).len;) {
        size_t before = (size_t)(found.ptr - rest.ptr);
        buf_add(&out, str_head(rest, before));
        buf_puts(&out, "***");
        rest = str_from(rest, before + found.len);
    }
    buf_add(&out, rest);
    if (out.len > STRING_MAX) {
        out.len = text_clip(buf_str(&out), STRING_MAX).len;
        buf_printf(&out, "… (%zu bytes)", text.len);
    }
    return buf_str(&out);
}

static void put_masked(struct json_writer *w, const secret_list *secrets, struct str name,
                       const struct json *value)
{
    struct arena *arena = w->out.arena;
    bool object = value->type == JSON_OBJECT;
    if (value->type == JSON_STRING) {
        json_put_str(w, NULL, excerpt_string(arena, secrets, name, value->string));
    } else if (value->type < JSON_ARRAY) {
        json_put_raw(w, NULL, str_head(value->raw, STRING_MAX));
    } else {
        json_open(w, NULL, object ? '{' : '[');
        for (const struct json *child = json_first(value); child && w->out.len <= JSON_MAX;
             child = child->next) {
            if (object)
                json_key(w, excerpt_string(arena, secrets, STR(""), child->key));
            put_masked(w, secrets, object ? child->key : name, child);
        }
        json_close(w, object ? '}' : ']');
    }
}

struct str excerpt_json(struct arena *arena, const secret_list *secrets, const struct json *value)
{
    struct json_writer w = json_compact(arena);
    if (value)
        put_masked(&w, secrets, STR(""), value);
    if (w.out.len > JSON_MAX) {
        w.out.len = text_clip(json_written(&w), JSON_MAX).len;
        buf_puts(&w.out, "…");
    }
    return json_written(&w);
}
