#include "state/policy.h"

#include "unit.h"

static struct policy policy;

static const char *policy_file(const char *name, const char *examples)
{
    if (!examples)
        return scratch("absent");
    return put_file(scratch(name),
                    quoted(str_format(arena, "{'format':1,'examples':%s}", examples)));
}

static int read_both(const char *system, const char *user)
{
    return policy_read_files(arena, policy_file("system", system), policy_file("user", user),
                             &policy, &err);
}

TEST(either_policy_stands_alone)
{
    assert_ok(read_both(NULL, NULL));
    assert_list(&policy.examples.hosts, "");
    assert_ok(read_both("{'hosts':['a.test']}", "{'shapes':['x+']}"));
    assert_list(&policy.examples.hosts, "a.test");
    assert_list(&policy.examples.shapes, "x+");
}

TEST(the_users_policy_only_narrows_the_systems)
{
    assert_ok(read_both("{'hosts':['*.a.test','x.b.test','c.test'],'shapes':[]}",
                        "{'hosts':['x.a.test','*.b.test','d.test'],'shapes':['.*']}"));
    assert_list(&policy.examples.hosts, "x.a.test; x.b.test");
    assert_list(&policy.examples.shapes, "");
}

TEST(a_policy_that_is_not_understood_is_an_error)
{
    assert_fails(read_both(NULL, "{'host':[]}"), "unknown member `host`");
    assert_fails(read_both("[]", NULL), "`examples` is not an object");
    assert_fails(read_both(NULL, "{'hosts':'a.test'}"), "`hosts` is not a list");
    assert_fails(read_both(NULL, "{'hosts':['https://a.test']}"), "is not NAME or *.NAME");
    assert_fails(read_both(NULL, "{'shapes':['(']}"), "is no pattern");
}
