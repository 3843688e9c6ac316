#include "unit.h"

#include "core/pin/hidden.h"

TEST(a_pattern_matches_the_end_of_a_path)
{
    assert_true(hidden_matches(".env*", "/p/web/.env.local", false));
    assert_true(hidden_matches("config/*.yml", "/p/web/config/a.yml", false));
    assert_false(hidden_matches("config/*.yml", "/p/config/deep/a.yml", false));
    assert_false(hidden_matches("config/*.yml", "/p/myconfig/a.yml", false));
    assert_false(hidden_matches("a/b/c", "/b/c", false));
    assert_true(hidden_matches("/p/*.yml", "/p/a.yml", false));
    assert_false(hidden_matches("/p/*.yml", "/q/p/a.yml", false));
}

TEST(a_folder_or_a_sample_must_be_named)
{
    assert_false(hidden_matches(".env*", "/p/.env.example", false));
    assert_true(hidden_matches(".env.example", "/p/.env.example", false));
    assert_false(hidden_matches(".env*", "/p/.env", true));
    assert_true(hidden_matches("secrets", "/p/secrets", true));
}

TEST(a_pattern_has_one_spelling)
{
    const struct machine machine = { .home = "/home/me" };
    for (const char *const *typed = WORDS("**/keys", "keys/", "keys/**", "./keys"); *typed; typed++)
        assert_string_equal(hidden_spelling(arena, &machine, *typed), "keys");
    assert_string_equal(hidden_spelling(arena, &machine, "/home/me/a/*.key"), "~/a/*.key");
    assert_ok(hidden_check("~/a/*.key", &err));
    assert_fails(hidden_check("", &err), "a file's name or path");
    assert_fails(hidden_check("../a", &err), "a file's name or path");
    assert_fails(hidden_check("a/**/b", &err), "leave out the **");
    assert_fails(hidden_check("/a/${X}", &err), "no variable");
}
