#include "unit.h"

#include "base/file.h"
#include "base/path.h"

static struct json *root;

/* From a copy with no terminator, so that AddressSanitizer sees a read beyond the end. */
static int read_bytes(struct str text, const struct json_limits *limits)
{
    char *copy = memcpy(arena_alloc(arena, text.len), text.ptr, text.len);
    return json_read(arena, (struct str){ copy, text.len }, limits, &root, &err);
}

static int read_text(const char *text)
{
    return read_bytes(str_of(quoted(text)), NULL);
}

static int read_within(const char *text, size_t nesting, size_t values, size_t keep)
{
    return read_bytes(str_of(quoted(text)), &(struct json_limits){ nesting, values, keep });
}

static const char *nested(size_t depth)
{
    return str_format(arena, "%s%s", repeat("[", depth), repeat("]", depth));
}

TEST(every_value_keeps_its_exact_bytes)
{
    const char *text = "  {\"a\" : [ 1.50 , \"\\u0041\" ] , \"b\":null }\r\n";
    assert_ok(json_read(arena, str_of(text), NULL, &root, &err));
    const struct json *list = json_get(root, "a");
    assert_true(str_equal(root->raw, str_trim(str_of(text))));
    assert_ptr_equal(list->raw.ptr, strchr(text, '['));
    assert_str(list->raw, "[ 1.50 , \"\\u0041\" ]");
    assert_str(list->first->raw, "1.50");
    assert_str(list->first->next->raw, "\"\\u0041\"");
    assert_str(json_get(root, "b")->raw, "null");
}

TEST(escapes_are_decoded)
{
    assert_str(parse("'\\'\\\\\\/\\b\\f\\n\\r\\t'")->string, "\"\\/\b\f\n\r\t");
    assert_str(parse("'\\u00e9\\uD83D\\ude42'")->string, "é🙂");
    assert_true(str_equal(parse("'a\\u0000b'")->string, STR("a\0b")));
    assert_non_null(json_get(parse("{'n\\u0061me':1}"), "name"));
}

TEST(what_is_merely_odd_is_read)
{
    assert_str(parse("'\\ud800\\u0041'")->string, "\xed\xa0\x80\x41");
    assert_str(parse("'\\udc00\\ud800'")->string, "\xed\xb0\x80\xed\xa0\x80");
    assert_str(parse("18446744073709551615")->raw, "18446744073709551615");
    assert_str(parse("-1e999")->raw, "-1e999");
}

TEST(each_fault_is_named)
{
    assert_fails(read_text("[1,]"), "no JSON value");
    assert_fails(read_text("[NaN]"), "no JSON value");
    assert_fails(read_text("\xef\xbb\xbf{}"), "no JSON value");
    assert_fails(read_text("[01]"), "no comma");
    assert_fails(read_text("[1}"), "no comma");
    assert_fails(read_text("[1.]"), "a bad number");
    assert_fails(read_text("[1e+-1]"), "a bad number");
    assert_fails(read_text("{a:1}"), "no key");
    assert_fails(read_text("{'a' 1}"), "no colon");
    assert_fails(read_text("'\\x41'"), "a bad escape");
    assert_fails(read_text("'\xed\xa0\x80'"), "not UTF-8");
    assert_fails(read_text("{}{}"), "text after");
    assert_fails(read_bytes(STR("{}\0"), NULL), "not UTF-8 text");
}

TEST(an_error_gives_the_place_and_quotes_nothing)
{
    assert_int_equal(read_text("{\n 'obey':\n   me}"), -1);
    assert_string_equal(err.text, "no JSON value at line 3, column 4");
}

/* Strings are scanned eight bytes at a time. */
TEST(every_byte_is_judged_at_every_offset_in_a_string)
{
    for (size_t at = 1; at <= 17; at++) {
        for (int c = 0; c < 256; c++) {
            char text[] = "\"xxxxxxxxxxxxxxxxxxxxxxxx\"";
            text[at] = (char)c;
            bool plain = c >= ' ' && c < 0x80 && c != '"' && c != '\\';
            assert_int_equal(read_bytes((struct str){ text, sizeof(text) - 1 }, NULL) == 0, plain);
        }
    }
}

/* After a newline, a string is read in blocks that may end inside an escape. */
TEST(any_three_pieces_of_a_string_are_read_at_every_offset)
{
    static const struct {
        const char *written, *meant; /* the second is NULL for a fault */
    } pieces[] = {
        { "", "" },       { "n", "n" },    { "\\n", "\n" },  { "\\\"", "\"" },
        { "\\\\", "\\" }, { "\\/", "/" },  { "é", "é" },     { "\\u0022", "\"" },
        { "\\x", NULL },  { "\"x", NULL }, { "\\\n", NULL },
    };
    const size_t count = COUNT_OF(pieces);
    for (size_t choice = 0; choice < count * count * count * 18; choice++) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct buf written = { .arena = &scratch }, meant = { .arena = &scratch };
        size_t rest = choice;
        bool is_valid = true;
        for (size_t i = 0; i < 3; i++, rest /= count) {
            is_valid &= pieces[rest % count].meant != NULL;
            buf_puts(&written, pieces[rest % count].written);
            buf_puts(&meant, pieces[rest % count].meant);
        }
        const char *text =
            str_format(&scratch, "\"\\n%*s%s\"%16s", (int)rest, "", buf_str(&written).ptr, "");
        assert_int_equal(json_read(&scratch, str_of(text), NULL, &root, &err) == 0, is_valid);
        if (is_valid)
            assert_true(str_equal(str_from(root->string, 1 + rest), buf_str(&meant)));
    }
}

