/* document.h: a config in JSON with comments or in TOML, and edits that leave its other bytes
 * alone. These are pure functions of bytes. */
#pragma once

#include "scan/value.h"

enum syntax { SYNTAX_JSONC, SYNTAX_TOML };

struct document {
    enum syntax syntax;
    struct str text;
    struct value *root; /* a table, whose values borrow from `text` */
};

/* JSON may have comments, trailing commas and a byte order mark, or be empty. A repeated key is
 * refused. An error gives the line, and quotes no value. */
MUST_USE int document_read(struct arena *arena, enum syntax syntax, struct str text,
                           struct document *out, struct error *err);

/* The value that these keys lead to from the root, or NULL. */
struct value *document_find(const struct document *document, const struct strv *path);

/* jsonc.c. The first gives a copy with blanks for comments and a byte order mark. */
struct str jsonc_blank(struct arena *arena, struct str text);
MUST_USE int jsonc_read(struct arena *arena, struct str text, struct value **out,
                        struct error *err);
