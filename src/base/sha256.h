/* sha256.h: SHA-256 from Nettle, and random names. */
#pragma once

#include <nettle/sha2.h>

#include "base/error.h"
#include "base/str.h"

#define SHA256_HEX_LEN 64

/* A hash in lower-case hexadecimal, terminated. */
struct hash {
    char hex[SHA256_HEX_LEN + 1];
};

struct sha256 {
    struct sha256_ctx context;
};

void sha256_start(struct sha256 *sha);
void sha256_add(struct sha256 *sha, struct str bytes);
struct hash sha256_finish(struct sha256 *sha);
struct hash sha256_of(struct str bytes);

bool hash_parse(struct str hex, struct hash *out);

static inline bool hash_equal(const struct hash *a, const struct hash *b)
{
    return strcmp(a->hex, b->hex) == 0;
}

/* Fills `out` with `size` - 1 random hexadecimal digits, at most 64, and a terminator. */
MUST_USE int random_hex(char *out, size_t size, struct error *err);
