/* document.h: a config in JSON with comments or in TOML, and edits that leave its other bytes
 * alone. These are pure functions of bytes. */
#pragma once

#include "base/json/tree.h"
#include "core/client/table.h"

struct document {
    enum syntax syntax;
    struct str text;
    struct value *root; /* a table, whose values borrow from `text` */
};

/* JSON may have comments, trailing commas and a byte order mark, or be empty. A repeated key is
 * refused. An error gives the line, and quotes no value. */
MUST_USE int document_read(struct arena *arena, enum syntax syntax, struct str text,
                           struct document *out, struct error *err);

/* The value that these keys lead to from the root, or NULL. A list's keys are "0", "1" and so on.
 */
struct value *document_find(const struct document *document, const struct strv *path);

/* Whatever their layout, since a client that saves its config may change that. NULL is the same as
 * an empty list or table. */
bool value_same(const struct value *a, const struct value *b);

/* splice.c. Each reads the new text back, and after a failure leaves the document as it was.
 * A value that has `raw` bytes is written as those. */

/* Replaces a member's value, or adds it to a table that exists: after the member `after` if there
 * is one, else last. */
MUST_USE int document_set(struct arena *arena, struct document *document, const struct strv *path,
                          const char *after, const struct value *value, struct error *err);
MUST_USE int document_append(struct arena *arena, struct document *document,
                             const struct strv *list, const struct value *value, struct error *err);

/* Takes out a member or an element, and leaves the comments around it. */
MUST_USE int document_remove(struct arena *arena, struct document *document,
                             const struct strv *path, struct error *err);

/* A value as it would be written on one line. */
struct str value_spelled(struct arena *arena, enum syntax syntax, const struct value *value);

/* Adds a string to `parent`, unless that is NULL. */
struct value *value_add_text(struct arena *arena, struct value *parent, const char *key,
                             const char *text);

/* jsonc.c. The first gives a copy with blanks for comments and a byte order mark. */
struct str jsonc_blank(struct arena *arena, struct str text);
MUST_USE int jsonc_read(struct arena *arena, struct str text, struct value **out,
                        struct error *err);
