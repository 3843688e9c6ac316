#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json/json.h"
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

/* The rest is RFC 8785, the JSON Canonicalization Scheme. */

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

static struct decimal rounded(double number, int precision)
{
    char text[64];
    struct decimal d = { 0 };
    snprintf(text, sizeof(text), "%.*e", precision, number);
    const char *p = text;
    for (; *p != 'e'; p++)
        if (*p >= '0' && *p <= '9') /* the point is whatever the locale says */
            d.digits = d.digits * 10 + (uint64_t)(*p - '0');
    d.exponent = (int)strtol(p + 1, NULL, 10) - precision;
    return d;
}

static bool reads_back(struct decimal d, double number)
{
    char text[64];
    snprintf(text, sizeof(text), "%" PRIu64 "e%d", d.digits, d.exponent);
    return strtod(text, NULL) == number;
}

static struct decimal shortest(double number)
{
    if (number < 0x1p53 && number == (double)(uint64_t)number)
        return (struct decimal){ (uint64_t)number, 0 };
    for (int precision = 0; precision < 16; precision++) {
        struct decimal d = rounded(number, precision);
        if (reads_back(d, number))
            return d;
        /* At a power of two the doubles above are twice as far apart as those below, so the next
         * decimal up may read back when the nearest does not. */
        d.digits++;
        if (reads_back(d, number))
            return d;
    }
    return rounded(number, 16);
}

int json_shortest_digits(double number, char digits[JSON_DIGITS_MAX])
{
    struct decimal d = shortest(number);
    for (; d.digits && d.digits % 10 == 0; d.digits /= 10)
        d.exponent++;
    return snprintf(digits, JSON_DIGITS_MAX, "%" PRIu64, d.digits) + d.exponent;
}

void json_canonical_number(struct buf *out, double number)
{
    static const char zeros[] = "000000000000000000000";
    char digits[JSON_DIGITS_MAX];
    if (number < 0)
        buf_putc(out, '-');
    int point = json_shortest_digits(fabs(number), digits);
    int count = (int)strlen(digits);

    if (point > 21 || point <= -6)
        buf_printf(out, "%c%s%se%+d", digits[0], count > 1 ? "." : "", digits + 1, point - 1);
    else if (point >= count)
        buf_printf(out, "%s%.*s", digits, point - count, zeros);
    else if (point > 0)
        buf_printf(out, "%.*s.%s", point, digits, digits + point);
    else
        buf_printf(out, "0.%.*s%s", -point, zeros, digits);
}

static int add_checked_string(struct buf *out, struct str text, struct error *err)
{
    /* Every surrogate starts with this byte, and the reader has ruled out other faults. */
    if (str_find(text, STR("\xed")) && !utf8_valid(text))
        return error_set(err, "a string holds half a surrogate pair");
    json_canonical_string(out, text);
    return 0;
}

static int add_canonical(struct arena *scratch, struct buf *out, const struct json *value,
                         struct error *err)
{
    if (value->type == JSON_STRING)
        return add_checked_string(out, value->string, err);
    if (value->type == JSON_OBJECT) {
        json_list members = json_sorted_members(scratch, value);
        buf_putc(out, '{');
        EACH(member, members) {
            if (member > members.at)
                buf_putc(out, ',');
            if (add_checked_string(out, (*member)->key, err) < 0)
                return -1;
            buf_putc(out, ':');
            if (add_canonical(scratch, out, *member, err) < 0)
                return -1;
        }
        buf_putc(out, '}');
    } else if (value->type == JSON_ARRAY) {
        buf_putc(out, '[');
        JSON_EACH(element, value) {
            if (add_canonical(scratch, out, element, err) < 0)
                return -1;
            if (element->next)
                buf_putc(out, ',');
        }
        buf_putc(out, ']');
    } else if (value->type == JSON_NUMBER) {
        double number = json_number(value);
        if (!isfinite(number))
            return error_set(err, "a number is too large for a double");
        json_canonical_number(out, number);
    } else {
        buf_add(out, value->raw);
    }
    return 0;
}

int json_canonical(struct buf *out, const struct json *value, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return add_canonical(&scratch, out, value, err);
}
