#include "unit.h"

#include "base/url/host.h"

static struct host_rule rule_of(const char *text)
{
    struct host_rule rule;
    assert_ok(host_rule_parse(str_of(text), &rule, &err));
    return rule;
}

static const char *spelling(const char *text)
{
    struct host_rule rule;
    return host_rule_parse(str_of(text), &rule, &err) < 0 ? err.text : host_rule_text(arena, &rule);
}

static bool covers(const char *wide, const char *narrow)
{
    struct host_rule rules[] = { rule_of(wide), rule_of(narrow) };
    return host_rule_covers(&rules[0], &rules[1]);
}

TEST(a_host_has_one_spelling)
{
    assert_string_equal(spelling("API.Example.com."), "api.example.com:443");
    assert_string_equal(spelling("*.example.com:080"), "*.example.com:80");
    assert_string_equal(spelling("192.0.2.1"), "192.0.2.1:443");
    assert_string_equal(spelling("[2001:DB8:0::1]"), "[2001:db8::1]:443");
    assert_string_equal(spelling("any:22"), "any:22");
}

TEST(a_port_is_from_1_to_65535)
{
    assert_int_equal(rule_of("a.test:1").port, 1);
    assert_int_equal(rule_of("[2001:db8::1]:65535").port, 65535);
    for (const char *const *text = WORDS("a:0", "a:65536", "a:", "a:https"); *text; text++)
        assert_contains(spelling(*text), "a port is");
}

TEST(what_is_no_plain_name_or_address_is_refused)
{
    const char *const *malformed =
        WORDS("", ".", "*", "*.", "a.*.test", "a..test", "me@a.test", "bücher.test", "2001:db8::1",
              "[a.test]", "*.192.0.2.1", "192.0.513", "0xC0000201", "3221225985", "192.0.2.01");
    for (; *malformed; malformed++)
        assert_contains(spelling(*malformed), "a host is a name");
    assert_contains(spelling("https://a.test"), "not as a URL");
}

TEST(names_and_labels_have_their_dns_lengths)
{
    assert_true(host_is_name(str_of(repeat("a", 63))));
    assert_false(host_is_name(str_of(repeat("a", 64))));
    assert_true(host_is_name(str_of(str_format(arena, "%sa", repeat("a.", 126)))));
    assert_false(host_is_name(str_of(str_format(arena, "%saa", repeat("a.", 126)))));
    assert_contains(spelling(repeat("a.", 200)), "a host is a name");
}

TEST(a_wildcard_names_whole_labels_below_it)
{
    struct host_rule rule = rule_of("*.example.com");
    assert_true(host_rule_names(&rule, "a.example.com") &&
                host_rule_names(&rule, "a.b.example.com"));
    const char *const *others =
        WORDS("example.com", ".example.com", "badexample.com", "a.example.com.test");
    for (; *others; others++)
        assert_false(host_rule_names(&rule, *others));
}

TEST(a_pattern_covers_public_names_on_its_own_port)
{
    assert_true(covers("any", "*.a.test") && covers("*.a.test", "*.b.a.test"));
    assert_true(covers("192.0.2.1", "192.0.2.1"));
    assert_false(covers("any", "a.test:80"));
    assert_false(covers("any", "localhost") || covers("any", "192.0.2.1"));
    assert_false(covers("a.test", "*.a.test") || covers("*.a.test", "a.test"));
    assert_false(covers("*.a.test", "any"));
}
