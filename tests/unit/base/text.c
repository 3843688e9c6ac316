#include "unit.h"

#include "base/text.h"

static const char *escaped(const char *text)
{
    return text_escaped(arena, str_of(text));
}

static const char *character(int32_t c)
{
    struct buf out = { .arena = arena };
    utf8_add(&out, c);
    return buf_str(&out).ptr;
}

TEST(every_character_reads_back)
{
    struct buf out = { .arena = arena };
    for (int32_t c = 0; c <= 0x10ffff; c++)
        utf8_add(&out, c);
    struct str rest = buf_str(&out);
    for (int32_t c = 0; c <= 0x10ffff; c++)
        assert_int_equal(utf8_next(&rest), c);
    assert_int_equal(rest.len, 0);
}

TEST(a_malformed_sequence_costs_one_byte)
{
    const char *const *malformed =
        WORDS("\x80", "\xc0\xaf", "\xe0\x9f\xbf", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80",
              "\xf8\x90\x80\x80", "\xe2\x82", "\xc3(");
    for (; *malformed; malformed++) {
        struct str rest = str_of(*malformed);
        assert_false(utf8_valid(rest));
        for (int blanks = 0; blanks <= 33; blanks++) /* ASCII is skipped in blocks */
            assert_false(
                utf8_valid(str_of(str_format(arena, "%*s%s%20s", blanks, "", *malformed, ""))));
        assert_int_equal(utf8_next(&rest), UTF8_INVALID);
        assert_ptr_equal(rest.ptr, *malformed + 1);
    }
}

TEST(surrogates_are_not_valid_text)
{
    assert_true(utf8_valid(str_of(character(0xd7ff))) && utf8_valid(str_of(character(0xe000))));
    assert_false(utf8_valid(str_of(character(0xd800))) || utf8_valid(str_of(character(0xdfff))));
}

TEST(what_can_be_seen_is_left_alone)
{
    assert_string_equal(escaped("Größe 大小 🙂 ~"), "Größe 大小 🙂 ~");
}

TEST(controls_cannot_forge_a_line_or_move_the_cursor)
{
    assert_string_equal(escaped("a\r\n\tb\x1b[2K\x7f\xff"),
                        "a\\r\\n\\tb\\u{001b}[2K\\u{007f}\\xff");
    assert_string_equal(text_escaped(arena, STR("\0")), "\\u{0000}");
}

TEST(what_leaves_no_mark_is_spelled_out)
{
    static const int32_t hidden[] = { 0x85,   0x9b,   0xa0,   0xad,    0x34f,   0x115f,  0x200b,
                                      0x2028, 0x202e, 0x2066, 0x2800,  0x3164,  0xd800,  0xe000,
                                      0xfe0f, 0xfeff, 0xffa0, 0xe0041, 0xe0100, 0x10ffff };
    for (size_t i = 0; i < COUNT_OF(hidden); i++)
        assert_string_equal(escaped(character(hidden[i])),
                            str_format(arena, "\\u{%04x}", (unsigned)hidden[i]));
}

TEST(width_is_in_columns)
{
    assert_int_equal(text_width(STR("aé大")), 4);
    assert_int_equal(text_width(STR("e\xcc\x81")), 1);
}

static const char *disarmed(char before, const char *piece)
{
    char *text = (char *)str_dup(arena, str_of(piece));
    text_disarm(before, text, strlen(text));
    return text;
}

TEST(only_colours_reach_a_terminal_wherever_the_output_is_cut)
{
    assert_string_equal(disarmed(0, "\033[1;31m°\n\033[2J\xc2\x9bJ"), "\033[1;31m°\n?[2J\xc2?J");
    assert_string_equal(disarmed(0, "\033[31"), "?[31");
    assert_string_equal(disarmed('\xc2', "\x9bJ"), "?J");
    assert_string_equal(disarmed('\xc2', "\xb0"), "\xb0");
    assert_string_equal(disarmed('\xe5', "\x9b\xbd"), "\x9b\xbd");
}

TEST(clipping_cuts_no_character)
{
    const char *const expected[] = { "", "a", "a", "a", "a大", "a大b", "a大b" };
    for (size_t max = 0; max < COUNT_OF(expected); max++)
        assert_str(text_clip(STR("a大b"), max), expected[max]);
}

TEST(a_word_is_quoted_only_if_a_shell_would_take_it_apart)
{
    struct buf out = { .arena = arena };
    for (const char *const *word = WORDS("--a=b/c", "", "a b", "$x", "it's"); *word; word++) {
        text_shell_quote(&out, *word);
        buf_putc(&out, ' ');
    }
    assert_str(buf_str(&out), "--a=b/c '' 'a b' '$x' 'it'\\''s' ");
}
