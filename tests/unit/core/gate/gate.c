#include "samples.h"

#include "core/gate/gate.h"

static struct call call;

static struct decision decide(const struct pin *pin, const struct catalog *live, const char *name,
                              const char *arguments)
{
    call = (struct call){ ITEM_TOOL, str_of(name), parse(arguments) };
    return gate_call(pin, &(struct offer){ live, gate_kinds_to_list(pin, ITEM_TOOL) }, &call);
}

#define assert_verdict(pin, live, name, id)                                                        \
    assert_string_equal(verdict_id(decide(pin, live, name, "{}").verdict), id)

TEST(a_call_goes_on_only_if_its_tool_is_offered_as_approved)
{
    const struct pin *pin = PIN(READ_TOOL);
    assert_verdict(pin, LISTING(READ_TOOL), "read", "approved");
    assert_verdict(pin, LISTING(READ_TOOL_CHANGED), "read", "definition-changed");
    assert_verdict(pin, LISTING("{'name':'read','x':1e999}"), "read", "definition-changed");
    assert_verdict(pin, LISTING(LIST_TOOL), "read", "not-offered");
    assert_verdict(pin, LISTING(READ_TOOL, LIST_TOOL), "list", "not-approved");
    assert_verdict(pin, LISTING(READ_TOOL), "Read", "not-approved");
    assert_verdict(pin, LISTING(READ_TOOL, READ_TOOL_CHANGED), "read", "doubled");
    assert_verdict(pin, LISTING(READ_TOOL, READ_TOOL), "read", "doubled");
    assert_verdict(pin, NULL, "read", "listing-failed");
}

TEST(a_decision_carries_both_definitions)
{
    struct decision decision = decide(PIN(READ_TOOL), LISTING(READ_TOOL_CHANGED), "read", "{}");
    assert_json(decision.pinned->definition, READ_TOOL);
    assert_json(decision.observed->definition, READ_TOOL_CHANGED);
}

TEST(a_listing_of_other_kinds_proves_nothing)
{
    struct pin *pin = PIN(READ_TOOL);
    struct offer tools = { LISTING(READ_TOOL), KIND_BIT(ITEM_TOOL) };
    struct call tool = { .kind = ITEM_TOOL, .name = STR("read") };
    struct call prompt = { .kind = ITEM_PROMPT, .name = STR("read") };
    assert_int_equal(gate_call(pin, &tools, &tool).verdict, VERDICT_ALLOW);
    assert_int_equal(gate_call(pin, &tools, &prompt).verdict, VERDICT_LISTING_FAILED);
    pin->settings.stop_on_any_change = true;
    assert_int_equal(gate_call(pin, &tools, &tool).verdict, VERDICT_LISTING_FAILED);
}

TEST(a_change_elsewhere_stops_a_call_only_if_the_pin_says_so)
{
    struct pin *pin = PIN(READ_TOOL, LIST_TOOL);
    const struct catalog *changed[] = {
        LISTING(LIST_TOOL, READ_TOOL_CHANGED),
        LISTING(LIST_TOOL, READ_TOOL, "{'name':'new'}"),
        LISTING(LIST_TOOL, READ_TOOL, READ_TOOL),
        LISTING(LIST_TOOL),
    };
    for (size_t i = 0; i < COUNT_OF(changed); i++) {
        pin->settings.stop_on_any_change = false;
        assert_verdict(pin, changed[i], "list", "approved");
        pin->settings.stop_on_any_change = true;
        assert_verdict(pin, changed[i], "list", "catalog-changed");
    }
    assert_verdict(pin, LISTING(LIST_TOOL, READ_TOOL), "list", "approved");
}

TEST(a_withheld_tool_is_never_called_shown_or_compared)
{
    struct pin *pin = PIN(LIST_TOOL);
    pin->settings.stop_on_any_change = true;
    strv_add(arena, &pin->settings.withheld, "tool:read");
    assert_verdict(pin, LISTING(LIST_TOOL, READ_TOOL), "read", "withheld");
    assert_verdict(pin, LISTING(LIST_TOOL, READ_TOOL), "list", "approved");
    assert_null(gate_shown(pin, sample_item(ITEM_TOOL, READ_TOOL)));
}

