/* hidden.h: the patterns of --hide.
 *
 * A pattern is a shell's, in which * and ? match no slash. One that starts with /, ~ or
 * ${workspace} is for a whole path. Any other is for the end of a path, at any depth in a grant. */
#pragma once

#include "core/pin/pin.h"
#include "core/pin/portable.h"

/* A pattern that was typed, as a pin holds it. */
const char *hidden_spelling(struct arena *arena, const struct machine *machine, const char *typed);

MUST_USE int hidden_check(const char *pattern, struct error *err);
MUST_USE int hidden_add(struct arena *arena, struct pin *pin, const char *pattern,
                        struct error *err);

/* Adds the usual patterns for files of variables and for keys, to a pin that gains a project. */
void hidden_propose(struct arena *arena, struct pin *pin);

/* `path` is absolute, and `pattern` has been expanded. A wildcard in the last name matches neither
 * a folder nor a sample such as .env.example, which holds no secret and which tools need. */
bool hidden_matches(const char *pattern, const char *path, bool is_folder);
