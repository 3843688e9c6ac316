#include "trusted/policy/signature.h"

#include "unit.h"

#define assert_named(address, name)                                                                \
    assert_string_equal(project_name_of(arena, address, "/absent/app"), name)

TEST(one_repository_has_one_name)
{
    assert_named("https://github.com/acme/app", "github.com/acme/app");
    assert_named("https://me:p@ss@GitHub.com:443/Acme/app.git/", "github.com/acme/app");
    assert_named("git@github.com:acme/app.git", "github.com/acme/app");
    assert_named("ssh://git@github.com:2222/acme/app.git", "github.com/acme/app");
    assert_named("ssh://git@github.com:/acme/app", "github.com/acme/app");
    assert_named("ssh://git@[::1]:2222/acme/app", "[::1]/acme/app");
    assert_named("file:///absent/app/.git", "/absent/app");
    assert_named("../other.git", "/absent/other");
}

TEST(an_address_cannot_pose_as_another_host)
{
    assert_named("https://b.test/x@github.com/acme/app", "b.test/x@github.com/acme/app");
    assert_named("https://b.test#@github.com/acme/app", "b.test/#@github.com/acme/app");
    assert_named("github.com/acme/app", "/absent/app/github.com/acme/app");
}
