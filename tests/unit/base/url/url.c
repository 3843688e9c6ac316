#include "unit.h"

#include "base/url/url.h"

static struct url url;

static const char *resolved(const char *base, const char *reference)
{
    struct url from;
    assert_ok(url_parse(arena, str_of(base), &from, &err));
    return url_resolve(arena, &from, str_of(reference), &url, &err) == 0 ? url.text : err.text;
}

TEST(an_origin_has_one_spelling)
{
    assert_ok(url_parse(arena, STR("HTTPS://Example.COM:443/A/b?c=/d#e"), &url, &err));
    assert_string_equal(url.origin, "https://example.com");
    assert_string_equal(url.path, "/A/b");
    assert_string_equal(url.query, "?c=/d");
    assert_ok(url_parse(arena, STR("http://[::1]:8080?x"), &url, &err));
    assert_string_equal(url.host, "::1");
    assert_string_equal(url.text, "http://[::1]:8080?x");
}

TEST(what_two_parsers_could_read_differently_is_refused)
{
    const char *const cases[][2] = {
        { "https://a.example\\@b.example/", "backslash" },
        { "https://a.example@b.example/", "user or a password" },
        { "https://a.example/a b", "no space" },
        { "https://a.example/\r\nHost: b", "ASCII" },
        { "https://bücher.example/", "ASCII" },
        { "https://a%2eexample/", "host" },
        { "https:///a.example", "host" },
        { "https://[::1/", "host" },
        { "https://[::1]x/", "port" },
        { "https://a.example:0/", "port" },
        { "https://a.example:/", "port" },
        { "a.example/?https://", "starts with https" },
        { "http://127.0.0.1.example/", "loopback only" },
        { "http://128.0.0.1/", "loopback only" },
        { "http://[::2]/", "loopback only" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(url_parse(arena, str_of(cases[i][0]), &url, &err), cases[i][1]);
    assert_ok(url_parse(arena, STR("http://127.8.9.10/"), &url, &err));
}

TEST(no_variable_chooses_a_pinned_origin)
{
    assert_ok(url_parse_pinned(arena, "https://a.example/${ORG}?key=${KEY}", &url, &err));
    assert_fails(url_parse_pinned(arena, "https://a.example${REST}", &url, &err), "host");
    assert_fails(url_parse_pinned(arena, "https://a.example:${PORT}/", &url, &err), "port");
    assert_fails(url_parse_pinned(arena, "${URL}", &url, &err), "starts with");
}

TEST(a_reference_is_resolved_as_a_browser_would)
{
    const char *base = "https://a.example/x/sse?k=1";
    assert_string_equal(resolved(base, "/m?s=a:b"), "https://a.example/m?s=a:b");
    assert_string_equal(resolved(base, "m"), "https://a.example/x/m");
    assert_string_equal(resolved(base, "?s=1"), "https://a.example/x/sse?s=1");
    assert_string_equal(resolved(base, "//b.example/m"), "https://b.example/m");
    assert_string_equal(resolved("https://a.example", "@b.example"),
                        "https://a.example/@b.example");
    assert_contains(resolved(base, "file:///etc/passwd"), "starts with https");
}
