#include "unit.h"

#include "core/mcp/headers.h"

static bool is_sound(const char *property)
{
    return mcp_headers_is_sound(
        parse(str_format(arena, "{'inputSchema':{'properties':{%s}}}", property)));
}

TEST(a_value_that_would_not_survive_goes_in_base64)
{
    assert_string_equal(mcp_header(arena, "N", STR("a b")), "N: a b");
    assert_string_equal(mcp_header(arena, "N", STR(" a")), "N: =?base64?IGE=?=");
    assert_string_equal(mcp_header(arena, "N", STR("a\0")), "N: =?base64?YQA=?=");
    assert_string_equal(mcp_header(arena, "N", STR("=?base64?\?=")),
                        "N: =?base64?PT9iYXNlNjQ/Pz0=?=");
}

TEST(only_a_primitive_reached_through_properties_may_be_a_header)
{
    assert_true(is_sound("'a':{'properties':{'b':{'type':['string','null'],'x-mcp-header':'B'}}}"));
    assert_true(is_sound("'x-mcp-header':{'type':'object','default':{'x-mcp-header':1}}"));
    assert_false(is_sound("'a':{'type':'number','x-mcp-header':'A'}"));
    assert_false(is_sound("'a':{'type':'string','x-mcp-header':'A: b'}"));
    assert_false(is_sound("'a':{'items':{'type':'string','x-mcp-header':'A'}}"));
    assert_false(
        is_sound("'a':{'anyOf':[{'properties':{'b':{'type':'string','x-mcp-header':'B'}}}]}"));
    assert_false(is_sound("'a':{'type':'string','x-mcp-header':'A'},"
                          "'b':{'type':'string','x-mcp-header':'a'}"));
}
