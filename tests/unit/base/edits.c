#include "unit.h"

#include "base/edits.h"

static token_list letters(const char *text)
{
    token_list tokens = { 0 };
    for (; *text; text++)
        VEC_ADD(arena, &tokens, { text, 1 });
    return tokens;
}

/* Checks that the edits spell out both texts, and returns how many letters they keep. */
static size_t kept_between(const char *before, const char *after)
{
    token_list a = letters(before);
    token_list b = letters(after);
    edit_list edits = edits_between(arena, &a, &b);
    struct buf old = { .arena = arena };
    struct buf new = { .arena = arena };
    size_t kept = 0;
    EACH(edit, edits) {
        if (edit->action != EDIT_INSERT)
            buf_add(&old, edit->token);
        if (edit->action != EDIT_DELETE)
            buf_add(&new, edit->token);
        kept += edit->action == EDIT_KEEP;
    }
    assert_string_equal(buf_str(&old).ptr, before);
    assert_string_equal(buf_str(&new).ptr, after);
    return kept;
}

#define RANDOM_MAX 24

static const char *random_text(void)
{
    struct buf text = { .arena = arena };
    for (size_t left = random_below(RANDOM_MAX + 1); left; left--)
        buf_putc(&text, "abcd"[random_below(4)]);
    return buf_str(&text).ptr;
}

/* The textbook method, which shares nothing with the one under test. */
static size_t longest_common(const char *a, const char *b)
{
    size_t best[RANDOM_MAX + 1][RANDOM_MAX + 1] = { 0 };
    for (size_t i = 0; a[i]; i++)
        for (size_t j = 0; b[j]; j++)
            best[i + 1][j + 1] =
                a[i] == b[j] ? best[i][j] + 1 : GREATER(best[i][j + 1], best[i + 1][j]);
    return best[strlen(a)][strlen(b)];
}

TEST(either_side_may_be_empty)
{
    assert_int_equal(kept_between("", ""), 0);
    assert_int_equal(kept_between("abc", ""), 0);
    assert_int_equal(kept_between("", "abc"), 0);
}

TEST(edits_are_true_and_shortest)
{
    for (int round = 0; round < 3000; round++) {
        const char *before = random_text();
        const char *after = random_text();
        assert_int_equal(kept_between(before, after), longest_common(before, after));
        arena_free(arena);
    }
}

TEST(beyond_the_bound_only_the_ends_are_kept)
{
    const char *before = str_format(arena, "<%s=%s>", repeat("a", 256), repeat("a", 256));
    const char *within = str_format(arena, "<%s=%s>", repeat("b", 256), repeat("b", 256));
    const char *beyond = str_format(arena, "<%s=%s>", repeat("b", 256), repeat("b", 257));
    assert_int_equal(kept_between(before, within), 3);
    assert_int_equal(kept_between(before, beyond), 2);
}
