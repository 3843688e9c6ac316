#include "unit.h"

#include "base/text.h"

TEST(base64_pads_and_its_url_form_does_not)
{
    const char *const *padded = WORDS("", "+w==", "+/8=", "+/8A", "+/8AYQ==");
    const char *const *bare = WORDS("", "-w", "-_8", "-_8A", "-_8AYQ");
    for (size_t len = 0; len < 5; len++) {
        struct str bytes = { "\xfb\xff\0a", len };
        assert_string_equal(base64_encode(arena, bytes), padded[len]);
        assert_string_equal(base64url_encode(arena, bytes), bare[len]);
    }
}

TEST(percent_encoding_keeps_every_byte)
{
    char all[256];
    for (size_t i = 0; i < sizeof(all); i++)
        all[i] = (char)i;
    struct str bytes = { all, sizeof(all) };
    assert_true(str_equal(percent_decode(arena, str_of(percent_encode(arena, bytes))), bytes));
    assert_string_equal(percent_encode(arena, STR("a b&c=~é")), "a%20b%26c%3D~%C3%A9");
    assert_str(percent_decode(arena, STR("100% %4 %zz %41")), "100% %4 %zz A");
}
