/* ascii.h: kinds of bytes, and text in which the case of A to Z does not count, such as hosts. */
#pragma once

#include "base/str.h"

/* For loops that see every byte of a large text. Elsewhere str_only() is plainer. */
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

/* A terminated copy. */
struct str ascii_lowered(struct arena *arena, struct str text);

bool ascii_same(struct str a, struct str b);
