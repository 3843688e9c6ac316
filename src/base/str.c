#include "base/str.h"

#include <stdio.h>

int str_compare(struct str a, struct str b)
{
    int order = a.len && b.len ? memcmp(a.ptr, b.ptr, LESSER(a.len, b.len)) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

int str_compare_at(const void *a, const void *b)
{
    return str_compare(*(const struct str *)a, *(const struct str *)b);
}

bool str_only(struct str s, const char *allowed)
{
    bool known[256] = { false };
    for (size_t i = 0; i < s.len; i++) {
        unsigned char c = (unsigned char)s.ptr[i];
        if (!known[c] && (!c || !strchr(allowed, c)))
            return false;
        known[c] = true;
    }
    return true;
}

const char *str_find(struct str s, struct str needle)
{
    /* memmem() first builds a table, which takes longer than searching a short text. */
    const char *first = s.len && needle.len ? memchr(s.ptr, needle.ptr[0], s.len) : NULL;
    return first ? memmem(first, s.len - (size_t)(first - s.ptr), needle.ptr, needle.len) : NULL;
}

struct str str_trim(struct str s)
{
    while (s.len && (byte_is(s.ptr[0], BYTE_BLANK) || s.ptr[0] == '\r'))
        s = str_from(s, 1);
    while (s.len && (byte_is(s.ptr[s.len - 1], BYTE_BLANK) || s.ptr[s.len - 1] == '\r'))
        s.len--;
    return s;
}

struct str str_until(struct str s, const char *stops)
{
    for (const char *at; *stops && s.len; stops++)
        if ((at = memchr(s.ptr, *stops, s.len)))
            s.len = (size_t)(at - s.ptr);
    return s;
}

bool str_next(struct str *rest, char separator, struct str *piece)
{
    if (!rest->len)
        return false;
    const char *end = memchr(rest->ptr, separator, rest->len);
    *piece = str_head(*rest, end ? (size_t)(end - rest->ptr) : rest->len);
    *rest = str_from(*rest, piece->len + 1);
    return true;
}

struct str str_copy(struct arena *arena, struct str s)
{
    size_t cap = 0;
    char *copy = arena_reserve(arena, NULL, &cap, s.len + 1, 1);
    if (s.len)
        memcpy(copy, s.ptr, s.len);
    copy[s.len] = '\0';
    return (struct str){ copy, s.len };
}

const char *str_dup(struct arena *arena, struct str s)
{
    return str_copy(arena, s).ptr;
}

const char *str_format(struct arena *arena, const char *format, ...)
{
    struct buf buf = { .arena = arena };
    va_list args;
    va_start(args, format);
    buf_vprintf(&buf, format, args);
    va_end(args);
    return buf_str(&buf).ptr;
}

int hex_value(char c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    int lower = c | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

bool str_among(struct str word, const char *const *list)
{
    for (; *list; list++)
        if (str_is(word, *list))
            return true;
    return false;
}

char *buf_room(struct buf *buf, size_t size)
{
    /* One more, so that buf_str() need not move a buffer to terminate it. */
    if (!buf->ptr || buf->cap - buf->len <= size)
        buf->ptr = arena_reserve(buf->arena, buf->ptr, &buf->cap, buf->len + size + 1, 1);
    return buf->ptr + buf->len;
}

void buf_add(struct buf *buf, struct str s)
{
    if (s.len)
        memcpy(buf_room(buf, s.len), s.ptr, s.len);
    buf->len += s.len;
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, str_of(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    char small[256];
    int len = vsnprintf(small, sizeof(small), format, args);
    if (len > 0 && (size_t)len < sizeof(small)) {
        buf_add(buf, (struct str){ small, (size_t)len });
    } else if (len > 0) {
        vsnprintf(buf_room(buf, (size_t)len), (size_t)len + 1, format, again);
        buf->len += (size_t)len;
    }
    va_end(again);
}

struct str buf_str(struct buf *buf)
{
    *buf_room(buf, 0) = '\0';
    return (struct str){ buf->ptr, buf->len };
}

void strv_add(struct arena *arena, struct strv *list, const char *text)
{
    list->at = arena_reserve(arena, list->at, &list->cap, list->len + 2, sizeof(*list->at));
    list->at[list->len++] = text;
    list->at[list->len] = NULL;
}

void strv_add_all(struct arena *arena, struct strv *list, const char *const *words)
{
    for (; words && *words; words++)
        strv_add(arena, list, *words);
}

void strv_add_once(struct arena *arena, struct strv *list, const char *text)
{
    if (!strv_has(list, text))
        strv_add(arena, list, text);
}

bool strv_has(const struct strv *list, const char *text)
{
    return list->len && str_among(str_of(text), list->at);
}

bool strv_lacks_any(const struct strv *list, const struct strv *of)
{
    EACH(entry, *of)
        if (!strv_has(list, *entry))
            return true;
    return false;
}

bool strv_equal(const struct strv *a, const struct strv *b)
{
    bool equal = a->len == b->len;
    for (size_t i = 0; equal && i < a->len; i++)
        equal = strcmp(a->at[i], b->at[i]) == 0;
    return equal;
}

bool strv_remove(struct strv *list, const char *text)
{
    for (size_t i = 0; i < list->len; i++) {
        if (strcmp(list->at[i], text) == 0) {
            memmove(list->at + i, list->at + i + 1, (list->len-- - i) * sizeof(*list->at));
            return true;
        }
    }
    return false;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strv_sort(struct strv *list)
{
    VEC_SORT(list, compare_strings);
}

struct strv strv_copy(struct arena *arena, const struct strv *list)
{
    struct strv copy = { 0 };
    strv_add_all(arena, &copy, list->at);
    return copy;
}

const char *strv_join(struct arena *arena, const struct strv *list, const char *separator)
{
    struct buf buf = { .arena = arena };
    for (size_t i = 0; i < list->len; i++)
        buf_printf(&buf, "%s%s", i ? separator : "", list->at[i]);
    return buf_str(&buf).ptr;
}

bool word_in(struct str word, const char *words)
{
    for (const char *at = words; word.len && word.ptr[0] && (at = strchr(at, word.ptr[0])); at++) {
        size_t same = 1;
        while (same < word.len && at[same] > ' ' && at[same] == word.ptr[same])
            same++;
        if (same == word.len && *at != ' ' && (at == words || at[-1] == ' ') &&
            (!at[same] || at[same] == ' '))
            return true;
    }
    return false;
}

struct str after_last(struct str text, char separator)
{
    size_t start = text.len;
    while (start && text.ptr[start - 1] != separator)
        start--;
    return str_from(text, start);
}

const uint16_t ascii_kinds[256] = {
    [0 ... '\b'] = BYTE_CONTROL,
    ['\t' ... '\n'] = BYTE_BLANK,
    ['\v' ... 0x1f] = BYTE_CONTROL,
    [' '] = BYTE_BLANK,
    ['!' ... ','] = BYTE_MARK,
    ['-'] = BYTE_DASH,
    ['.'] = BYTE_DOT,
    ['/'] = BYTE_MARK,
    ['0' ... '9'] = BYTE_DIGIT,
    [':' ... '@'] = BYTE_MARK,
    ['A' ... 'Z'] = BYTE_UPPER,
    ['[' ... '^'] = BYTE_MARK,
    ['_'] = BYTE_UNDERSCORE,
    ['`'] = BYTE_MARK,
    ['a' ... 'z'] = BYTE_LOWER,
    ['{' ... '~'] = BYTE_MARK,
    [0x7f] = BYTE_CONTROL,
    [0x80 ... 0xff] = BYTE_HIGH,
};

struct str ascii_lowered(struct arena *arena, struct str text)
{
    char *copy = arena_alloc(arena, text.len + 1);
    for (size_t i = 0; i < text.len; i++)
        copy[i] = ascii_lower(text.ptr[i]);
    return (struct str){ copy, text.len };
}

bool ascii_same(struct str a, struct str b)
{
    if (a.len != b.len)
        return false;
    for (size_t i = 0; i < a.len; i++)
        if (ascii_lower(a.ptr[i]) != ascii_lower(b.ptr[i]))
            return false;
    return true;
}

const char *str_replace(struct arena *arena, struct str s, const char *old, const char *with)
{
    struct buf out = { .arena = arena };
    for (const char *at; (at = str_find(s, str_of(old)));) {
        buf_add(&out, str_head(s, (size_t)(at - s.ptr)));
        buf_puts(&out, with);
        s = str_from(s, (size_t)(at - s.ptr) + strlen(old));
    }
    buf_add(&out, s);
    return buf_str(&out).ptr;
}
