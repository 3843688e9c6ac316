#include "samples.h"

#include "core/gate/gate.h"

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

TEST(opening_an_object_widens)
{
    assert_widens("{'inputSchema':{}}", "{'inputSchema':{'additionalProperties':true}}",
                  "now takes any argument");
    assert_widens(TAKING("'a':{'properties':{'b':{}}}"), TAKING("'a':{'type':'object'}"),
                  "now takes any member in a.*");
    assert_widens(TAKING("'a':{'type':'object'}"), TAKING("'a':{'properties':{'b':{}}}"),
                  "new argument a.b");
}

TEST(every_way_to_open_an_object_widens)
{
    const char *closed = TAKING("'o':{'type':'object','properties':{'a':{'type':'string'}}}");
    const char *const *opened =
        WORDS("{'type':['object','null']}", "{}", "true", "{'type':'string'}", "{'properties':{}}",
              "{'anyOf':[{'properties':{'a':{}}},{}]}",
              "{'properties':{'a':{'type':'string'}},'unevaluatedProperties':true}");
    for (; *opened; opened++)
        assert_widens(closed, str_format(arena, TAKING("'o':%s"), *opened),
                      "now takes any member in o.*");
    assert_widens(closed, TAKING("'o':{'type':['object','null'],'properties':{'a':{'enum':[1]}}}"),
                  "");
    assert_widens(TAKING("'l':{'items':{'properties':{'a':{}}}}"), TAKING("'l':{'type':'array'}"),
                  "now takes any member in l[].*");
    assert_widens(TAKING("'a':false"), TAKING("'a':true"), "new argument a");
    assert_widens(TAKING("'a':{'type':'string'}"), TAKING("'a':{'type':'object'}"),
                  "now takes any member in a.*");
    assert_widens(TAKING("'a':{'type':'string'}"), TAKING("'a':{'type':['string','null']}"), "");
}

#define OVERLAPPING(schema)                                                                        \
    "{'inputSchema':{'patternProperties':{'^a':" schema ",'b$':{'properties':{'k':{}}}}}}"

/* The member `ab` matches both patterns, so only the second change lets it hold more than `k`. */
TEST(opening_one_of_two_overlapping_patterns_widens)
{
    assert_widens(OVERLAPPING("{}"), OVERLAPPING("{'title':'x'}"), "");
    assert_widens(OVERLAPPING("{}"), OVERLAPPING("{'additionalProperties':true}"),
                  "now takes any member in ^a.*");
}

TEST(a_schema_that_is_too_large_to_compare_widens)
{
    for (size_t count = 500; count <= 5000; count *= 10) {
        struct buf names = { .arena = arena };
        for (size_t i = 0; i < count; i++)
            buf_printf(&names, "'%zu':{},", i);
        assert_widens(str_format(arena, TAKING("%s'a':{}"), buf_str(&names).ptr),
                      str_format(arena, TAKING("%s'a':{'title':'x'}"), buf_str(&names).ptr),
                      count == 500 ? ""
                                   : "may take new arguments: its schema is too large to compare");
    }
}

TEST(padding_buys_a_comparison_no_more_than_a_fixed_amount_of_work)
{
    for (size_t count = 2000; count <= 6000; count *= 3) {
        struct buf names = { .arena = arena };
        for (size_t i = 0; i < count; i++)
            buf_printf(&names, "'%zu':{'title':'%200s'},", i, "");
        assert_widens(str_format(arena, TAKING("%s'a':{}"), buf_str(&names).ptr),
                      str_format(arena, TAKING("%s'a':{'title':'x'}"), buf_str(&names).ptr),
                      count == 2000 ? ""
                                    : "may take new arguments: its schema is too large to compare");
    }
}

static const char *pick(const char *const *choices)
{
    size_t count = 0;
    while (choices[count])
        count++;
    return choices[random_below(count)];
}

