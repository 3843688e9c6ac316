/* tokens.h: the words of a sentence, with all that their spelling tells. */
#pragma once

#include "confined/lint/literal.h"

struct token {
    struct str word; /* in lower case; empty for a literal */
    uint64_t given;
};

typedef VEC(struct token) token_row;

struct tokeniser {
    const struct names *names;
    const struct literals *literals;
    struct str self; /* the name of the item that is read */
    bool in_comment; /* which may run on from one sentence to the next */
};

/* `text` has had its disguises removed. */
token_row tokenise(struct tokeniser *tokeniser, struct arena *scratch, struct str text);
