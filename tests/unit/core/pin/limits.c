#include "unit.h"

#include "core/pin/limits.h"

static struct limits limits;

static int set(const char *list)
{
    limits = limits_default();
    return limits_set(&limits, str_of(list), &err);
}

TEST(a_list_changes_only_the_limits_that_it_names)
{
    assert_ok(set("message=1K, start = 250ms,"));
    assert_int_equal(limits.message, 1024);
    assert_int_equal(limits.start, 250);
    assert_int_equal(limits.buffers, 256 * MIB);
    assert_int_equal(limits.nesting, 1024);
}

TEST(a_limit_cannot_be_switched_off_or_raised_beyond_what_is_safe)
{
    assert_ok(set("items=1,nesting=8192,message=1GiB"));
    assert_fails(set("items=0"), "above 0, such as items=10000");
    assert_fails(set("items"), "above 0");
    assert_fails(set("nesting=8193"), "at most 8192");
    assert_fails(set("message=1025M"), "at most 1GiB");
}

TEST(an_unknown_limit_is_answered_with_the_known_ones)
{
    assert_fails(set("size=1"), "no limit `size`; the limits are message, buffers");
}

TEST(a_parsed_message_fits_in_the_buffers)
{
    assert_ok(set("buffers=1M,nesting=7"));
    struct json_limits json = limits_for_json(&limits, 2);
    assert_in_range(json.values * sizeof(struct json), 1, MIB);
    assert_int_equal(json.nesting, 7);
    assert_int_equal(json.keep, 2);
}