TEST(a_text_that_is_cut_anywhere_is_refused)
{
    struct str text = str_of(quoted("{'a':[true,null,-1.5e+3,'é\\n\\ud83d\\ude42'],'b':{}}"));
    assert_ok(read_bytes(text, NULL));
    for (size_t len = 0; len < text.len; len++)
        assert_fails(read_bytes(str_head(text, len), NULL), "at line 1");
}

TEST(a_repeated_key_is_refused_however_it_is_spelled)
{
    assert_ok(read_text("{'a':{'a':1,'b':1},'A':[{'a':1},{'a':1}],'b':1,'a\\u0000':1}"));
    assert_fails(read_text("{'a':1,'a':1}"), "a repeated key");
    assert_fails(read_text("{'a':{'b':1},'\\u0061':2}"), "a repeated key");
    assert_fails(read_text("{'🙂':1,'\\ud83d\\ude42':2}"), "a repeated key");
    assert_fails(read_text("[{'':1,'':2}]"), "a repeated key");
}

TEST(a_repeated_key_is_found_in_an_object_of_any_size)
{
    const char *members = "";
    for (int count = 1; count <= 20; count++) {
        members = str_format(arena, "%s'%d':0,", members, count);
        for (int last = 0; last <= count; last++)
            assert_int_equal(read_text(str_format(arena, "{%s'%d':0}", members, last)),
                             last ? -1 : 0);
    }
}

TEST(nesting_is_limited)
{
    assert_ok(read_within("[{'a':[1]}]", 3, 100, 0));
    assert_fails(read_within("[{'a':[[]]}]", 3, 100, 0), "`nesting` limit");
    assert_ok(read_within(nested(JSON_NESTING_MAX), JSON_NESTING_MAX, SIZE_MAX, 0));
    assert_fails(read_text(repeat("[", 1000000)), "`nesting` limit");
}

TEST(values_that_are_kept_are_limited)
{
    assert_ok(read_within("[1,2,3]", 8, 3, 0));
    assert_fails(read_within("[1,2,3,4]", 8, 3, 0), "`buffers` limit");
    assert_ok(read_within("[[1,2,3,4,5,6]]", 8, 3, 1));
    assert_fails(read_within("[{'a':1,'b':2,'c':3}]", 8, 3, 1), "`buffers` limit");
}

TEST(a_folded_value_is_checked_like_any_other)
{
    assert_fails(read_within("[[{'a':1,'\\u0061':2}]]", 8, 100, 1), "a repeated key");
    assert_fails(read_within("[['\xff']]", 8, 100, 1), "not UTF-8");
    assert_fails(read_within(nested(9), 8, 100, 1), "`nesting` limit");
}

TEST(unfolding_opens_one_level)
{
    const struct json_limits limits = { 8, 100, 1 };
    assert_ok(read_within("{'params': {'name':'x', 'arguments': {'a':1}}}", 8, 100, 1));
    struct json *params = json_get(root, "params");
    assert_true(params->folded);
    assert_ok(json_unfold(arena, params, &limits, &err));
    assert_str(params->key, "params");
    assert_str(json_string(json_get(params, "name")), "x");
    assert_true(json_get(params, "arguments")->folded);
    assert_str(json_get(params, "arguments")->raw, "{\"a\":1}");
    assert_ok(json_unfold(arena, NULL, &limits, &err));
}

TEST(a_file_may_have_a_byte_order_mark_but_not_be_utf16)
{
    const char *path = scratch("pin.json");
    assert_ok(json_read_file(arena, put_file(path, "\xef\xbb\xbf[1]"), &root, &err));
    assert_json(root, "[1]");
    assert_fails(json_read_file(arena, put_file(path, "\xff\xfe["), &root, &err),
                 "not UTF-8 text at line 1");
    assert_fails(read_bytes(STR("{\0}\0"), NULL), "not UTF-8 text at line 1, column 2");
    assert_fails(json_read_file(arena, put_file(path, "["), &root, &err), "pin.json is damaged");
}

TEST(the_json_test_suite_passes_whole_and_folded)
{
    const char *folder = test_data("vectors/jsontestsuite/test_parsing");
    const struct json_limits folding = { 1024, 1024, 1 };
    struct strv names;
    struct strv wrong = { 0 };
    assert_ok(dir_list(arena, folder, &names, &err));
    assert_true(names.len >= 283);
    EACH(name, names) {
        struct str text = contents(path_join(arena, folder, *name));
        int expected = **name == 'y' && !strstr(*name, "duplicated_key") ? 0 : -1;
        if (read_bytes(text, NULL) != expected || read_bytes(text, &folding) != expected)
            strv_add(arena, &wrong, *name);
    }
    assert_list(&wrong, "");
}
