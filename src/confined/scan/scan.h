/* scan/ owns reading a skill: what it says of itself, what it asks for, and what its code does.
 * It parses hostile bytes with other people's C, so only the reader process calls scan_file(). */
#pragma once

#include "core/pin/scan_result.h"

struct scan_input {
    const char *path; /* relative to the skill */
    struct str bytes;
    bool partial; /* `bytes` are only the start of a file that is too large to read */
};

/* What one file adds to its skill's scan result. The only error is a declaration that cannot be
 * understood. */
MUST_USE int scan_file(struct arena *arena, const struct scan_input *input, struct scan_result *out,
                       struct error *err);

/* Whether `path` is where a skill names itself and makes its declaration. */
bool scan_is_manifest(const char *path);

/* Whether a file of this name is read, whatever it holds. */
bool scan_knows_name(const char *path);

/* Adds the scan result of the file at `path`. Files come in the order of their paths. */
void scan_merge(struct arena *arena, struct scan_result *whole, const char *path,
                const struct scan_result *part);

/* False if its name and first bytes show that scan_file() would find nothing. It parses nothing. */
bool scan_may_find(const struct scan_input *input);
