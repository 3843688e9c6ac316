#include "unit.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"

/* The canonical form, or why there is none. */
static struct str canonical(const struct json *value)
{
    struct buf out = { .arena = arena };
    return json_canonical(&out, value, &err) == 0 ? buf_str(&out) : str_of(err.text);
}

#define assert_canonical(text, form) assert_str(canonical(parse(text)), quoted(form))

/* Each line is a double's bits in hexadecimal, a comma, and its text. Returns their number. */
static size_t check_numbers(const char *path)
{
    size_t count = 0;
    for (struct str rest = contents(path), line, hex; str_next(&rest, '\n', &line); count++) {
        assert_true(str_next(&line, ',', &hex));
        union {
            uint64_t bits;
            double number;
        } value = { strtoull(hex.ptr, NULL, 16) };
        struct buf out = { .arena = arena };
        json_canonical_number(&out, value.number);
        assert_string_equal(buf_str(&out).ptr, str_dup(arena, str_trim(line)));
    }
    return count;
}

TEST(members_are_sorted_and_elements_are_not)
{
    assert_canonical("{ 'b': [2, 1, {'y':true, 'x':null}], 'a': {}, 'B': [] }",
                     "{'B':[],'a':{},'b':[2,1,{'x':null,'y':true}]}");
}

TEST(strings_have_the_fewest_escapes)
{
    assert_canonical("'\\u0041\\/\\u000a\\u001F\\u0000\\'\\\\'", "'A/\\n\\u001f\\u0000\\'\\\\'");
    assert_canonical("'\\u007f\\u200b\\ud83d\\ude42'", "'\x7f\xe2\x80\x8b🙂'");
}

TEST(numbers_change_notation_where_ecmascript_does)
{
    assert_canonical("[-0, 1.0, 1E2, -1.50]", "[0,1,100,-1.5]");
    assert_canonical("[1e20, 1e21, 0.000001, 0.0000001]",
                     "[100000000000000000000,1e+21,0.000001,1e-7]");
    assert_canonical("[9007199254740993, 5e-324, 1e-999]", "[9007199254740992,5e-324,0]");
}

TEST(some_values_have_no_canonical_form)
{
    assert_canonical("1.7976931348623157e308", "1.7976931348623157e+308");
    assert_canonical("[1.8e308]", "a number is too large for a double");
    assert_canonical("'\\ud7ff'", "'\xed\x9f\xbf'");
    assert_canonical("['\\ud800']", "a string holds half a surrogate pair");
    assert_canonical("{'\\udfff':1}", "a string holds half a surrogate pair");
}

TEST(the_published_documents_match)
{
    const char *inputs = test_data("vectors/jcs/testdata/input");
    const char *outputs = test_data("vectors/jcs/testdata/output");
    struct strv names;
    assert_ok(dir_list(arena, inputs, &names, &err));
    assert_true(names.len >= 6);
    EACH(name, names) {
        struct json *value = NULL;
        assert_ok(json_read_file(arena, path_join(arena, inputs, *name), &value, &err));
        assert_str(canonical(value), contents(path_join(arena, outputs, *name)).ptr);
    }
}

TEST(the_published_numbers_match)
{
    assert_int_equal(check_numbers(test_data("vectors/jcs/es6-numbers-10k.txt")), 10000);
}

TEST(every_power_of_two_matches)
{
    assert_int_equal(check_numbers(test_data("vectors/jcs/powers-of-two.txt")), 2098);
}
