#include "core/message/suggestion.h"

#include "unit.h"

TEST(a_command_gets_the_flags_once_and_never_inside_a_word)
{
    static const char *const rows[][2] = {
        { "run `pinlatch diff a` now", "run `pinlatch diff a --pins '/p q' --state /s` now" },
        { "Next: pinlatch list\n", "Next: pinlatch list --pins '/p q' --state /s\n" },
        { "`pinlatch add a -- b`", "`pinlatch add a --pins '/p q' --state /s -- b`" },
        { "`pinlatch init --local`", "`pinlatch init --local --state /s`" },
        { "`pinlatch login a --pins /x`", "`pinlatch login a --pins /x --state /s`" },
        { "pinlatch approve a --read '/`;'\\'' -- '",
          "pinlatch approve a --read '/`;'\\'' -- ' --pins '/p q' --state /s" },
        { "`pinlatch approve a --read '/cut", NULL },
        { "where pinlatch allows it, `pinlatch lint` and /bin/pinlatch serve", NULL },
    };
    struct strv flags = { 0 };
    strv_add_all(arena, &flags, WORDS("--pins '/p q'", "--state /s"));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        suggestions_carry(flags);
        const char *once = suggestions_completed(arena, rows[i][0]);
        const char *twice = suggestions_completed(arena, once);
        suggestions_carry((struct strv){ 0 });
        assert_string_equal(once, rows[i][1] ? rows[i][1] : rows[i][0]);
        assert_string_equal(twice, once);
        assert_string_equal(suggestions_completed(arena, rows[i][0]), rows[i][0]);
    }
}
