#include "core/secret/excerpt.h"

#include "base/json/writer.h"
#include "base/text.h"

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
