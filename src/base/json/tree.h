/* tree.h: what a document in TOML, YAML or JSON with comments holds, and where each part stands. */
#pragma once

#include "base/error.h"
#include "base/hashmap.h"

enum value_type {
    VALUE_TEXT,
    VALUE_OTHER, /* a number, boolean, time or null, left as it was spelled */
    VALUE_LIST,
    VALUE_TABLE
};

struct value {
    enum value_type type;
    bool defined; /* a table that was written out, not merely implied by a longer key */
    size_t line;
    struct str key; /* if it is in a table; never changed after value_add() */
    struct str text;
    VEC(struct value *) items;
    struct hashmap *index; /* of a large table: each key's last place in `items`, from 1 */

    /* Where it stands in the text, for editing that. Not for YAML. */
    struct str raw;     /* empty for a table that has a header, or is implied */
    struct str member;  /* from the start of its key to the end of `raw`, or of a header's key */
    const char *key_at; /* where the last part of a dotted key starts */
};

/* Adds a value to `parent`, unless that is NULL. */
struct value *value_add(struct arena *arena, struct value *parent, enum value_type type,
                        struct str key, size_t line);
struct value *value_add_text(struct arena *arena, struct value *parent, const char *key,
                             const char *text);

/* These take NULL, and a value of the wrong type, as absent. Of repeated keys the last counts. */
struct value *value_member(const struct value *table, struct str key);
struct value *value_get(const struct value *table, const char *key);
struct str value_text(const struct value *value);

/* Whatever their layout, since a client that saves its config may change that. NULL is the same as
 * an empty list or table. */
bool value_same(const struct value *a, const struct value *b);
