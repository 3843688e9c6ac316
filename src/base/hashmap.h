/* hashmap.h: a hash table from strings to numbers. Its hash has a random key for each process, so
 * a peer that chooses the strings cannot make them collide. */
#pragma once

#include "base/str.h"

struct hashmap_slot {
    struct str key;
    size_t value;
};

/* Start one as { .arena = arena }. It borrows its keys. */
struct hashmap {
    struct arena *arena;
    struct hashmap_slot *slots;
    size_t len, cap;
};

/* 0 for a key that is absent. */
size_t hashmap_get(const struct hashmap *map, struct str key);

/* The key's value, which starts as 0. The pointer is valid until the next call. */
size_t *hashmap_at(struct hashmap *map, struct str key);

uint64_t siphash13(const uint64_t key[2], struct str text);
