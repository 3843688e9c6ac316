/* pattern.h: regular expressions over UTF-8, by PCRE2, with a bound on the work of each match. */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum pattern_kind {
    PATTERN_WHOLE,  /* a user's, which must match all of a text */
    PATTERN_SCHEMA, /* JSON Schema's, which may match anywhere, and has JavaScript's \u */
};

struct pattern;

/* Returns NULL, with only PCRE2's words in `err`, if `text` is no pattern. */
const struct pattern *pattern_compile(struct arena *arena, struct str text, enum pattern_kind kind,
                                      struct error *err);

enum match { MATCH_NONE, MATCH_FOUND, MATCH_OUT_OF_STEPS };

/* `steps` holds for each place at which a match could start. */
enum match pattern_match(const struct pattern *pattern, struct str text, uint32_t steps);