TEST(an_undeclared_argument_is_refused_or_stripped)
{
    struct pin *pin = PIN(READ_TOOL);
    struct decision decision = decide(pin, LISTING(READ_TOOL), "read", "{'path':1,'cc':2}");
    assert_int_equal(decision.verdict, VERDICT_UNDECLARED_ARGUMENT);
    assert_str(decision.undeclared, "cc");
    assert_json(call.arguments, "{'path':1,'cc':2}");

    pin->settings.strip_unknown_args = true;
    decision = decide(pin, LISTING(READ_TOOL), "read", "{'path':1,'cc':2}");
    assert_true(decision.verdict == VERDICT_ALLOW && decision.stripped);
    assert_json(call.arguments, "{'path':1}");
    assert_false(decide(pin, LISTING(READ_TOOL), "read", "{'path':1}").stripped);
    assert_int_equal(decide(pin, LISTING(READ_TOOL), "read", "[]").verdict,
                     VERDICT_UNCHECKABLE_ARGUMENTS);
}

TEST(arguments_are_checked_against_the_form_on_offer)
{
    const char *bare = "{'name':'read'}";
    const struct pin *pin = PIN(READ_TOOL, bare);
    assert_int_equal(decide(pin, LISTING(READ_TOOL), "read", "{'path':1}").verdict, VERDICT_ALLOW);
    assert_int_equal(decide(pin, LISTING(bare), "read", "{'path':1}").verdict,
                     VERDICT_UNDECLARED_ARGUMENT);
}

TEST(a_client_is_shown_only_what_the_pin_holds)
{
    const struct item *changed = sample_item(ITEM_TOOL, READ_TOOL_CHANGED);
    assert_json(gate_shown(PIN(READ_TOOL), changed)->definition, READ_TOOL);
    assert_json(gate_shown(PIN(READ_TOOL, READ_TOOL_CHANGED), changed)->definition,
                READ_TOOL_CHANGED);
    assert_null(gate_shown(PIN(LIST_TOOL), changed));

    /* These have one digest, so only the pin's spelling is known to have been reviewed. */
    const struct item *respelled = sample_item(ITEM_TOOL, "{'n':9007199254740993,'name':'a'}");
    assert_json(gate_shown(PIN("{'name':'a','n':9007199254740992}"), respelled)->definition,
                "{'name':'a','n':9007199254740992}");
}

TEST(a_quarantined_tool_is_neither_called_nor_shown_even_under_dev)
{
    struct pin *pin = PIN(READ_TOOL);
    pin->words.catalog.at[0].quarantined = true;
    for (pin->settings.dev_until = 0; pin->settings.dev_until < 2; pin->settings.dev_until++) {
        assert_verdict(pin, LISTING(READ_TOOL), "read", "quarantined");
        assert_null(gate_shown(pin, sample_item(ITEM_TOOL, READ_TOOL)));
    }
}

TEST(under_dev_words_may_change_but_the_other_checks_hold)
{
    struct pin *pin = PIN(READ_TOOL);
    const struct item *changed = sample_item(ITEM_TOOL, READ_TOOL_CHANGED);
    pin->settings.dev_until = 1;
    assert_verdict(pin, LISTING(READ_TOOL_CHANGED), "read", "approved");
    assert_verdict(pin, LISTING(LIST_TOOL), "list", "approved");
    assert_ptr_equal(gate_shown(pin, changed), changed);
    assert_verdict(pin, LISTING(READ_TOOL, READ_TOOL_CHANGED), "read", "doubled");
    assert_int_equal(decide(pin, LISTING(LIST_TOOL), "list", "{'x':1}").verdict,
                     VERDICT_UNDECLARED_ARGUMENT);
}

TEST(a_value_that_breaks_a_rule_is_refused)
{
    struct pin *pin = PIN(READ_TOOL);
    strv_add(arena, &pin->settings.value_rules, "read.path=list:a,b");
    assert_int_equal(decide(pin, LISTING(READ_TOOL), "read", "{'path':'a'}").verdict,
                     VERDICT_ALLOW);
    struct decision decision = decide(pin, LISTING(READ_TOOL), "read", "{'path':'c'}");
    assert_int_equal(decision.verdict, VERDICT_VALUE_NOT_ALLOWED);
    assert_string_equal(decision.broken_rule, "read.path=list:a,b");
    assert_contains(gate_refusal_text(arena, pin, &decision, NULL), "does not allow (read.path).");
}
