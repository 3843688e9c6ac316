/* rewrite.h: editing a config that its client may be writing, too. */
#pragma once

#include "app/clients/journal.h"

struct rewriting {
    struct arena *arena;
    const struct places *places;
    const char *path; /* a link stays, and its target is edited */
    enum syntax syntax;
    bool dry_run;
    bool undoes;

    /* For `change` to change. A missing file is an empty document. */
    struct document document;
    struct journal journal;
};

/* Refuses a file that could not be replaced. */
MUST_USE int rewrite_check(struct arena *arena, const char *path, struct error *err);

/* Reads the file afresh, calls `change`, and puts the result in its place with the same mode and
 * owner. If someone has written the file meanwhile, that stands and all this is done again. */
MUST_USE int rewrite(struct rewriting *r,
                     int (*change)(struct rewriting *r, void *context, struct error *err),
                     void *context, struct error *err);
