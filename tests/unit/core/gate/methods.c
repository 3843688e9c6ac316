#include "samples.h"

#include "core/gate/methods.h"

static const struct grants none;

static enum treatment request(const struct grants *grants, enum sender sender, const char *method)
{
    return method_rule(grants, sender, true, str_of(method)).treatment;
}

static enum treatment notice(const struct grants *grants, enum sender sender, const char *method)
{
    return method_rule(grants, sender, false, str_of(method)).treatment;
}

TEST(whatever_shows_or_uses_a_definition_is_pinned)
{
    static const struct {
        const char *method;
        struct method_rule rule;
    } pinned[] = {
        { "tools/call", { TREAT_CALL, ITEM_TOOL } },
        { "prompts/get", { TREAT_CALL, ITEM_PROMPT } },
        { "tools/list", { TREAT_LIST, ITEM_TOOL } },
        { "prompts/list", { TREAT_LIST, ITEM_PROMPT } },
        { "resources/templates/list", { TREAT_LIST, ITEM_TEMPLATE } },
        { "initialize", { .treatment = TREAT_OPEN } },
        { "server/discover", { .treatment = TREAT_OPEN } },
    };
    struct grants grants = { 0 };
    for (size_t i = 0; i < COUNT_OF(pinned); i++) {
        grant(&grants, GRANT_METHOD, pinned[i].method);
        struct method_rule rule = method_rule(&grants, FROM_CLIENT, true, str_of(pinned[i].method));
        assert_int_equal(rule.treatment, pinned[i].rule.treatment);
        assert_int_equal(rule.kind, pinned[i].rule.kind);
        assert_int_equal(notice(&grants, FROM_CLIENT, pinned[i].method), TREAT_DENY);
    }
}

TEST(a_row_holds_in_one_direction_and_one_form)
{
    assert_int_equal(request(&none, FROM_SERVER, "roots/list"), TREAT_ROOTS);
    assert_int_equal(request(&none, FROM_CLIENT, "roots/list"), TREAT_DENY);
    assert_int_equal(request(&none, FROM_CLIENT, "resources/read"), TREAT_PASS);
    assert_int_equal(request(&none, FROM_SERVER, "resources/read"), TREAT_DENY);
    assert_int_equal(notice(&none, FROM_SERVER, "notifications/tools/list_changed"), TREAT_HINT);
    assert_int_equal(notice(&none, FROM_CLIENT, "notifications/cancelled"), TREAT_CANCEL);
    assert_int_equal(request(&none, FROM_CLIENT, "notifications/cancelled"), TREAT_DENY);
}

TEST(a_method_with_no_row_needs_a_grant_of_its_exact_name)
{
    struct grants grants = { 0 };
    grant(&grants, GRANT_METHOD, "vendor/status");
    assert_int_equal(request(&none, FROM_CLIENT, "vendor/status"), TREAT_DENY);
    assert_int_equal(request(&grants, FROM_CLIENT, "vendor/status"), TREAT_PASS);
    assert_int_equal(request(&grants, FROM_CLIENT, "vendor/Status"), TREAT_DENY);
    assert_int_equal(request(&grants, FROM_CLIENT, ""), TREAT_DENY);
}

TEST(sampling_needs_its_own_grant)
{
    struct grants grants = { 0 };
    grant(&grants, GRANT_METHOD, "sampling/createMessage");
    assert_int_equal(request(&grants, FROM_SERVER, "sampling/createMessage"), TREAT_DENY);
    grant(&grants, GRANT_SAMPLING, "");
    assert_int_equal(request(&grants, FROM_SERVER, "sampling/createMessage"), TREAT_PASS);
}

TEST(no_grant_lets_a_look_alike_round_a_row)
{
    struct grants grants = { 0 };
    grant(&grants, GRANT_METHOD, "Tools/Call");
    assert_int_equal(request(&grants, FROM_CLIENT, "Tools/Call"), TREAT_DENY);
    assert_int_equal(method_rule(&grants, FROM_CLIENT, true, STR("ping\0x")).treatment, TREAT_DENY);
}

TEST(look_alikes_are_those_that_some_parser_folds)
{
    assert_true(could_be_read_as(STR("PARAMS"), "params"));
    assert_true(could_be_read_as(STR("paramſ"), "params"));
    assert_true(could_be_read_as(STR("ıd"), "id"));
    assert_true(could_be_read_as(STR("İd"), "id"));
    assert_true(could_be_read_as(STR("tas\u212a"), "task"));
    assert_true(could_be_read_as(STR("id\0x"), "id"));
    assert_false(could_be_read_as(STR("ids"), "id"));
    assert_false(could_be_read_as(STR("i"), "id"));
    assert_false(could_be_read_as(STR("íd"), "id"));
}
