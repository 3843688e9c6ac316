/* sentence.h: cutting prose and Markdown into sentences. */
#pragma once

#include "base/str.h"

struct sentence {
    struct str text; /* as it was written */
    size_t line;
    size_t blank_lines, blank_columns; /* the longest stretch of nothing, before it or in it */
    bool fenced;                       /* in a block of code */
};

/* Start one as { .rest = text }. */
struct sentences {
    struct str rest;
    size_t newlines;
    bool fenced;
};

bool sentence_next(struct sentences *from, struct sentence *out);
