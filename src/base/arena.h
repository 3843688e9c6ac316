/* arena.h: memory that is released all at once, and arrays that grow in it.
 *
 * An arena never returns NULL. When the system has no memory left it calls the exhaustion handler,
 * which does not return, so no caller can go on with half a list. Code that reads a peer's bytes
 * bounds what it allocates itself, and refuses by the limit's name. */
#pragma once

#include "base/base.h"

struct arena_block;

/* All zero is an empty arena. One may be moved by assignment. */
struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t size; /* all that it holds, in bytes */
};

#define AUTO_ARENA __attribute__((cleanup(arena_free)))

/* Without a handler, exhaustion aborts. */
void arena_on_exhaustion(void (*handler)(void));

/* For libraries that do their own allocating: the same end, and a realloc() that leads to it. */
_Noreturn void memory_exhausted(void);
__attribute__((returns_nonnull)) void *memory_resize(void *old, size_t size);

/* Zeroed, and aligned for any type. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);
#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

/* Makes room for `need` elements in an array of `*cap`, which may move. New room is not zeroed. */
__attribute__((returns_nonnull)) void *arena_reserve(struct arena *arena, void *array, size_t *cap,
                                                     size_t need, size_t element);

/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

/* An array that grows in one arena. Adding to it ends the life of pointers to its elements. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t len, cap;                                                                           \
    }

#define VEC_ADD(arena, vec, ...)                                                                   \
    do {                                                                                           \
        __typeof__((vec)->at[0]) added_ = __VA_ARGS__;                                             \
        (vec)->at = arena_reserve(arena, (vec)->at, &(vec)->cap, (vec)->len + 1, sizeof(added_));  \
        (vec)->at[(vec)->len++] = added_;                                                          \
    } while (0)

#define VEC_SORT(vec, compare) array_sort((vec)->at, (vec)->len, sizeof(*(vec)->at), compare)

#define EACH(it, vec)                                                                              \
    for (__typeof__(*(vec).at) *it = (vec).at; it && it < (vec).at + (vec).len; it++)

#define EACH_LINKED(it, first) for (__typeof__(*(first)) *it = (first); it; it = it->next)

/* qsort, except that an empty array may be NULL. */
void array_sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));
