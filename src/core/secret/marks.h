/* marks.h: finding a secret in a message without holding the secret.
 *
 * A mark is a secret's length, its digest, and 16 bits that say where the digest is worth taking.
 * So one server's gateway can refuse another server's key, and has no key to give away. */
#pragma once

#include "base/sha256.h"
#include "core/secret/secret.h"

#define MARKED_LEAST 12 /* bytes of a value */
#define MARKED_MOST (4 * KIB)

struct secret_mark {
    const char *name; /* of a variable */
    size_t len;
    uint16_t hint;
    struct hash digest;
};

typedef VEC(struct secret_mark) mark_list;

enum mark_use {
    MARK_FOR_HOLDER, /* for a process that has the value anyway */
    MARK_FOR_OTHERS, /* only of a value that is too long to be guessed from its digest */
};

/* Marks those of `secrets` that are credentials beyond doubt, and would not turn up by chance. */
void marks_add(struct arena *arena, mark_list *marks, const secret_list *secrets,
               enum mark_use use);

struct mark_search {
    const mark_list *marks;
    size_t
        encoded_most;  /* a longer run of base64 or hexadecimal, such as an image, is not decoded */
    const char *found; /* is set to the name of one secret that was found, or NULL */
};

/* Looks in the strings of `json`, which is valid, for each secret: as it is, percent-encoded, in
 * hexadecimal, and in base64 at any offset. Returns valid JSON with those masked, or `json` itself
 * if there were none. The search takes one pass for plain text, and no copy. */
struct str marks_mask(struct arena *arena, struct mark_search *search, struct str json);

/* The name of a secret whose mask is in `json`, or NULL. A model that reads a file and writes it
 * back would put the mask where the secret was. */
const char *marks_find_mask(const mark_list *marks, struct str json);
