/* hashmap.h: a hash table from strings to numbers. */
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
size_t hashmap_get(const struct hashmap *table, struct str key);

/* The key's value, which starts as 0. The pointer is valid until the next call. */
size_t *hashmap_at(struct hashmap *table, struct str key);
