#include "unit.h"

#include "base/json/json.h"

static struct str indented(const struct json *value)
{
    struct json_writer w = json_indented(arena);
    json_put(&w, NULL, value);
    return json_written(&w);
}

TEST(every_kind_of_value_is_written_with_its_commas)
{
    struct json_writer w = json_compact(arena);
    struct strv list = { 0 };
    strv_add_all(arena, &list, WORDS("x", "y"));
    json_open(&w, NULL, '{');
    json_put_int(&w, "int", INT64_MIN);
    json_put_text(&w, "none", NULL);
    json_put_list(&w, "list", &list);
    json_key(&w, STR("a\0"));
    json_put_bool(&w, NULL, false);
    json_put_raw(&w, "raw", STR("[ 1 ]"));
    json_close(&w, '}');
    assert_str(json_line(&w), quoted("{'int':-9223372036854775808,'none':null,'list':['x','y'],"
                                     "'a\\u0000':false,'raw':[ 1 ]}\n"));
}

TEST(order_and_the_spelling_of_numbers_are_kept)
{
    assert_json(parse("{ 'b': 1.50, 'a': 18446744073709551615 }"),
                "{'b':1.50,'a':18446744073709551615}");
}

TEST(indented_text_has_a_value_a_line)
{
    assert_str(indented(parse("{'a':[1,{}],'b':[]}")),
               quoted("{\n  'a': [\n    1,\n    {}\n  ],\n  'b': []\n}"));
}

TEST(invisible_characters_are_escaped_and_read_back)
{
    const char *text = "{'\\u202e':'é\\u007f\\u009b\\u200b\\udb40\\udc41\\ud800'}";
    assert_json(parse(text), text);
}

TEST(bytes_that_are_not_utf8_are_replaced)
{
    assert_json(json_new_string(arena, STR("a\xff")), "'a\xef\xbf\xbd'");
}

TEST(any_bytes_make_a_string_that_reads_back)
{
    for (int round = 0; round < 2000; round++) {
        struct json_writer w = json_compact(arena);
        char bytes[12];
        for (size_t i = 0; i < sizeof(bytes); i++)
            bytes[i] = (char)(random_below(3) ? random_below(256) : 0xed);
        json_put_str(&w, NULL, (struct str){ bytes, sizeof(bytes) });
        assert_true(str_equal(json_flat(arena, json_reread(&w)), json_written(&w)));
    }
}

TEST(deep_nesting_does_not_make_indentation_quadratic)
{
    const struct json *deep =
        parse(str_format(arena, "%s%s", repeat("[", 1024), repeat("]", 1024)));
    struct str text = indented(deep);
    assert_true(text.len < 8 * KIB);
    assert_true(json_equal(parse(text.ptr), deep));
}
