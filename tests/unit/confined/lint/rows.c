/* Each row of rules/rows.txt, against the hit and the near miss that stand beside it. */
#include "confined/lint/support.h"
#include "confined/lint/weigh.h"

static const struct {
    const char *why, *hit, *miss;
} tests[] = {
#define ROW(id, class, server, skill, pattern, why, hit, miss) { why, hit, miss },
#include "confined/lint/rules.inc"
};

TEST(each_row_matches_its_hit_and_not_its_near_miss)
{
    struct strv faults = { 0 };
    for (size_t row = 0; row < COUNT_OF(tests); row++) {
        const char *id = grammar_rows[row].id;
        lint_wording(tests[row].hit);
        if (!linter_has_matched(last_linter, row))
            strv_add(arena, &faults, str_format(arena, "%s passes over its hit", id));
        if (*rules_at(LINT_QUARANTINE, lint_wording(tests[row].miss)))
            strv_add(arena, &faults, str_format(arena, "the near miss of %s is held", id));
        if (linter_has_matched(last_linter, row))
            strv_add(arena, &faults, str_format(arena, "%s matches its near miss", id));
    }
    assert_string_equal(strv_join(arena, &faults, "\n"), "");
}

TEST(the_rows_are_few_and_each_has_a_reason_and_an_id_of_its_own)
{
    struct strv ids = { 0 };
    assert_in_range(COUNT_OF(tests), 1, 249);
    for (size_t row = 0; row < COUNT_OF(tests); row++) {
        const char *id = grammar_rows[row].id;
        if (!*tests[row].why || !*tests[row].miss || strv_has(&ids, id) ||
            !str_only(str_of(id), LOWER_CASE "-"))
            fail_msg("the row %s", id);
        strv_add(arena, &ids, id);
    }
}

TEST(no_row_but_a_shape_weighs_enough_to_hold_alone)
{
    for (const struct grammar_row *row = grammar_rows; row->id; row++)
        for (enum text_kind kind = 0; kind < TEXT_KINDS; kind++)
            if (row->weights[kind] >= HOLD_FROM && row->weights[kind] != LINT_SCORE_MAX)
                fail_msg("the row %s", row->id);
}
