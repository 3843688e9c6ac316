#include "unit.h"

TEST(the_wrong_type_is_absence)
{
    assert_null(json_get(NULL, "a"));
    assert_null(json_get(parse("['']"), ""));
    assert_int_equal(json_count(parse("'abc'")), 0);
    assert_str(json_string(parse("1")), "");
    assert_false(json_is_true(parse("'true'")) || json_is_false(parse("null")));
    assert_true(json_has_string(parse("[1,'a']"), STR("a")));
    assert_false(json_has_string(parse("{'k':'a'}"), STR("a")));
    assert_false(json_has_string(parse("[1]"), STR("")));
}

TEST(a_string_with_a_nul_is_no_c_string)
{
    assert_string_equal(json_text(arena, parse("'ab'")), "ab");
    assert_null(json_text(arena, parse("'a\\u0000b'")));
}

TEST(an_integer_is_whole_and_fits_a_double)
{
    int64_t number;
    assert_true(json_integer(parse("1.20e2"), &number) && number == 120);
    assert_true(json_integer(parse("-9007199254740992"), &number) && number == -9007199254740992);
    for (const char *const *text = WORDS("9007199254740994", "1.5", "1e999", "'1'"); *text; text++)
        assert_false(json_integer(parse(*text), &number));
}

TEST(members_sort_by_utf16_code_units)
{
    const struct json *object = parse("{'\\ue000':5,'🙂':4,'é':3,'ab':2,'a':1,'':0}");
    json_list members = json_sorted_members(arena, object);
    assert_int_equal(members.len, 6);
    for (size_t i = 0; i < members.len; i++)
        assert_str(members.at[i]->raw, str_format(arena, "%zu", i));
}
