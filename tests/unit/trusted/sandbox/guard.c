#include "unit.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/path.h"
#include "core/client/table.h"
#include "trusted/sandbox/backend.h"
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

/* With no sandbox to ask, every change may be the subject's. */
static const struct sandbox unknown = SANDBOX_CLOSED;
static const struct sandbox_backend moving = { .confines = true, .moves_files = true };
#define AUTO_GUARD __attribute__((cleanup(guard_free)))

static const char *folder_at(const char *name)
{
    const char *path;
    assert_ok(dir_make(scratch(name), 0700, &err));
    assert_ok(path_resolve(arena, scratch(name), &path, &err));
    return path;
}

static int start_on(struct guard *guard, struct sandbox_plan *plan, const char *grant)
{
    *plan = (struct sandbox_plan){ .backend = &moving, .arena = arena };
    assert_ok(view_grant(arena, &plan->view, MOUNT_WRITE, grant, &err));
    return guard_start(guard, plan, &err);
}

TEST(a_full_table_is_a_stop)
{
    AUTO_PLAN struct sandbox_plan plan = { 0 };
    AUTO_GUARD struct guard guard = GUARD_NONE;
    assert_ok(start_on(&guard, &plan, folder_at("grant")));
    guard.nodes = GUARD_NODES_MAX - 1;
    folder_at("grant/last");
    assert_int_equal(guard_check(&guard, &unknown), GUARD_WELL);
    folder_at("grant/more");
    assert_int_equal(guard_check(&guard, &unknown), GUARD_BREACHED);
    assert_contains(guard.blindness.text, "more than 131072 folders");
}

TEST(a_grant_that_moves_is_a_stop_and_one_that_is_removed_is_not)
{
    AUTO_PLAN struct sandbox_plan plan = { 0 };
    AUTO_GUARD struct guard guard = GUARD_NONE;
    assert_ok(start_on(&guard, &plan, folder_at("above/grant")));
    assert_int_equal(rename(scratch("above"), scratch("aside")), 0);
    folder_at("aside/grant/new");
    assert_int_equal(guard_check(&guard, &unknown), GUARD_BREACHED);
    assert_contains(guard.blindness.text, "has been moved");

    guard_free(&guard);
    sandbox_plan_close(&plan);
    assert_ok(start_on(&guard, &plan, folder_at("aside/grant")));
    assert_ok(dir_remove(scratch("aside"), &err));
    assert_int_equal(guard_check(&guard, &unknown), GUARD_WELL);
}

/* Writes to two files in turn, which the kernel cannot merge, until its queue has overflowed. */
static void flood(void)
{
    AUTO_CLOSE int one = open(put_file(scratch("grant/one"), ""), O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int other = open(put_file(scratch("grant/other"), ""), O_WRONLY | O_CLOEXEC);
    for (int i = 0; i < 20000; i++)
        assert_ok(fd_write_all(i % 2 ? one : other, STR("x")));
}

TEST(a_flood_of_changes_hides_nothing_and_is_no_alarm)
{
    AUTO_PLAN struct sandbox_plan plan = { 0 };
    AUTO_GUARD struct guard guard = GUARD_NONE;
    const char *repository = folder_at("grant/project/.git");
    assert_ok(start_on(&guard, &plan, folder_at("grant")));
    flood();
    assert_int_equal(guard_check(&guard, &unknown), GUARD_WELL);

    flood();
    assert_int_equal(rename(scratch("grant/project"), scratch("aside")), 0);
    folder_at("grant/project/.git");
    assert_int_equal(guard_check(&guard, &unknown), GUARD_BREACHED);
    assert_list(&guard.suspects, repository);
}
