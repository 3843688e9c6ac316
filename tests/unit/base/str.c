#include "unit.h"

TEST(slices_clamp)
{
    assert_str(str_head(STR("abc"), 2), "ab");
    assert_str(str_head(STR("abc"), 4), "abc");
    assert_str(str_from(STR("abc"), 2), "c");
    assert_str(str_from(STR("abc"), 4), "");
}

TEST(a_nul_is_a_byte_like_any_other)
{
    assert_false(str_is(STR("a\0b"), "a"));
    assert_false(str_among(STR("a\0"), WORDS("a")));
    assert_false(str_only(STR("a\0"), "a"));
    assert_true(str_compare(STR("a\0b"), STR("a\0c")) < 0);
    assert_non_null(str_find(STR("a\0b"), STR("b")));
    assert_memory_equal(str_copy(arena, STR("a\0b")).ptr, "a\0b", 4);
}

TEST(a_slice_with_no_pointer_is_empty)
{
    struct str none = { 0 };
    assert_true(str_equal(none, STR("")));
    assert_int_equal(str_compare(none, none), 0);
    assert_null(str_find(none, STR("a")));
    assert_string_equal(str_dup(arena, str_trim(str_from(none, 1))), "");
}

TEST(order_is_by_unsigned_bytes_and_then_length)
{
    assert_true(str_compare(STR("z"), STR("\xc3")) < 0);
    assert_true(str_compare(STR("ab"), STR("a")) > 0);
}

TEST(an_affix_may_be_the_whole_but_no_more)
{
    assert_true(str_starts(STR("ab"), "ab") && str_ends(STR("ab"), "ab"));
    assert_false(str_starts(STR("ab"), "abc") || str_ends(STR("bc"), "abc"));
    assert_str(str_trim(STR(" \t a b\r\n")), "a b");
}

TEST(splitting_keeps_empty_pieces_but_for_the_last)
{
    struct strv pieces = { 0 };
    for (struct str rest = STR(",a,,b,"), piece; str_next(&rest, ',', &piece);)
        strv_add(arena, &pieces, str_dup(arena, piece));
    assert_list(&pieces, "; a; ; b");
}

TEST(only_hexadecimal_digits_have_a_value)
{
    for (int c = 1; c < 256; c++) {
        const char *lower = strchr("0123456789abcdef", c);
        const char *upper = strchr("0123456789ABCDEF", c);
        const char *digit = lower ? lower : upper;
        assert_int_equal(hex_value((char)c), digit ? 16 - (int)strlen(digit) : -1);
    }
}

TEST(a_buffer_is_terminated_at_every_length)
{
    struct buf buf = { .arena = arena };
    for (size_t len = 0; len < 5000; len++) {
        assert_int_equal(strlen(buf_str(&buf).ptr), len);
        buf_printf(&buf, "%zu", len % 10);
    }
}

TEST(a_list_always_ends_with_null)
{
    struct strv list = { 0 };
    assert_false(strv_has(&list, "a") || strv_remove(&list, "a"));
    strv_add_all(arena, &list, WORDS("c", "a", "b"));
    strv_add_once(arena, &list, "a");
    struct strv copy = strv_copy(arena, &list);
    strv_sort(&list);
    assert_true(strv_remove(&list, "b"));
    assert_list(&list, "a; c");
    assert_null(list.at[list.len]);
    assert_list(&copy, "c; a; b");
}

TEST(lists_are_equal_only_word_for_word)
{
    struct strv two = { 0 };
    struct strv one = { 0 };
    struct strv blank = { 0 };
    strv_add_all(arena, &two, WORDS("a", "b"));
    strv_add(arena, &one, "a\nb");
    strv_add(arena, &blank, "");
    struct strv copy = strv_copy(arena, &two);
    assert_true(strv_equal(&two, &copy));
    assert_false(strv_equal(&two, &one));
    assert_false(strv_equal(&one, &blank));
    assert_false(strv_equal(&blank, &(struct strv){ 0 }));
}
