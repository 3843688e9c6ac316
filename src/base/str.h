/* str.h: slices, which borrow, and buffers and string lists, which live in an arena. */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "base/arena.h"

/* May hold NULs and has no terminator. `ptr` is NULL only if `len` is 0. */
struct str {
    const char *ptr;
    size_t len;
};

#define STR(literal) ((struct str){ "" literal, sizeof(literal) - 1 })

/* For "%.*s" in a message: the start of a slice that may be huge. */
#define STR_ARG(s) (int)LESSER((s).len, 200), (s).ptr ? (s).ptr : ""

static inline struct str str_of(const char *text)
{
    return (struct str){ text ? text : "", text ? strlen(text) : 0 };
}

static inline bool str_equal(struct str a, struct str b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool str_is(struct str a, const char *b)
{
    return str_equal(a, str_of(b));
}

/* Both clamp to the slice. */
static inline struct str str_head(struct str s, size_t len)
{
    return (struct str){ s.ptr, LESSER(len, s.len) };
}

static inline struct str str_from(struct str s, size_t start)
{
    start = LESSER(start, s.len);
    return start ? (struct str){ s.ptr + start, s.len - start } : s;
}

/* The length that is compared is the constant's, so the compiler needs no call to memcmp(). */
static inline bool str_starts(struct str s, const char *prefix)
{
    size_t len = strlen(prefix);
    return s.len >= len && str_is((struct str){ s.ptr, len }, prefix);
}

static inline bool str_ends(struct str s, const char *suffix)
{
    size_t len = strlen(suffix);
    return s.len >= len && str_starts(str_from(s, s.len - len), suffix);
}

int str_compare(struct str a, struct str b);
int str_compare_at(const void *a, const void *b); /* for sorting an array of slices */
bool str_only(struct str s, const char *allowed); /* every byte is one of `allowed` */
const char *str_find(struct str s, struct str needle);
struct str str_trim(struct str s);
struct str str_until(struct str s, const char *stops); /* its start, up to any of `stops` */

/* Takes the next piece off `rest`, up to `separator` or the end. False once `rest` is empty. */
bool str_next(struct str *rest, char separator, struct str *piece);

/* Copies are terminated, so `ptr` is also a C string. */
struct str str_copy(struct arena *arena, struct str s);
const char *str_dup(struct arena *arena, struct str s);
PRINTF_LIKE(2, 3) const char *str_format(struct arena *arena, const char *format, ...);

/* `s` with `with` in the place of each `old`, which is not empty. */
const char *str_replace(struct arena *arena, struct str s, const char *old, const char *with);

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ALPHANUMERIC LOWER_CASE UPPER_CASE DIGITS

/* The value of a hexadecimal digit in either case, or -1. */
int hex_value(char c);

/* Whether `word` is in a list that ends with NULL. */
bool str_among(struct str word, const char *const *list);
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Whether `word` is among `words`, which are separated by spaces. */
bool word_in(struct str word, const char *words);

/* What follows the last `separator`, or all of `text`. */
struct str after_last(struct str text, char separator);

/* Bytes that grow. Start one as { .arena = arena }. */
struct buf {
    struct arena *arena;
    char *ptr;
    size_t len, cap;
};

/* Room for `size` more bytes, which the caller fills and then adds to `len`. */
char *buf_room(struct buf *buf, size_t size);
void buf_add(struct buf *buf, struct str s);
void buf_puts(struct buf *buf, const char *text);

static inline void buf_putc(struct buf *buf, char c)
{
    *(buf->cap - buf->len > 1 ? buf->ptr + buf->len : buf_room(buf, 1)) = c;
    buf->len++;
}

PRINTF_LIKE(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
PRINTF_LIKE(2, 0) void buf_vprintf(struct buf *buf, const char *format, va_list args);

/* The contents, terminated. Valid until the buffer next grows. */
struct str buf_str(struct buf *buf);

/* A list of C strings. `at` always ends with NULL, so it can go to exec. */
struct strv {
    const char **at;
    size_t len, cap;
};

void strv_add(struct arena *arena, struct strv *list, const char *text);
void strv_add_all(struct arena *arena, struct strv *list, const char *const *words);
void strv_add_once(struct arena *arena, struct strv *list, const char *text);
bool strv_has(const struct strv *list, const char *text);
bool strv_lacks_any(const struct strv *list, const struct strv *of);
bool strv_equal(const struct strv *a, const struct strv *b);
bool strv_remove(struct strv *list, const char *text);
void strv_sort(struct strv *list);
struct strv strv_copy(struct arena *arena, const struct strv *list);
const char *strv_join(struct arena *arena, const struct strv *list, const char *separator);

/* Kinds of bytes, for loops that see every byte of a large text. Elsewhere str_only() is plainer.
 */
enum {
    BYTE_LOWER = 1 << 0,
    BYTE_UPPER = 1 << 1,
    BYTE_DIGIT = 1 << 2,
    BYTE_DASH = 1 << 3,
    BYTE_DOT = 1 << 4,
    BYTE_UNDERSCORE = 1 << 5,
    BYTE_MARK = 1 << 6,    /* all other punctuation */
    BYTE_BLANK = 1 << 7,   /* a space, a tab or a line feed */
    BYTE_CONTROL = 1 << 8, /* all other controls */
    BYTE_HIGH = 1 << 9,    /* no ASCII */
    BYTE_LETTER = BYTE_LOWER | BYTE_UPPER,
    BYTE_ALPHANUMERIC = BYTE_LETTER | BYTE_DIGIT,
};

extern const uint16_t ascii_kinds[256];

static inline bool byte_is(char c, unsigned kinds)
{
    return ascii_kinds[(unsigned char)c] & kinds;
}

/* How many bytes at the start are of those kinds. */
static inline size_t bytes_span(struct str text, unsigned kinds)
{
    size_t len = 0;
    while (len < text.len && byte_is(text.ptr[len], kinds))
        len++;
    return len;
}

/* The kinds that occur. */
static inline unsigned bytes_mix(struct str text)
{
    unsigned mix = 0;
    for (size_t i = 0; i < text.len; i++)
        mix |= ascii_kinds[(unsigned char)text.ptr[i]];
    return mix;
}

static inline bool mix_only(unsigned mix, unsigned kinds)
{
    return !(mix & ~kinds);
}

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
}

/* For text in which the case of A to Z does not count, such as hosts. The copy is terminated. */
struct str ascii_lowered(struct arena *arena, struct str text);
bool ascii_same(struct str a, struct str b);
