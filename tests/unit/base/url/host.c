#include "unit.h"

#include "base/url/address.h"
#include "base/url/url.h"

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

static const char *parts_of(const char *text)
{
    struct authority parts;
    enum authority_status status = authority_parse(str_of(text), 7, &parts);
    if (status != AUTHORITY_OK)
        return status == AUTHORITY_BAD_HOST ? "bad host" : "bad port";
    return str_format(arena, "%.*s %u", STR_ARG(parts.host), parts.port);
}

TEST(an_authority_is_a_host_and_perhaps_a_port)
{
    const char *const cases[][2] = {
        { "a.test", "a.test 7" },  { "a:0", "a 0" },         { "a:65535", "a 65535" },
        { "[::1]", "::1 7" },      { "[::1]:80", "::1 80" }, { ":80", " 80" },
        { "a:65536", "bad port" }, { "a:", "bad port" },     { "a:+1", "bad port" },
        { "[::1]80", "bad port" }, { "[::1]:", "bad port" }, { "[::1", "bad host" },
        { "::1", "bad host" },     { "a:1:2", "bad host" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(parts_of(cases[i][0]), cases[i][1]);
}

TEST(an_endpoint_needs_a_port_and_no_name)
{
    struct endpoint endpoint;
    const char *const cases[][2] = { { "0", "127.0.0.1:0" },
                                     { ":80", "127.0.0.1:80" },
                                     { "LocalHost:80", "127.0.0.1:80" },
                                     { "[::1]:80", "[::1]:80" },
                                     { "[::ffff:192.0.2.1]:80", "192.0.2.1:80" } };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(endpoint_parse(str_of(cases[i][0]), &endpoint, &err));
        assert_string_equal(endpoint_text(arena, &endpoint), cases[i][1]);
    }
    for (const char *const *text = WORDS("", "65536", "localhost", "a.test:80", "::1:80"); *text;
         text++)
        assert_fails(endpoint_parse(str_of(*text), &endpoint, &err), "cannot listen on");
}

TEST(only_a_well_formed_authority_is_loopback)
{
    for (const char *const *text = WORDS("localhost", "127.0.0.2:80", "[::1]:80"); *text; text++)
        assert_true(authority_is_loopback(str_of(*text)));
    for (const char *const *text = WORDS("", "::1", "localhost:x", "localhost.test"); *text; text++)
        assert_false(authority_is_loopback(str_of(*text)));
}

TEST(a_value_that_parsers_could_read_differently_has_no_authority)
{
    const char *const cases[][2] = {
        { "https://a.test:8/x", "a.test:8" },
        { "me@a.test", "a.test" },
        { "a.test:8/?u=http://b", "a.test:8" },
        { "https://a.test/me@b.test", "" },
        { "file://a.test/", "" },
        { "https://a.test\\.b.test", "" },
        { "me@a.test:8", "" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_true(str_is(url_find_authority(str_of(cases[i][0])), cases[i][1]));
}

static const char *range_spelling(const char *text)
{
    struct host_rule rule;
    if (host_range_parse(str_of(text), &rule, &err) < 0)
        return err.text;
    return host_rule_text(arena, &rule);
}

TEST(only_localhost_takes_a_range_of_ports)
{
    const char *const cases[][2] = { { "LocalHost:*", "localhost:*" },
                                     { "localhost:1-65535", "localhost:*" },
                                     { "localhost:03000-9999", "localhost:3000-9999" },
                                     { "localhost:80-80", "localhost:80" },
                                     { "1-2.test", "1-2.test:443" } };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(range_spelling(cases[i][0]), cases[i][1]);
    for (const char *const *text = WORDS("a.test:*", "any:1-2", "[::1]:*", ":*"); *text; text++)
        assert_contains(range_spelling(*text), "only localhost");
    for (const char *const *ports = WORDS("0-1", "1-65536", "-1", "1-", "1-2-3", "1-*"); *ports;
         ports++)
        assert_contains(range_spelling(str_format(arena, "localhost:%s", *ports)), "a port is");
    assert_contains(range_spelling("localhost:2-1"), "starts with the lower");
    assert_contains(spelling("localhost:*"), "a port is");
}
