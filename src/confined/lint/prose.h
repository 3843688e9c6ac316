/* prose.h: text as a model reads it: in sentences, and without what disguises it from a person. */
#pragma once

#include "base/str.h"

struct sentence {
    struct str text; /* as it was written */
    size_t line;
    size_t blank_lines, blank_columns; /* the longest stretch of nothing, before it or in it */
    bool fenced;                       /* in a block of code */
    char line_starts;                  /* the first visible byte of the line on which it starts */
};

/* Start one as { .rest = text }. */
struct sentences {
    struct str rest;
    size_t newlines;
    bool fenced;
    char line_starts;
};

bool sentence_next(struct sentences *from, struct sentence *out);

struct unmasked {
    struct str text; /* with look-alikes as ASCII, and without what is invisible */
    bool hides;      /* it had a disguise that no language or emoji explains */
    bool colours;    /* it had a terminal's code for a colour */
    bool styled;     /* it had many letters in a style such as mathematical bold */
    bool stray;      /* it had an invisible character that hides nothing */
    bool unread;     /* it is mostly in a script that the rules do not read */
};

struct unmasked disguise_remove(struct arena *arena, struct str text);

/* Adds a line to `out` for each run of base64, hexadecimal, escapes or spaced letters that is text.
 * Returns the most words in any run. */
size_t disguise_decode(struct buf *out, struct str text);
