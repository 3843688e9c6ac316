/* tree.h: what a TOML or YAML document holds, with the line of each part. */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum value_type {
    VALUE_TEXT,
    VALUE_OTHER, /* one of TOML's numbers, booleans and times, left as it was spelled */
    VALUE_LIST,
    VALUE_TABLE
};

struct value {
    enum value_type type;
    size_t line;
    struct str key; /* if it is in a table */
    struct str text;
    VEC(struct value *) items;
    bool defined; /* a table that was written out, not merely implied by a longer key */

    /* Where it stands in the text, for editing that. Not for YAML. */
    struct str raw;     /* empty for a table that has a header, or is implied */
    struct str member;  /* from the start of its key to the end of `raw`, or of a header's key */
    const char *key_at; /* where the last part of a dotted key starts */
};

/* Adds a value to `parent`, unless that is NULL. */
struct value *value_add(struct arena *arena, struct value *parent, enum value_type type,
                        struct str key, size_t line);

/* These take NULL, and a value of the wrong type, as absent. Of repeated keys the last counts. */
struct value *value_member(const struct value *table, struct str key);
struct value *value_get(const struct value *table, const char *key);
struct str value_text(const struct value *value);

/* toml.c: TOML 1.0. An error starts with the line's number and a colon. */
MUST_USE int toml_read(struct arena *arena, struct str text, struct value **out, struct error *err);

/* frontmatter.c: the YAML at the head of a Markdown file, as a table that is empty if there is
 * none. Where it is not valid YAML, each key is read as well as it can be. */
struct frontmatter {
    struct value *keys;
    struct str body;
    size_t body_line;
};
struct frontmatter frontmatter_read(struct arena *arena, struct str text);
