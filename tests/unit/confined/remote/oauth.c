#include "unit.h"

#include "confined/remote/oauth.h"

static const char *scope_in(const char *header)
{
    return oauth_challenge_value(arena, str_of(header), "scope");
}

TEST(a_challenge_is_read_by_its_grammar)
{
    assert_string_equal(scope_in("Bearer realm=x, Scope = \"a \\\"b\""), "a \"b");
    assert_string_equal(scope_in("Basic scope=no, bearer scope=yes,error=x"), "yes");
    assert_string_equal(scope_in("Bearer error_description=\"x, scope=no\""), "");
    assert_string_equal(scope_in("Bearer, DPoP scope=no"), "");
    assert_string_equal(scope_in("Bearer scope=\"cut\\"), "cut\\");
}

TEST(a_login_is_stored_whole_and_a_newer_one_is_not_read)
{
    struct login login;
    struct login again;
    assert_ok(login_parse(arena, STR(""), &login, &err));
    login.refresh_token = "r\"1";
    login.renew_at = 7;
    assert_ok(login_parse(arena, login_text(arena, &login), &again, &err));
    assert_string_equal(again.refresh_token, "r\"1");
    assert_int_equal(again.renew_at, 7);
    assert_fails(login_parse(arena, STR("{\"format\":2,\"access_token\":\"a\"}"), &again, &err),
                 "upgrade pinlatch");
    assert_string_equal(again.access_token, "");
}

TEST(a_public_server_cannot_send_a_login_to_this_machine)
{
    struct login login = { 0 };
    struct oauth oauth = { .arena = arena, .login = &login };
    struct url url;
    assert_ok(oauth_url(&oauth, "https://login.example/token", &url, &err));
    assert_fails(oauth_url(&oauth, "http://login.example/token", &url, &err), "loopback only");
    assert_fails(oauth_url(&oauth, "javascript:alert(1)", &url, &err), "starts with https");
    assert_fails(oauth_url(&oauth, "http://localhost:8080/token", &url, &err), "on this machine");
    login.allow_private = true;
    assert_ok(oauth_url(&oauth, "http://localhost:8080/token", &url, &err));
}
