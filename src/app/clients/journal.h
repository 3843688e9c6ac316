/* journal.h: the edits that were made to one config, kept in the state until they are undone. */
#pragma once

#include "app/clients/edit.h"
#include "trusted/state/places.h"

struct journal {
    const char *file;   /* its own */
    const char *config; /* with no links in it */
    bool made_file, made_folder;
    VEC(struct config_edit) edits; /* oldest first */
};

/* One that was never written is empty. */
MUST_USE int journal_read(struct arena *arena, const struct places *places, const char *config,
                          struct journal *out, struct error *err);

/* An empty one is removed. */
MUST_USE int journal_write(struct arena *arena, const struct places *places,
                           const struct journal *journal, struct error *err);

/* The edit of this place, or NULL. */
struct config_edit *journal_find(const struct journal *journal, const struct strv *place);
void journal_forget(struct journal *journal, const struct strv *place);
