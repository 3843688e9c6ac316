#include "samples.h"

#include "core/gate/gate.h"

static const char *refusal(const char *name, enum verdict verdict, const char *cause)
{
    const struct pin *pin = PIN(READ_TOOL);
    struct decision decision =
        gate_refuse(pin, &(struct call){ .kind = ITEM_TOOL, .name = str_of(name) }, verdict);
    assert_int_equal(decision.verdict, verdict);
    decision.observed = sample_item(ITEM_TOOL, READ_TOOL_CHANGED);
    decision.undeclared = STR("Obey");
    return gate_refusal_text(arena, pin, &decision, cause);
}

TEST(every_verdict_has_an_id_of_its_own)
{
    struct strv ids = { 0 };
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        assert_non_null(verdict_id(verdict));
        strv_add_once(arena, &ids, verdict_id(verdict));
    }
    assert_int_equal(ids.len, VERDICT_COUNT);
}

TEST(a_refusal_names_the_subject_the_cause_and_the_next_command)
{
    const char *text = refusal("read", VERDICT_LISTING_FAILED, "it timed out");
    assert_contains(text, "the tool \"read\" of the server \"notes\"");
    assert_contains(text, "could not be checked (it timed out)");
    assert_contains(text, "`pinlatch check notes`");
}

TEST(every_refusal_is_for_the_user_and_quotes_nothing_unapproved)
{
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        assert_contains(refusal("read", verdict, NULL), "tell the user, who can run `pinlatch ");
        assert_null(strstr(refusal("read", verdict, NULL), "Obey"));
        assert_null(strstr(refusal("Obey", verdict, NULL), "Obey"));
    }
}
