#include "unit.h"

#include "confined/remote/http.h"

static const char *refusal(const char *text, const char *resolved, bool public_only, bool proxied)
{
    struct http_request request = { .public_only = public_only };
    struct address address;
    assert_ok(url_parse(arena, str_of(text), &request.url, &err));
    assert_true(address_parse(str_of(resolved), &address));
    const char *why = http_refuse_address(&request, &address, proxied);
    return why ? why : "allowed";
}

TEST(an_address_is_judged_after_it_is_resolved)
{
    const char *site = "https://login.example";
    assert_string_equal(refusal(site, "93.184.216.34", true, false), "allowed");
    assert_contains(refusal(site, "10.0.0.1", true, false), "private");
    assert_contains(refusal(site, "::ffff:127.0.0.1", true, false), "private");
    assert_string_equal(refusal(site, "10.0.0.1", false, false), "allowed");
    assert_string_equal(refusal(site, "10.0.0.1", true, true), "allowed");
    assert_contains(refusal("https://10.0.0.2", "10.0.0.1", true, true), "private");
    assert_string_equal(refusal("http://localhost", "::1", false, false), "allowed");
    assert_contains(refusal("http://localhost", "10.0.0.1", false, false), "loopback only");
}
