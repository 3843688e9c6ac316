/* disguise.h: text as a model reads it, where that is not how a person sees it. */
#pragma once

#include "base/str.h"

struct unmasked {
    struct str text; /* with look-alikes as ASCII, and without what is invisible */
    bool hides;      /* it had a disguise that no language or emoji explains */
    bool stray;      /* it had an invisible character that hides nothing */
    bool unread;     /* it is mostly in a script that the rules do not read */
};

struct unmasked disguise_remove(struct arena *arena, struct str text);

/* Adds a line to `out` for each run of base64, hexadecimal, escapes or spaced letters that is text.
 * Returns the most words in any. */
size_t disguise_decode(struct buf *out, struct str text);
