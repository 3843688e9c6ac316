#include "base/ascii.h"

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
