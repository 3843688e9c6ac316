#include "unit.h"

#include "core/client/table.h"
#include "trusted/sandbox/guard.h"

static struct guard_rules rules_for(const char *const *near, const char *const *checkouts)
{
    struct guard_rules rules = { .names = guarded_names(arena) };
    strv_add_all(arena, &rules.near, near);
    strv_add_all(arena, &rules.checkouts, checkouts);
    return rules;
}

TEST(names_count_near_the_top_of_a_grant)
{
    struct guard_rules rules = rules_for(WORDS("/w", "/w/.github/workflows"), WORDS("/other"));
    assert_str(guard_forbids(&rules, "/w/CLAUDE.md"), "/w/CLAUDE.md");
    assert_str(guard_forbids(&rules, "/w/.gitlab-ci.yml"), "/w/.gitlab-ci.yml");
    assert_str(guard_forbids(&rules, "/w/a/b/c/.env"), "/w/a/b/c/.env");
    assert_str(guard_forbids(&rules, "/w/a/.claude/skills/x/y/z"), "/w/a/.claude");
    assert_str(guard_forbids(&rules, "/w/.github/CODEOWNERS"), "/w/.github");
    for (const char *const *path =
             WORDS("/w", "/w/.env.example", "/w/HEAD", "/w/a/b/c/d/.env", "/w/node_modules/x/.git",
                   "/w/.github/workflows/ci.yml", "/wide/.env");
         *path; path++)
        assert_str(guard_forbids(&rules, *path), "");
    assert_true(guard_looks_into(&rules, "/w/a/b/c"));
    assert_false(guard_looks_into(&rules, "/w/a/b/c/d"));
}

TEST(a_path_is_guarded_however_deep)
{
    struct guard_rules rules = rules_for(WORDS("/w", "/w/tools"), WORDS("/other"));
    strv_add_all(arena, &rules.paths, WORDS("/w/node_modules/.bin", "/w/tools"));
    assert_str(guard_forbids(&rules, "/w/node_modules/.bin/tsc"), "/w/node_modules/.bin");
    assert_str(guard_forbids(&rules, "/w/tools/tsc"), "");
    assert_true(guard_looks_into(&rules, "/w/node_modules"));
    assert_false(guard_looks_into(&rules, "/w/node_modules/x"));
}

TEST(no_repository_can_be_made_anywhere_in_a_checkout)
{
    struct guard_rules rules = rules_for(WORDS("/p/out"), WORDS("/p"));
    strv_add(arena, &rules.git_folders, "/p/.git");
    strv_add(arena, &rules.paths, "/p/.git/config");
    assert_str(guard_forbids(&rules, "/p/node_modules/x/.git/config"), "/p/node_modules/x/.git");
    assert_str(guard_forbids(&rules, "/p/out/a/b/c/d/.git"), "/p/out/a/b/c/d/.git");
    assert_str(guard_forbids(&rules, "/p/HEAD"), "/p/HEAD");
    assert_str(guard_forbids(&rules, "/p/.git/config"), "/p/.git/config");
    assert_str(guard_forbids(&rules, "/p/node_modules/x/.github"), "");
    assert_str(guard_forbids(&rules, "/p/.git/HEAD"), "");
    assert_str(guard_forbids(&rules, "/p/.git/refs/heads/config"), "");
}
