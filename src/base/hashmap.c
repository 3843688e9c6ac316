#include "base/hashmap.h"

#include "base/sha256.h"

#define QUICK_PROBES 16

static size_t quick_hash(struct str key)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < key.len; i++)
        hash = (hash ^ (unsigned char)key.ptr[i]) * 0x100000001b3;
    return (size_t)(hash ^ hash >> 32);
}

/* A server chooses its names, and could make them collide under a quick hash. So a long search
 * moves on to a place that the server cannot choose. */
static struct hashmap_slot *find(const struct hashmap *table, struct str key)
{
    size_t at = quick_hash(key);
    for (size_t probes = 0;; probes++, at++) {
        if (probes == QUICK_PROBES)
            at = quick_hash(str_of(sha256_of(key).hex));
        struct hashmap_slot *slot = &table->slots[at & (table->cap - 1)];
        if (!slot->key.ptr || str_equal(slot->key, key))
            return slot;
    }
}

static void grow(struct hashmap *table)
{
    struct hashmap old = *table;
    table->cap = GREATER(old.cap * 2, 64);
    table->slots = arena_alloc(table->arena, table->cap * sizeof(*table->slots));
    for (size_t i = 0; i < old.cap; i++)
        if (old.slots[i].key.ptr)
            *find(table, old.slots[i].key) = old.slots[i];
}

size_t hashmap_get(const struct hashmap *table, struct str key)
{
    return table->cap ? find(table, key)->value : 0;
}

size_t *hashmap_at(struct hashmap *table, struct str key)
{
    if (table->len * 2 >= table->cap)
        grow(table);
    struct hashmap_slot *slot = find(table, key);
    if (!slot->key.ptr) {
        slot->key = key.len ? key : STR("");
        table->len++;
    }
    return &slot->value;
}
