#include "unit.h"

#include "base/sha256.h"

#define ABC "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" /* FIPS 180 */

TEST(a_hash_is_the_same_whole_or_in_pieces)
{
    struct hash whole = sha256_of(STR("abc"));
    struct sha256 sha;
    sha256_start(&sha);
    sha256_add(&sha, STR("a"));
    sha256_add(&sha, (struct str){ 0 });
    sha256_add(&sha, STR("bc"));
    struct hash pieces = sha256_finish(&sha);
    assert_string_equal(whole.hex, ABC);
    assert_string_equal(pieces.hex, ABC);
}

TEST(a_hash_has_one_spelling)
{
    struct hash hash;
    assert_true(hash_parse(STR(ABC), &hash));
    assert_string_equal(hash.hex, ABC);
    assert_false(hash_parse(STR(ABC "0"), &hash));
    assert_false(hash_parse(str_head(STR(ABC), 63), &hash));
    assert_false(hash_parse(str_of(repeat("A", 64)), &hash));
}

TEST(random_names_fill_their_buffer_and_differ)
{
    char first[33];
    char second[33];
    assert_ok(random_hex(first, sizeof(first), &err));
    assert_ok(random_hex(second, sizeof(second), &err));
    assert_int_equal(strspn(first, HEX_DIGITS), 32);
    assert_string_not_equal(first, second);
}
