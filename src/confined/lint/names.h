/* names.h: whose tool an identifier names. */
#pragma once

#include "confined/lint/grammar.h"
#include "confined/lint/lint.h"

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

/* The other pin with a tool of this name, and with one that could be mistaken for it, or NULL. */
const char *names_same(const struct names *names, struct str name);
const char *names_alike(const struct names *names, struct arena *scratch, struct str name);

bool names_has_arguments(const struct names *names);
