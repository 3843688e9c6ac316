/* hashmap.h: a hash table from strings to numbers. */
#pragma once

#include "base/str.h"

struct table_slot {
    struct str key;
    size_t value;
};

/* Start one as { .arena = arena }. It borrows its keys. */
struct table {
    struct arena *arena;
    struct table_slot *slots;
    size_t len, cap;
};

/* 0 for a key that is absent. */
size_t table_get(const struct table *table, struct str key);

/* The key's value, which starts as 0. The pointer is valid until the next call. */
size_t *table_at(struct table *table, struct str key);
