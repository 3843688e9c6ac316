/* ascii.h: text in which the case of A to Z does not count, such as hosts and HTTP's words. */
#pragma once

#include "base/str.h"

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
}

/* A terminated copy. */
struct str ascii_lowered(struct arena *arena, struct str text);

bool ascii_same(struct str a, struct str b);
