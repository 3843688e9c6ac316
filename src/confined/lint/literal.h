/* literal.h: addresses, file names and opaque values in text. */
#pragma once

#include "confined/lint/names.h"

struct literals;

/* Fails on a shape that is no pattern. */
MUST_USE int literals_new(struct arena *arena, const struct grammar *grammar,
                          const struct names *names, const struct lint_allowlist *allowed,
                          struct literals **out, struct error *err);

/* Whether all of `value` has one of the allowed shapes. */
bool literal_is_allowed(const struct literals *literals, struct str value);

/* The GIVEN() classes of a run of text without blanks, or 0 if it is ordinary words. */
uint64_t literal_classify(const struct literals *literals, struct arena *scratch, struct str text);
