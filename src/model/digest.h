/* model/ owns what is approved (items, catalogs, grants, pins) and the one comparison. No I/O.
 *
 * digest.h: a digest always says what it covers. */
#pragma once

#include "base/sha256.h"
#include "json/writer.h"

enum profile {
    PROFILE_DEFINITION, /* pinlatch/1: the RFC 8785 form of a whole JSON value */
    PROFILE_BYTES,      /* pinlatch-bytes/1: bytes as they were sent */
    PROFILE_TREE,       /* pinlatch-tree/1: a folder; see tree.h */
};

enum digest_state { DIGEST_NOT_OBSERVED, DIGEST_NOT_DIGESTIBLE, DIGEST_KNOWN };

/* All zero is a definition that was not observed. */
struct digest {
    enum profile profile;
    enum digest_state state;
    struct hash value;
};

struct digest digest_known(enum profile profile, struct hash value);
struct digest digest_of_json(const struct json *value);

/* True only if both are known, under one profile. A gap is never a match. */
bool digest_match(const struct digest *a, const struct digest *b);

void digest_write(struct json_writer *w, const char *key, const struct digest *digest);

/* Reads a known digest that must be under `profile`. */
MUST_USE int digest_read(const struct json *value, enum profile profile, struct digest *out,
                         struct error *err);
