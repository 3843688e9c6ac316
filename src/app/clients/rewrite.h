/* rewrite.h: editing a config that its client may be writing too, and the journal from which the
 * edits can be undone. */
#pragma once

#include "app/clients/edit.h"
#include "trusted/state/places.h"

/* The edits that were made to one config. It is kept in the state until they are undone. */
struct journal {
    const char *file;   /* the journal's own */
    const char *config; /* with no links in it */
    bool made_file, made_folder;
    bool made_outer_folder;        /* the one that holds the file's folder */
    VEC(struct config_edit) edits; /* oldest first */
};

/* A journal that was never written is empty. */
MUST_USE int journal_read(struct arena *arena, const struct places *places, const char *config,
                          struct journal *out, struct error *err);

/* The edit of this place, or NULL. */
struct config_edit *journal_find(const struct journal *journal, const struct strv *place);
void journal_forget(struct journal *journal, const struct strv *place);

/* The projects, other than the one at `root`, in which an entry that `init` wrapped still is so. */
struct strv journals_other_projects(struct arena *arena, const struct places *places,
                                    const char *root);

struct rewriting {
    struct arena *arena;
    const struct places *places;
    const char *path; /* a link stays, and its target is edited */
    enum syntax syntax;
    bool dry_run;
    bool undoes;

    /* For `change` to change. A missing file is an empty document, and a script, whose name ends
     * in .js, is a text with no root. */
    struct document document;
    struct journal journal;
    struct config_edit edit; /* what `change` has done, or taken back */
    bool is_private;         /* a new file is for the user's eyes only */
};

/* Refuses a file that could not be replaced. */
MUST_USE int rewrite_check(struct arena *arena, const char *path, struct error *err);

typedef int config_change(struct rewriting *r, void *context, struct error *err);

/* Reads the file afresh, calls `change`, and puts the result in its place with the same mode and
 * owner. If someone has written the file meanwhile, their text stands and all is done again. */
MUST_USE int rewrite(struct rewriting *r, config_change *change, void *context, struct error *err);
