#include "confined/egress/hellos.h"

#include "confined/egress/egress.h"

#define OTHER_EXTENSION STR("\0\x2b\0\3\2\3\4")
#define WHOLE CLIENT_HELLO_MAX

static const char *verdict(struct str stream)
{
    char name[256];
    enum client_hello result = client_hello_read(stream, name);
    assert_true((result == CLIENT_HELLO_NAMED) == (name[0] != '\0'));
    return result == CLIENT_HELLO_INCOMPLETE ? "(incomplete)"
           : result == CLIENT_HELLO_NOT_TLS  ? "(not TLS)"
           : result == CLIENT_HELLO_NAMELESS ? "(nameless)"
                                             : str_format(arena, "%s", name);
}

TEST(the_name_is_found_however_the_bytes_are_split)
{
    struct str extensions = joined(OTHER_EXTENSION, name_extension(STR("API.example")));
    for (size_t fragment = 1; fragment < 100; fragment++) {
        struct str hello = hello_with(extensions, fragment);
        for (size_t len = 0; len < hello.len; len++)
            assert_string_equal(verdict(str_head(hello, len)), "(incomplete)");
        assert_string_equal(verdict(hello), "api.example");
        assert_string_equal(verdict(joined(hello, STR("\x17\3\3early data"))), "api.example");
    }
}

TEST(other_protocols_are_told_at_once)
{
    assert_string_equal(verdict(STR("G")), "(not TLS)");
    assert_string_equal(verdict(STR("\0")), "(not TLS)");
    assert_string_equal(verdict(STR("\x16\0")), "(not TLS)");
}

TEST(there_must_be_one_well_formed_name)
{
    struct str name = name_extension(STR("a.example"));
    assert_string_equal(verdict(hello_with(name, WHOLE)), "a.example");
    assert_string_equal(verdict(hello_with(OTHER_EXTENSION, WHOLE)), "(nameless)");
    assert_string_equal(verdict(hello_with(joined(name, name), WHOLE)), "(nameless)");
    assert_string_equal(verdict(hello_with(joined(name, STR("\0")), WHOLE)), "(nameless)");
    assert_string_equal(verdict(hello_with(name_extension(STR("a.example\0b")), WHOLE)),
                        "(nameless)");
    assert_string_equal(verdict(hello_with(name_extension(STR("")), WHOLE)), "(nameless)");
}

TEST(nothing_may_come_before_the_hello)
{
    struct str hello = hello_with(name_extension(STR("a.example")), WHOLE);
    assert_string_equal(verdict(joined(STR("\x15\3\1\0\2\1\x5a"), hello)), "(nameless)");
    assert_string_equal(verdict(joined(STR("\x16\3\1\0\0"), hello)), "(nameless)");
}

TEST(a_hello_is_bounded)
{
    struct str hello = hello_with(str_of(repeat("x", 2 * WHOLE)), 1000);
    assert_string_equal(verdict(str_head(hello, WHOLE - 1)), "(incomplete)");
    assert_string_equal(verdict(str_head(hello, WHOLE)), "(nameless)");
    assert_string_equal(verdict(hello), "(nameless)");
}

TEST(a_damaged_hello_gives_no_name_that_it_does_not_hold)
{
    struct str hello = hello_with(joined(name_extension(STR("a.example")), OTHER_EXTENSION), WHOLE);
    for (size_t round = 0; round < 5000; round++) {
        struct buf copy = { .arena = arena };
        buf_add(&copy, hello);
        copy.ptr[random_below(copy.len)] = (char)random_below('A');
        const char *name = verdict(buf_str(&copy));
        assert_true(name[0] == '(' || str_find(buf_str(&copy), str_of(name)));
    }
}
