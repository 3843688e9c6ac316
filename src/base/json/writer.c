#include "base/json/json.h"
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

/* Deeper levels share a line, or a peer could make us write quadratic amounts of white space. */
#define INDENT_MAX 32

struct json_writer json_compact(struct arena *arena)
{
    return (struct json_writer){ .out.arena = arena };
}

struct json_writer json_indented(struct arena *arena)
{
    return (struct json_writer){ .out.arena = arena, .indent = true };
}

static void add_escape(struct buf *out, int32_t c)
{
    static const char shortened[] = "\"\\\b\f\n\r\t";
    const char *at = c < 0x80 ? memchr(shortened, c, sizeof(shortened) - 1) : NULL;
    if (at) {
        buf_putc(out, '\\');
        buf_putc(out, "\"\\bfnrt"[at - shortened]);
    } else if (c < 0x10000) {
        buf_printf(out, "\\u%04x", (unsigned)c);
    } else {
        add_escape(out, 0xd800 + ((c - 0x10000) >> 10));
        add_escape(out, 0xdc00 + (c & 0x3ff));
    }
}

static void add_string(struct buf *out, struct str text, bool reveal)
{
    buf_putc(out, '"');
    while (text.len) {
        size_t plain = 0;
        while (plain < text.len && text.ptr[plain] >= ' ' && text.ptr[plain] < 0x7f &&
               text.ptr[plain] != '"' && text.ptr[plain] != '\\')
            plain++;
        buf_add(out, str_head(text, plain));
        text = str_from(text, plain);
        if (!text.len)
            break;
        int32_t c = utf8_next(&text);
        if (c == UTF8_INVALID)
            utf8_add(out, 0xfffd);
        else if (c < 0x7f || (reveal && text_is_invisible(c)))
            add_escape(out, c);
        else
            utf8_add(out, c);
    }
    buf_putc(out, '"');
}

void json_canonical_string(struct buf *out, struct str text)
{
    add_string(out, text, false);
}

static void new_line(struct json_writer *w, size_t depth)
{
    if (!w->indent || w->depth > INDENT_MAX)
        return;
    buf_putc(&w->out, '\n');
    memset(buf_room(&w->out, 2 * depth), ' ', 2 * depth);
    w->out.len += 2 * depth;
}

static void separate(struct json_writer *w)
{
    if (w->after_value)
        buf_putc(&w->out, ',');
    if (w->depth)
        new_line(w, w->depth);
}

void json_key(struct json_writer *w, struct str key)
{
    separate(w);
    add_string(&w->out, key, true);
    buf_puts(&w->out, w->indent ? ": " : ":");
    w->after_key = true;
}

static void begin_value(struct json_writer *w, const char *key)
{
    if (key)
        json_key(w, str_of(key));
    else if (!w->after_key)
        separate(w);
    w->after_key = false;
    w->after_value = true;
}

void json_open(struct json_writer *w, const char *key, char bracket)
{
    begin_value(w, key);
    buf_putc(&w->out, bracket);
    w->depth++;
    w->after_value = false;
}

void json_close(struct json_writer *w, char bracket)
{
    if (w->after_value)
        new_line(w, w->depth - 1);
    w->depth--;
    buf_putc(&w->out, bracket);
    w->after_value = true;
}

void json_put_raw(struct json_writer *w, const char *key, struct str json)
{
    begin_value(w, key);
    buf_add(&w->out, json);
}

void json_put_str(struct json_writer *w, const char *key, struct str text)
{
    begin_value(w, key);
    add_string(&w->out, text, true);
}

void json_put_text(struct json_writer *w, const char *key, const char *text)
{
    if (text)
        json_put_str(w, key, str_of(text));
    else
        json_put_raw(w, key, STR("null"));
}

void json_put_int(struct json_writer *w, const char *key, int64_t number)
{
    begin_value(w, key);
    buf_printf(&w->out, "%" PRId64, number);
}

void json_put_bool(struct json_writer *w, const char *key, bool truth)
{
    json_put_raw(w, key, truth ? STR("true") : STR("false"));
}

void json_put_list(struct json_writer *w, const char *key, const struct strv *list)
{
    json_open(w, key, '[');
    EACH(text, *list)
        json_put_text(w, NULL, *text);
    json_close(w, ']');
}

void json_put(struct json_writer *w, const char *key, const struct json *value)
{
    if (json_is(value, JSON_STRING)) {
        json_put_str(w, key, value->string);
    } else if (!value || value->type < JSON_ARRAY || value->folded) {
        json_put_raw(w, key, value ? value->raw : STR("null"));
    } else {
        bool object = value->type == JSON_OBJECT;
        json_open(w, key, object ? '{' : '[');
        JSON_EACH(child, value) {
            if (object)
                json_key(w, child->key);
            json_put(w, NULL, child);
        }
        json_close(w, object ? '}' : ']');
    }
}

struct str json_written(struct json_writer *w)
{
    return buf_str(&w->out);
}

struct str json_line(struct json_writer *w)
{
    buf_putc(&w->out, '\n');
    return buf_str(&w->out);
}

struct str json_flat(struct arena *arena, const struct json *value)
{
    struct json_writer w = json_compact(arena);
    json_put(&w, NULL, value);
    return json_written(&w);
}

struct json *json_reread(struct json_writer *w)
{
    static const struct json_limits none = { SIZE_MAX, SIZE_MAX, 0 };
    struct json *value;
    struct error err;
    if (json_read(w->out.arena, json_written(w), &none, &value, &err) < 0)
        abort();
    return value;
}
