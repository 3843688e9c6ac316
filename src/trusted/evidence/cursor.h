/* cursor.h: how far a reader has come in each run. Runs overlap, so no one position could say. */
#pragma once

#include "trusted/evidence/logfile.h"

struct cursor_mark {
    const char *name; /* of the run's file */
    off_t offset;
    int64_t records;
};

/* Start one as { .arena = arena }. */
struct cursor {
    struct arena *arena;
    VEC(struct cursor_mark) marks; /* sorted by name */
};

/* A run that is new gets a mark at its start. Valid until the next call. */
struct cursor_mark *cursor_mark(struct cursor *cursor, const char *name);

/* Reads the marks of those of `runs` (paths, sorted) that have one. A missing file has none. */
MUST_USE int cursor_load(struct cursor *cursor, const char *path, const struct strv *runs,
                         struct error *err);
MUST_USE int cursor_save(const struct cursor *cursor, const char *path, struct error *err);