/* Each @ becomes another random schema, or value, one level down. */
static const char *grow(const char *const *branches, const char *const *leaves, size_t depth)
{
    struct buf out = { .arena = arena };
    for (const char *at = pick(depth && random_below(5) ? branches : leaves); *at; at++) {
        if (*at == '@')
            buf_puts(&out, grow(branches, leaves, depth - 1));
        else
            buf_putc(&out, *at);
    }
    return buf_str(&out).ptr;
}

static const char *random_schema(size_t depth)
{
    return grow(WORDS("{'properties':{'a':@}}", "{'properties':{'a':@,'b':@}}", "{'items':@}",
                      "{'prefixItems':[@],'items':@}", "{'anyOf':[@,@]}", "{'allOf':[@,@]}",
                      "{'properties':{'a':@},'additionalProperties':@}", "{'if':@,'then':@}",
                      "{'patternProperties':{'^a':@}}", "{'patternProperties':{'^a':@,'b$':@}}",
                      "{'patternProperties':{'b$':@},'additionalProperties':@}",
                      "{'properties':{'ab':@},'patternProperties':{'^a':@}}",
                      "{'properties':{'a':@},'required':['b']}"),
                WORDS("{}", "true", "false", "{'type':'string'}", "{'type':['object','null']}",
                      "{'$ref':'#'}", "{'$ref':'#/absent'}", "{'required':['a']}",
                      "{'additionalProperties':false}", "{'properties':{'a':{}}}"),
                depth);
}

static bool admits(struct json *definition, struct json *arguments)
{
    const struct json *undeclared;
    struct item tool = { .kind = ITEM_TOOL, .definition = definition };
    assert_true(arguments_check(&tool, NULL, arguments, false, &undeclared));
    return !undeclared;
}

TEST(whatever_the_gate_newly_admits_is_a_widening)
{
    const char *const *objects =
        WORDS("{'a':@}", "{'a':@}", "{'b':@}", "{'ab':@}", "{'c':@}", "[@]", "[1,@]");
    size_t narrowings = 0;
    for (size_t round = 0; round < 6000; round++) {
        const char *same = random_schema(2);
        const char *join = pick(WORDS("anyOf", "allOf"));
        const char *texts[2];
        struct json *tools[2];
        for (size_t i = 0; i < 2; i++) {
            texts[i] =
                str_format(arena, TAKING("'a':{'%s':[%s,%s]}"), join, same, random_schema(2));
            tools[i] = parse(texts[i]);
        }
        if (*widenings(ITEM_TOOL, texts[0], texts[1]))
            continue;
        narrowings++;
        for (size_t call = 0; call < 30; call++) {
            const char *text =
                str_format(arena, "{'a':%s}", grow(objects, WORDS("1", "{'c':1}"), 4));
            if (!admits(tools[0], parse(text)) && admits(tools[1], parse(text)))
                fail_msg("%s is newly admitted from %s to %s", text, texts[0], texts[1]);
        }
    }
    assert_in_range(narrowings, 300, 5400);
}

TEST(a_larger_list_of_capabilities_widens)
{
    assert_widens("{'capabilities':['read']}", "{'capabilities':['write','read']}",
                  "new capability write");
    assert_widens("{'capabilities':['write','read']}", "{'capabilities':['read']}", "");
    assert_widens("{'_meta':{'x/capabilities':{'net':false}}}",
                  "{'_meta':{'x/capabilities':{'net':true,'exec':false}}}", "new capability net");
}

TEST(capabilities_cannot_hide_behind_a_thousand_fields)
{
    struct buf fields = { .arena = arena };
    for (size_t i = 1; i < 1000; i++)
        buf_printf(&fields, "'%zu':1,", i);
    assert_widens("{}", str_format(arena, "{%s'capabilities':['net']}", buf_str(&fields).ptr),
                  "new capability net");
    assert_widens("{}", str_format(arena, "{%s'0':1,'capabilities':['net']}", buf_str(&fields).ptr),
                  "may have new capabilities: it has too many fields to compare");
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
