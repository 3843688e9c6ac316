#include "unit.h"

#include "base/json/json.h"

static const char *side(const struct json *value)
{
    return value ? json_flat(arena, value).ptr : "-";
}

static const char *differences(const char *before, const char *after)
{
    json_differences found = json_diff(arena, before ? parse(before) : NULL, parse(after));
    struct strv lines = { 0 };
    EACH(it, found)
        strv_add(arena, &lines,
                 str_format(arena, "%s %s > %s", it->field, side(it->before), side(it->after)));
    assert_int_equal(json_equal(before ? parse(before) : NULL, parse(after)), found.len == 0);
    return strv_join(arena, &lines, "; ");
}

#define assert_diff(before, after, expected)                                                       \
    assert_string_equal(differences(before, after), quoted(expected))

TEST(member_order_and_spelling_are_no_difference)
{
    assert_diff("{'a':1,'b':{'c':'A','d':[]}}", "{'b':{'d':[],'c':'\\u0041'},'a':1.0}", "");
}

TEST(a_change_is_named_by_its_field)
{
    assert_diff("{'a':[{'b':1},{'b':2}]}", "{'a':[{'b':1},{'b':3}]}", "a[1].b 2 > 3");
    assert_diff("1", "'1'", " 1 > '1'");
    assert_diff("{'a':{'b':1}}", "{'a':[{'b':1}]}", "a {'b':1} > [{'b':1}]");
}

TEST(an_array_of_plain_values_is_one_field_and_its_order_counts)
{
    assert_diff("{'enum':[1,2]}", "{'enum':[2,1]}", "enum [1,2] > [2,1]");
    assert_diff("{'enum':[1]}", "{'enum':[1,1]}", "enum [1] > [1,1]");
}

TEST(what_one_side_lacks_is_listed_leaf_by_leaf_with_removals_last)
{
    assert_diff("{'old':{'x':1}}", "{'new':{'z':1,'y':{}}}",
                "new.z - > 1; new.y - > {}; old.x 1 > -");
    assert_diff(NULL, "{'a':[{'b':1}]}", "a[0].b - > 1");
}

TEST(null_and_empty_are_not_absent)
{
    assert_diff("{}", "{'a':null}", "a - > null");
    assert_diff("{'a':{}}", "{'a':[]}", "a {} > []");
    assert_diff("[{}]", "[{},{}]", "[1] - > {}");
}

TEST(a_key_cannot_pose_as_another_field)
{
    assert_diff("{}", "{'a.b':1,'':2,'c\\n':3}", "'a.b' - > 1; '' - > 2; 'c\\n' - > 3");
}

TEST(a_long_field_is_not_repeated_for_each_leaf)
{
    const char *within = str_format(arena, "{'%s':{'a':1,'b':2}}", repeat("k", 511));
    const char *beyond = str_format(arena, "{'%s':{'a':1,'b':2}}", repeat("k", 512));
    assert_int_equal(json_diff(arena, NULL, parse(within)).len, 2);
    assert_int_equal(json_diff(arena, NULL, parse(beyond)).len, 1);
}
