#include "samples.h"

static enum item_status status(const struct pin *pin, const char *tool)
{
    return item_status(pin, sample_item(ITEM_TOOL, tool));
}

/* Each change as "ACTION KIND NAME [WIDENINGS]". */
static const char *changes(const struct pin *old, const struct pin *new)
{
    change_list list = { 0 };
    struct strv lines = { 0 };
    launch_changes(arena, old, new, &list);
    words_changes(arena, old, new, &list);
    EACH(it, list)
        strv_add(arena, &lines,
                 str_format(arena, "%s %s %.*s [%s]", change_action_name(it->action),
                            change_kind_name(it), STR_ARG(it->name),
                            strv_join(arena, &it->widens, ", ")));
    return strv_join(arena, &lines, "; ");
}

TEST(only_a_pinned_form_is_approved)
{
    struct pin *pin = PIN(READ_TOOL);
    assert_int_equal(status(pin, READ_TOOL), ITEM_IS_APPROVED);
    assert_int_equal(status(pin, READ_TOOL_CHANGED), ITEM_IS_CHANGED);
    assert_int_equal(status(pin, LIST_TOOL), ITEM_IS_NEW);
    assert_int_equal(status(pin, "{'name':'read','x':1e999}"), ITEM_IS_NO_DIGEST);
    assert_int_equal(item_status(pin, LISTING(READ_TOOL, READ_TOOL)->at), ITEM_IS_DOUBLED);
    strv_add(arena, &pin->settings.withheld, "tool:read");
    assert_int_equal(status(pin, READ_TOOL), ITEM_IS_WITHHELD);
}

TEST(every_member_counts_but_their_order_does_not)
{
    const struct pin *pin = PIN("{'name':'a','_meta':{'x':1,'y':2}}");
    assert_int_equal(status(pin, "{'_meta':{'y':2,'x':1},'name':'a'}"), ITEM_IS_APPROVED);
    assert_int_equal(status(pin, "{'name':'a','_meta':{'x':1,'y':3}}"), ITEM_IS_CHANGED);
    assert_int_equal(status(pin, "{'name':'a','_meta':{'x':1,'y':2},'z':null}"), ITEM_IS_CHANGED);
}

TEST(absence_is_a_difference_only_for_what_is_always_offered_and_was_listed)
{
    struct pin *pin = PIN(LIST_TOOL, READ_TOOL);
    assert_false(catalog_differs(pin, LISTING(READ_TOOL, LIST_TOOL), ALL_KINDS));
    assert_true(catalog_differs(pin, LISTING(READ_TOOL), ALL_KINDS));
    assert_false(catalog_differs(pin, &(struct catalog){ 0 }, KIND_BIT(ITEM_PROMPT)));
    pin->words.catalog.at[0].offer = OFFER_SOMETIMES;
    assert_false(catalog_differs(pin, LISTING(READ_TOOL), ALL_KINDS));
}

TEST(items_are_added_changed_and_removed)
{
    assert_string_equal(changes(PIN(READ_TOOL), PIN(READ_TOOL)), "");
    assert_string_equal(changes(PIN(READ_TOOL), PIN(READ_TOOL_CHANGED)), "changed tool read []");
    assert_string_equal(changes(PIN(READ_TOOL, READ_TOOL_CHANGED), PIN(LIST_TOOL)),
                        "added tool list [new tool]; removed tool read []");
    assert_string_equal(changes(NULL, PIN(LIST_TOOL)),
                        "added command  []; added tool list [new tool]");
}

TEST(a_change_is_shown_against_the_nearest_form)
{
    const struct pin *pin = PIN("{'name':'a','x':1,'y':1}", "{'name':'a','x':2,'y':2}");
    const struct item *near_first = sample_item(ITEM_TOOL, "{'name':'a','x':1,'y':3}");
    const struct item *near_second = sample_item(ITEM_TOOL, "{'name':'a','x':2,'y':3}");
    assert_json(item_change(arena, pin, near_first).before, "{'name':'a','x':1,'y':1}");
    assert_json(item_change(arena, pin, near_second).before, "{'name':'a','x':2,'y':2}");
}

TEST(a_command_that_is_split_differently_has_changed)
{
    struct pin *joined = PIN(READ_TOOL);
    joined->source.command = (struct strv){ 0 };
    strv_add(arena, &joined->source.command, "node server.js");
    assert_string_equal(changes(PIN(READ_TOOL), joined), "changed command  []");
}

TEST(a_grant_widens_unless_an_old_one_covers_it)
{
    struct pin *wide = PIN(READ_TOOL);
    struct pin *narrow = PIN(READ_TOOL);
    grant(&wide->grants, GRANT_WRITE, "~/notes");
    grant(&narrow->grants, GRANT_READ, "~/notes/a");
    assert_string_equal(changes(wide, narrow),
                        "added grant read:~/notes/a []; removed grant write:~/notes []");
    assert_string_equal(changes(narrow, wide),
                        "added grant write:~/notes [new grant]; removed grant read:~/notes/a []");
}

TEST(a_setting_widens_in_one_direction)
{
    struct pin *strict = PIN(READ_TOOL);
    struct pin *loose = PIN(READ_TOOL);
    strict->settings.stop_on_any_change = true;
    loose->settings = (struct settings){ .no_sandbox = true, .recheck = 1 };
    assert_string_equal(changes(loose, strict), "changed setting sandbox []; "
                                                "changed setting on_change []; "
                                                "changed setting recheck []");
    assert_contains(changes(strict, loose), "sandbox [no sandbox");
    assert_contains(changes(strict, loose), "on_change [a change now stops only");
    assert_contains(changes(strict, loose), "recheck [definitions are checked less often]");
}
