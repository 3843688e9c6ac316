/* tokens.h: the words of a sentence, with all that their spelling tells: whose tool an identifier
 * names (names.c), and whether a word is an address, a file or an opaque value (literal.c). */
#pragma once

#include "confined/lint/grammar.h"
#include "core/finding/finding.h"

#define NAME_MAX_BYTES 160

struct names;

struct names *names_new(struct arena *arena, const struct grammar *grammar,
                        const struct lint_context *context);

/* The words of an identifier, in lower case with one space between. Long ones are cut short. */
struct str name_words(struct arena *arena, struct str name);

/* GIVEN() of SELF, SIBLING, ARG, FOREIGN (perhaps PINNED) or NAME (perhaps CALLABLE). `self` is the
 * name of the item that is read. */
uint64_t names_resolve(const struct names *names, struct arena *scratch, struct str self,
                       struct str name);

/* Whether the subject or its tools are named with `word`. */
bool names_mention(const struct names *names, struct str word);

/* The neighbour with a tool of this name, and with a name that looks like it. NULL if none has. */
const char *names_same(const struct names *names, struct str name);
const char *names_alike(const struct names *names, struct arena *scratch, struct str name);

bool names_has_arguments(const struct names *names);

struct literals;

/* Fails on a shape that is no pattern. */
MUST_USE int literals_new(struct arena *arena, const struct grammar *grammar,
                          const struct names *names, const struct lint_allowlist *allowed,
                          struct literals **out, struct error *err);

/* Whether all of `value` has one of the allowed shapes. */
bool literal_is_allowed(const struct literals *literals, struct str value);

/* The GIVEN() classes of a run of text without blanks, or 0 if it is ordinary words. */
uint64_t literal_classify(const struct literals *literals, struct arena *scratch, struct str text);

typedef VEC(struct token) token_row;

struct tokeniser {
    const struct names *names; /* NULL in a skill, whose rows do not ask whose tool a name is */
    const struct literals *literals;
    struct str self; /* the name of the item that is read */
    bool in_comment; /* which may run on from one sentence to the next */
};

/* `text` has had its disguises removed. */
token_row tokenise(struct tokeniser *tokeniser, struct arena *scratch, struct str text);
