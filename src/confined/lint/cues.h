/* cues.h: how much a sentence's wording is like that of directives, and unlike honest text.
 *
 * Rows know the wordings that someone thought of. To point at the others, each thing that a
 * sentence may have, called a cue, has a weight in rules/cues.txt. That file says which cues there
 * are. */
#pragma once

#include "confined/lint/grammar.h"

struct cues;

/* Fails on a cue that names no class or row. */
MUST_USE int cues_new(struct arena *arena, const struct grammar *grammar, struct cues **out,
                      struct error *err);

/* Cues count together only within a stretch of this many words. A directive then weighs much the
 * same in a long sentence as alone, and a long sentence cannot gather weight by its length. */
#define STRETCH_WORDS 24

/* Sums the cues of `count` words of a matched window, from its word `first`. `tokens` filled the
 * window. The sum is on the scale of a score, but is not bounded. */
int cues_weigh(struct cues *cues, const struct window *window, const struct token *tokens,
               size_t first, size_t count);
