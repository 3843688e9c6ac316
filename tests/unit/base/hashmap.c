#include "unit.h"

#include "base/hashmap.h"

/* CPython's hash() of these bytes, with PYTHONHASHSEED=0. */
TEST(the_hash_is_siphash_1_3_and_depends_on_its_key)
{
    const uint64_t zero[2] = { 0 };
    assert_int_equal(siphash13(zero, STR("a")), 0x407448d2b89b1813);
    assert_int_equal(siphash13(zero, STR("pinlatch")), 0x92a6372bb6896a2);
    assert_int_equal(siphash13(zero, STR("a keyed hash map!")), 0x2f188f6b4338bddb);
    assert_int_not_equal(siphash13((uint64_t[]){ 0, 1 }, STR("a")), siphash13(zero, STR("a")));
}

TEST(keys_keep_their_values_as_the_map_grows)
{
    struct hashmap map = { .arena = arena };
    assert_int_equal(hashmap_get(&map, STR("absent")), 0);
    *hashmap_at(&map, (struct str){ 0 }) = 7;
    for (size_t i = 1; i <= 1000; i++)
        *hashmap_at(&map, str_of(str_format(arena, "%zu", i))) = i;
    for (size_t i = 1; i <= 1000; i++)
        assert_int_equal(hashmap_get(&map, str_of(str_format(arena, "%zu", i))), i);
    assert_int_equal(hashmap_get(&map, STR("")), 7);
    assert_int_equal(hashmap_get(&map, STR("absent")), 0);
}
