/* source.h: the file that is being read, and what has been seen in it. */
#pragma once

#include "core/pin/scan_result.h"

/* Code within other code, such as a here-document, gets a copy with its own `text`. */
struct scanned_file {
    struct arena *arena;
    struct scan_result *scan;
    const char *path;
    struct str text;     /* its lines end in LF */
    size_t lines_before; /* in the file, before `text` */
    size_t depth;        /* how many other texts this one is within */
    size_t *counts;      /* of the file's capability uses, by capability */
    unsigned muted;      /* CAPABILITY_BITs that are not reported */
    bool is_incidental;  /* said of each capability use */
};

/* `line` counts from 1 within `text`. Repeats are dropped, as is all beyond a few hundred
 * capability uses of one capability in one file. */
void source_see(const struct scanned_file *source, enum capability capability, size_t line,
                struct str what);

/* Runs `scan` over code that starts on `line` of `source`. */
void source_scan_within(const struct scanned_file *source, size_t line, struct str code,
                        void (*scan)(const struct scanned_file *));

/* A copy that is valid UTF-8 and has no NUL. */
const char *source_text(const struct scanned_file *source, struct str text);
