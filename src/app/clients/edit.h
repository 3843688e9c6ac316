/* edit.h: changes to one part of a config that remember how to take themselves back. */
#pragma once

#include "app/clients/document.h"
#include "base/sha256.h"

enum step_kind { STEP_REPLACED, STEP_REMOVED, STEP_ADDED, STEP_OPENED, STEP_APPENDED, STEP_KINDS };

struct step {
    enum step_kind kind;
    struct strv keys; /* from the edit's place */
    struct str was;   /* the value that was replaced or removed */
    struct str now;   /* the new value */
    size_t at, len;   /* the range of the new text that differs */
    struct str bytes; /* what stood there before */
};

struct config_edit {
    struct strv place;
    const char *pin;     /* that the entry now serves; NULL for a hook */
    struct strv secrets; /* variables of the entry, for whose values the steps hold a marker */
    struct hash before, after; /* of the whole text */
    VEC(struct step) steps;

    /* The entry at `place` is a new copy of a project's, and the steps' keys start at the root. */
    bool is_copy;
    struct hash original; /* of the project's entry, when it was copied */
};

struct editor {
    struct arena *arena;
    struct document *document;
    struct config_edit edit;
};

struct editor editor_begin(struct arena *arena, struct document *document,
                           const struct strv *place);

/* `keys` lead on from the editor's place, and end with NULL. */
struct value *editor_find(const struct editor *e, const char *const *keys);
MUST_USE int editor_set(struct editor *e, const char *const *keys, const char *after,
                        const struct value *value, struct error *err);
MUST_USE int editor_append(struct editor *e, const char *const *keys, const struct value *value,
                           struct error *err);

/* Does nothing if the member is absent. */
MUST_USE int editor_remove(struct editor *e, const char *const *keys, struct error *err);

/* Makes an empty table or list, unless there is one. */
MUST_USE int editor_open(struct editor *e, const char *const *keys, const char *after,
                         enum value_type type, struct error *err);

/* Keeps a secret that the entry's variable `name` now holds out of the steps. */
void editor_hide(struct editor *e, const char *name, const char *secret);

/* Both take the entry's table of variables, or NULL. edit_revert() gives back the very bytes, and
 * is false if the text has changed since. edit_undo() goes member by member, at `place`, and so
 * keeps the other changes. */
bool edit_revert(struct arena *arena, const struct config_edit *edit, const struct value *variables,
                 struct document *document);
MUST_USE int edit_undo(struct arena *arena, const struct config_edit *edit,
                       const struct strv *place, const struct value *variables,
                       struct document *document, struct error *err);
