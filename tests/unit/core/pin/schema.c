#include "unit.h"

#include "core/pin/schema.h"

static const struct json *target(const char *reference)
{
    const struct json *root = parse("{'$defs':{'a':1,'a/b~':2,'a b':3,'0':4,'list':[5,6],"
                                    "'x':{'$anchor':'here'},'y':{'$id':'y.json','z':7},"
                                    "'old':{'$id':'#old'},'w':{'$dynamicAnchor':'node'}}}");
    return schema_resolve(root, json_new_string(arena, str_of(reference)));
}

TEST(a_pointer_is_decoded)
{
    assert_non_null(json_get(target("#"), "$defs"));
    assert_json(target("#/$defs/a"), "1");
    assert_json(target("#/$defs/a~1b~0"), "2");
    assert_json(target("#/%24defs/a%20b"), "3");
    assert_json(target("#/$defs/0"), "4");
    assert_json(target("#/$defs/list/1"), "6");
}

TEST(anchors_and_ids_are_found)
{
    assert_json(target("#here"), "{'$anchor':'here'}");
    assert_json(target("#old"), "{'$id':'#old'}");
    assert_json(target("y.json#/z"), "7");
}

TEST(a_dynamic_anchor_is_an_anchor)
{
    assert_json(target("#node"), "{'$dynamicAnchor':'node'}");
}

TEST(what_points_elsewhere_or_nowhere_has_no_target)
{
    const char *const *references = WORDS("#/$defs/b", "#/$defs/list/2", "#/$defs/a/b", "#there",
                                          "https://example.com/s.json#/$defs/a", "other.json#here");
    for (; *references; references++)
        assert_null(target(*references));
}
