#include "base/hashmap.h"

#include <stdlib.h>
#include <unistd.h>

static uint64_t process_key[2];

/* Before main(), so that a worker has its key before it is confined. */
__attribute__((constructor)) static void choose_key(void)
{
    if (getentropy(process_key, sizeof(process_key)) < 0)
        abort();
}

static inline uint64_t rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

static inline void sip_round(uint64_t v[4])
{
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate(v[1], 13) ^ v[0];
    v[3] = rotate(v[3], 16) ^ v[2];
    v[2] += v[1];
    v[0] = rotate(v[0], 32) + v[3];
    v[1] = rotate(v[1], 17) ^ v[2];
    v[3] = rotate(v[3], 21) ^ v[0];
    v[2] = rotate(v[2], 32);
}

uint64_t siphash13(const uint64_t key[2], struct str text)
{
    uint64_t v[4] = { key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                      key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573 };
    for (size_t at = 0; at <= text.len; at += 8) {
        size_t count = LESSER(text.len - at, 8);
        uint64_t word = count < 8 ? (uint64_t)text.len << 56 : 0;
        for (size_t i = 0; i < count; i++)
            word |= (uint64_t)(unsigned char)text.ptr[at + i] << 8 * i;
        v[3] ^= word;
        sip_round(v);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    for (int i = 0; i < 3; i++)
        sip_round(v);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

/* The key's slot, or the empty slot where it would go. */
static struct hashmap_slot *find(const struct hashmap *map, struct str key)
{
    for (size_t at = (size_t)siphash13(process_key, key);; at++) {
        struct hashmap_slot *slot = &map->slots[at & (map->cap - 1)];
        if (!slot->key.ptr || str_equal(slot->key, key))
            return slot;
    }
}

size_t hashmap_get(const struct hashmap *map, struct str key)
{
    return map->cap ? find(map, key)->value : 0;
}

size_t *hashmap_at(struct hashmap *map, struct str key)
{
    if (map->len * 2 >= map->cap) {
        struct hashmap old = *map;
        map->cap = GREATER(old.cap * 2, 64);
        map->slots = arena_alloc(map->arena, map->cap * sizeof(*map->slots));
        for (size_t i = 0; i < old.cap; i++)
            if (old.slots[i].key.ptr)
                *find(map, old.slots[i].key) = old.slots[i];
    }
    struct hashmap_slot *slot = find(map, key);
    if (!slot->key.ptr) {
        slot->key = key.len ? key : STR("");
        map->len++;
    }
    return &slot->value;
}
