#include "base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *newer, *older;
    alignas(max_align_t) char data[];
};

/* An object above SHARED_MAX has a block to itself, so that it can grow without being copied.
 * Under AddressSanitizer every object does, or an overrun would land unseen in its neighbour. */
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define SHARED_MAX ((size_t)0)
#else
#define SHARED_MAX (2 * KIB)
#endif
#define SHARED_BLOCK (8 * KIB)

static void (*exhaustion_handler)(void);

void arena_on_exhaustion(void (*handler)(void))
{
    exhaustion_handler = handler;
}

void memory_exhausted(void)
{
    if (exhaustion_handler)
        exhaustion_handler();
    abort();
}

void *memory_resize(void *old, size_t size)
{
    void *resized = size > PTRDIFF_MAX ? NULL : realloc(old, GREATER(size, 1));
    if (!resized)
        memory_exhausted();
    return resized;
}

/* Resizes `block`, or makes a new one if it is NULL. */
static char *block_resize(struct arena *arena, struct arena_block *block, size_t size)
{
    bool is_new = !block;
    if (size > PTRDIFF_MAX - sizeof(*block))
        memory_exhausted();
    block = memory_resize(block, sizeof(*block) + size);
    if (is_new) {
        block->newer = NULL;
        block->older = arena->blocks;
    }
    if (block->older)
        block->older->newer = block;
    if (block->newer)
        block->newer->older = block;
    else
        arena->blocks = block;
    return block->data;
}

static void *take(struct arena *arena, size_t size)
{
    if (size > SHARED_MAX || SHARED_MAX == 0) {
        arena->size += size;
        return block_resize(arena, NULL, size);
    }
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (size > arena->left || !arena->next) {
        arena->next = block_resize(arena, NULL, SHARED_BLOCK);
        arena->left = SHARED_BLOCK;
        arena->size += SHARED_BLOCK;
    }
    char *object = arena->next;
    arena->next += size;
    arena->left -= size;
    return object;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return memset(take(arena, size), 0, size);
}

void *arena_reserve(struct arena *arena, void *array, size_t *cap, size_t need, size_t element)
{
    if (array && need <= *cap)
        return array;
    size_t old_size = *cap * element;
    size_t new_size;
    *cap = GREATER(GREATER(need, 4), *cap * 2);
    if (__builtin_mul_overflow(*cap, element, &new_size))
        memory_exhausted();
    if (!array)
        return take(arena, new_size);
    if (old_size <= SHARED_MAX)
        return memcpy(take(arena, new_size), array, old_size);
    arena->size += new_size - old_size;
    void *block = (char *)array - offsetof(struct arena_block, data);
    return block_resize(arena, block, new_size);
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (struct arena){ 0 };
}

void array_sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(array, count, size, compare);
}
