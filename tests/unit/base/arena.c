#include "unit.h"

#include <stdalign.h>

static const size_t sizes[] = { 0, 1, 15, 16, 17, 2047, 2048, 2049, 8192, 100000 };

TEST(objects_are_zeroed_aligned_and_apart)
{
    unsigned char *objects[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        objects[i] = arena_alloc(arena, sizes[i]);
        assert_int_equal((uintptr_t)objects[i] % alignof(max_align_t), 0);
        for (size_t at = 0; at < sizes[i]; at++) {
            assert_int_equal(objects[i][at], 0);
            objects[i][at] = (unsigned char)i;
        }
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        for (size_t at = 0; at < sizes[i]; at++)
            assert_int_equal(objects[i][at], i);
}

TEST(arrays_that_grow_side_by_side_keep_their_elements)
{
    VEC(size_t) lists[3] = { 0 };
    for (size_t i = 0; i < 30000; i++)
        VEC_ADD(arena, &lists[i % 3], i);
    for (size_t i = 0; i < 30000; i++)
        assert_int_equal(lists[i % 3].at[i / 3], i);
    assert_true(arena->size >= 30000 * sizeof(size_t));
}

TEST(an_element_can_be_added_to_the_array_that_it_is_in)
{
    VEC(size_t) list = { 0 };
    VEC_ADD(arena, &list, 7);
    for (size_t i = 0; i < 5000; i++)
        VEC_ADD(arena, &list, list.at[i]);
    assert_int_equal(list.at[5000], 7);
}

TEST(a_freed_arena_is_empty_and_usable)
{
    arena_alloc(arena, 100);
    arena_free(arena);
    assert_int_equal(arena->size, 0);
    assert_int_equal(*ARENA_NEW(arena, int), 0);
}

static jmp_buf escape;

static void leave(void)
{
    longjmp(escape, 1);
}

static bool exhausts(size_t count, size_t element)
{
    size_t cap = 0;
    arena_on_exhaustion(leave);
    if (setjmp(escape)) {
        arena_on_exhaustion(NULL);
        return true;
    }
    arena_reserve(arena, NULL, &cap, count, element);
    arena_on_exhaustion(NULL);
    return false;
}

TEST(a_size_that_would_wrap_is_exhaustion)
{
    assert_false(exhausts(1000, 8));
    assert_true(exhausts(SIZE_MAX / 8 + 2, 8));
    assert_true(exhausts(SIZE_MAX - 8, 1));
}
