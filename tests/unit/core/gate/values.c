#include "unit.h"

#include "core/gate/gate.h"

static bool keeps(const char *rule, const char *arguments)
{
    struct strv rules = { 0 };
    strv_add(arena, &rules, rule);
    return !values_broken_rule(&rules, STR("t"), parse(arguments));
}

static void assert_values(const char *rule, const char *const *allowed, const char *const *refused)
{
    for (; *allowed; allowed++)
        assert_string_equal(
            keeps(rule, str_format(arena, "{'v':%s}", *allowed)) ? *allowed : "refused", *allowed);
    for (; *refused; refused++)
        assert_string_equal(
            keeps(rule, str_format(arena, "{'v':%s}", *refused)) ? "allowed" : *refused, *refused);
}

TEST(a_host_is_the_one_that_every_parser_would_find)
{
    assert_values("t.v=host:example.com,*.example.org",
                  WORDS("'https://example.com'", "'http://EXAMPLE.com:8080/a?b=c%40d'",
                        "'example.com/x'", "'wss://a.b.example.org'", "'ann+x@example.com'",
                        "'o\\u0027b@example.com'", "['example.com','a.example.org']", "null"),
                  WORDS("'https://example.com.evil.test'", "'https://example.com@evil.test'",
                        "'https://evil.test\\\\@example.com'", "'https://evil.test#@example.com'",
                        "'https://u@example.com'", "'https://example.com/<bob@evil.test>'",
                        "'https://example.com/,bob@evil.test'", "'https://example.org'",
                        "'https://notexample.com'", "'file://example.com/etc'", "'//evil.test'",
                        "'example.com evil.test'", "'a@evil.test,b@example.com'",
                        "'a@example.com,b@evil.test'", "'https://*.example.org'",
                        "'https://example.com\\u0000.evil.test'", "''",
                        "['example.com','evil.test']", "{}", "1"));
}

TEST(a_path_is_absolute_and_never_climbs)
{
    assert_values("t.v=folder:/data", WORDS("'/data'", "'/data/a/./b'", "'/data//a..b'"),
                  WORDS("'/database'", "'/data/../etc'", "'/data/a/../b'", "'data/a'", "'~/a'",
                        "'/data\\u0000/../x'"));
    assert_false(keeps("t.v=folder:~/data", "{'v':'/~/data/a'}"));
}

TEST(a_list_and_a_pattern_take_whole_values)
{
    assert_values("t.v=list:a,7,true", WORDS("'a'", "7", "true"),
                  WORDS("'a,7'", "'A'", "''", "70"));
    assert_values("t.v=pattern:a|b+", WORDS("'a'", "'bbb'"), WORDS("'ab'", "'xa'", "'a\\n'"));
}

TEST(a_pattern_that_runs_away_refuses)
{
    assert_true(keeps("t.v=pattern:(a+)+b", "{'v':'aaab'}"));
    assert_false(keeps("t.v=pattern:(a+)+b", str_format(arena, "{'v':'%scb'}", repeat("a", 200))));
}

TEST(a_path_goes_through_arrays_wildcards_and_case)
{
    assert_true(keeps("t.a.*.c=list:ok", "{'a':[{'x':{'c':'ok'}},{'y':{}}],'c':'no'}"));
    assert_false(keeps("t.a.*.c=list:ok", "{'a':[{'x':{'c':'ok'}},{'y':{'c':'no'}}]}"));
    assert_false(keeps("t.a.b=list:ok", "{'a':{'B':'no'}}"));
    assert_false(keeps("t.a.b=list:ok", "{'a':'JSON in a string'}"));
}

TEST(a_rule_binds_its_own_tool_and_a_faulty_one_binds_all)
{
    assert_true(keeps("tt.v=list:ok", "{'v':'no'}"));
    assert_false(keeps("nonsense", "{}"));
}
