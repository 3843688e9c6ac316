/* references.h: the variables in an entry's strings, as each client spells them. */
#pragma once

#include "core/client/table.h"

enum reference_kind {
    REFERENCE_NONE, /* plain text */
    REFERENCE_VARIABLE,
    REFERENCE_HOME,
    REFERENCE_WORKSPACE,
    REFERENCE_WORKSPACE_NAME,
    REFERENCE_SLASH,
    REFERENCE_FILE,
    REFERENCE_OPAQUE, /* only the client knows its value, as with ${input:ID} */
};

struct piece {
    enum reference_kind kind;
    struct str text;      /* as it is written */
    const char *name;     /* a variable's, an input's, or a file's path */
    const char *fallback; /* or NULL */
};

/* Takes a reference, or the plain text up to the next, off `rest`. False at the end. */
bool piece_next(struct arena *arena, enum expansion expansion, struct str *rest, struct piece *out);
