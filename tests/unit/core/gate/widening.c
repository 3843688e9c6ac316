#include "samples.h"

static const char *widenings(enum item_kind kind, const char *before, const char *after)
{
    struct strv found = { 0 };
    definition_widenings(arena, kind, parse(before), parse(after), &found);
    return strv_join(arena, &found, "; ");
}

#define assert_widens(before, after, ways)                                                         \
    assert_string_equal(widenings(ITEM_TOOL, before, after), ways)
#define TAKING(properties) "{'inputSchema':{'properties':{" properties "}}}"

TEST(a_new_argument_widens_and_a_lost_or_reworded_one_does_not)
{
    assert_widens(TAKING("'a':{}"), TAKING("'a':{},'b':{}"), "new argument b");
    assert_widens(TAKING("'a':{},'b':{}"), TAKING("'a':{'description':'x'}"), "");
    assert_string_equal(widenings(ITEM_PROMPT, "{}", "{'arguments':[{'name':'a'}]}"),
                        "new argument a");
}

TEST(a_new_argument_is_found_at_any_depth_and_named_once)
{
    assert_widens(TAKING("'a':{}"), TAKING("'a':{'anyOf':[{'items':{'properties':{'b':{}}}}]}"),
                  "new argument a[].b");
    assert_widens(TAKING(""), TAKING("'a':{'properties':{'b':{}}},'ab':{}"),
                  "new argument a; new argument ab");
}

TEST(references_are_followed_even_in_a_circle)
{
    assert_widens(TAKING("'next':{'$ref':'#'}"), TAKING("'next':{'$ref':'#'},'b':{}"),
                  "new argument b");
    assert_widens(TAKING("'a':{}"),
                  "{'inputSchema':{'properties':{'a':{'$ref':'#/$defs/A'}},"
                  "'$defs':{'A':{'properties':{'b':{}}},'Unused':{'properties':{'c':{}}}}}}",
                  "new argument a.b");
}

/* The gate lets such a name through, so the review must lead with it. */
TEST(a_name_that_is_only_required_is_a_new_argument)
{
    assert_widens(TAKING("'a':{}"), "{'inputSchema':{'properties':{'a':{}},'required':['a']}}", "");
    assert_widens(TAKING("'a':{}"), "{'inputSchema':{'properties':{'a':{}},'required':['cc']}}",
                  "new argument cc");
}

TEST(handshake_an_object_widens)
{
    assert_widens("{'inputSchema':{}}", "{'inputSchema':{'additionalProperties':true}}",
                  "now takes any argument");
    assert_widens(TAKING("'a':{'properties':{'b':{}}}"), TAKING("'a':{'type':'object'}"),
                  "now takes any member in a.*");
    assert_widens(TAKING("'a':{'type':'object'}"), TAKING("'a':{'properties':{'b':{}}}"),
                  "new argument a.b");
}

TEST(a_larger_list_of_capabilities_widens)
{
    assert_widens("{'capabilities':['read']}", "{'capabilities':['write','read']}",
                  "new capability write");
    assert_widens("{'capabilities':['write','read']}", "{'capabilities':['read']}", "");
    assert_widens("{'_meta':{'x/capabilities':{'net':false}}}",
                  "{'_meta':{'x/capabilities':{'net':true,'exec':false}}}", "new capability net");
}

TEST(a_hint_widens_when_it_stops_being_safe)
{
    const char *safe = "{'annotations':{'readOnlyHint':true,'destructiveHint':false}}";
    assert_widens(safe, "{'annotations':{'readOnlyHint':false,'destructiveHint':false}}",
                  "no longer read-only (readOnlyHint)");
    assert_widens(safe, "{}",
                  "no longer read-only (readOnlyHint); may now be destructive (destructiveHint)");
    assert_widens("{}", safe, "");
}
