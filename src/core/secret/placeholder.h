/* placeholder.h: what a subject is given in a secret's place. */
#pragma once

#include "base/error.h"
#include "base/str.h"

#define PLACEHOLDER_MAX (8 * KIB)

/* Refuses a value that no placeholder could stand for. The error does not quote it. */
MUST_USE int placeholder_check(struct str value, struct error *err);

/* How many bytes at the start are a vendor's mark, such as "ghp_", and so no secret. */
size_t placeholder_prefix(struct str value);

/* For a value that has passed the check. Keeps its prefix, its length and its punctuation, since
 * servers check those, and draws each letter and digit anew. Every escaped form of the two then has
 * the same length as well. `random` has two hexadecimal digits for each byte of `value`. */
struct str placeholder_make(struct arena *arena, struct str value, const char *random);
