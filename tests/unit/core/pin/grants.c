#include "samples.h"

static int try_grant(enum grant_kind kind, const char *value)
{
    return grants_add(arena, &(struct grants){ 0 }, kind, value, &err);
}

static int try_read(const char *text)
{
    struct grants grants;
    return grants_read(arena, parse(text), &grants, &err);
}

TEST(a_path_is_anchored_and_plain)
{
    for (const char *const *path = WORDS("/", "/a/..b", "~", "${workspace}/a"); *path; path++)
        assert_ok(try_grant(GRANT_READ, *path));
    for (const char *const *path = WORDS("", "a", "~ann/a", "${workspace}x"); *path; path++)
        assert_fails(try_grant(GRANT_READ, *path), "must start with");
    for (const char *const *path = WORDS("/a/..", "~/./a", "/a//b"); *path; path++)
        assert_fails(try_grant(GRANT_WRITE, *path), "may not hold");
    assert_fails(try_grant(GRANT_WRITE, "/a/${DIR}"), "no variable");
    assert_fails(try_grant(GRANT_WRITE, "/\xff"), "UTF-8");
}

TEST(a_path_cannot_climb_through_a_default)
{
    assert_ok(try_grant(GRANT_READ, "~/a/b"));
    assert_int_equal(try_grant(GRANT_READ, "~/a/${workspace:-..}"), -1);
}

TEST(a_loader_variable_is_fixed_or_refused)
{
    assert_ok(try_grant(GRANT_ENV, "NODE_ENV"));
    assert_ok(try_grant(GRANT_ENV, "NODE_OPTIONS=--max-old-space-size=512"));
    const char *const *open = WORDS("NODE_OPTIONS", "LD_PRELOAD", "DYLD_X", "PYTHONPATH=${P:-/a}");
    for (; *open; open++)
        assert_fails(try_grant(GRANT_ENV, *open), "never passed through");
}

TEST(names_are_checked)
{
    for (const char *const *name = WORDS("", "=x", "1A", "A-B"); *name; name++)
        assert_fails(try_grant(GRANT_ENV, *name), "a variable's name");
    assert_ok(try_grant(GRANT_METHOD, "x-vendor/do_it"));
    assert_fails(try_grant(GRANT_METHOD, ""), "a method's name");
    assert_fails(try_grant(GRANT_METHOD, "tools/call "), "a method's name");
}

TEST(each_grant_is_kept_once_and_in_order)
{
    struct grants grants = { 0 };
    for (const char *const *host = WORDS("b.test", "A.test:80", "B.TEST.:443"); *host; host++)
        grant(&grants, GRANT_NET, *host);
    for (const char *const *name = WORDS("MODE=a", "MODEL", "MODE=b"); *name; name++)
        grant(&grants, GRANT_ENV, *name);
    struct strv hosts = grants_texts(arena, &grants, GRANT_NET);
    assert_list(&hosts, "a.test:80; b.test:443");
    struct strv variables = grants_texts(arena, &grants, GRANT_ENV);
    assert_list(&variables, "MODE=b; MODEL");
}

TEST(revoking_takes_any_spelling_and_says_whether_it_found_one)
{
    struct grants grants = { 0 };
    grant(&grants, GRANT_NET, "a.test");
    grant(&grants, GRANT_ENV, "MODE=a");
    grant(&grants, GRANT_EXEC, "");
    assert_false(grants_revoke(arena, &grants, GRANT_NET, "a.test:80"));
    assert_true(grants_revoke(arena, &grants, GRANT_NET, "A.test"));
    assert_true(grants_revoke(arena, &grants, GRANT_ENV, "MODE"));
    assert_true(grants_revoke(arena, &grants, GRANT_EXEC, NULL));
    for (enum grant_kind kind = 0; kind < GRANT_KINDS; kind++)
        assert_false(grants_revoke(arena, &grants, kind, NULL));
}

TEST(a_folder_covers_reading_below_it_but_not_a_named_write)
{
    struct grants grants = { 0 };
    grant(&grants, GRANT_WRITE, "~/work");
    grant(&grants, GRANT_READ, "/srv");
    assert_true(grants_cover(&grants, GRANT_READ, "~/work/a"));
    assert_true(grants_cover(&grants, GRANT_READ, "/srv/a"));
    assert_true(grants_cover(&grants, GRANT_WRITE, "~/work"));
    assert_false(grants_cover(&grants, GRANT_READ, "~/workshop"));
    assert_false(grants_cover(&grants, GRANT_WRITE, "/srv"));
    assert_false(grants_cover(&grants, GRANT_WRITE, "~/work/.git"));
}

TEST(stored_grants_are_checked_like_typed_ones)
{
    assert_ok(try_read("{'exec':true,'env':['HOME']}"));
    assert_fails(try_read("{'env':['LD_PRELOAD']}"), "grants.env: LD_PRELOAD");
    assert_fails(try_read("{'exec':'yes'}"), "not true or false");
    assert_fails(try_read("{'read':'/'}"), "not a list");
    assert_fails(try_read("{'read':['/a\\u0000b']}"), "not a string");
    assert_fails(try_read("{'devices':[]}"), "does not know");
}

TEST(a_range_covers_its_own_ports)
{
    struct grants grants = { 0 };
    grant(&grants, GRANT_NET, "localhost:3000-3999");
    assert_true(grants_cover(&grants, GRANT_NET, "localhost:3000"));
    assert_true(grants_cover(&grants, GRANT_NET, "localhost:3001-3999"));
    const char *const *others =
        WORDS("localhost:2999", "localhost:3000-4000", "localhost:*", "a.test:3000");
    for (; *others; others++)
        assert_false(grants_cover(&grants, GRANT_NET, *others));
    assert_false(grants_cover(&grants, GRANT_PUBLISH, "3000"));
    assert_true(grants_revoke(arena, &grants, GRANT_NET, "localhost:3000-3999"));
}

TEST(the_project_is_granted_once_and_writing_covers_reading)
{
    struct grants grants = { 0 };
    assert_false(grants_cover(&grants, GRANT_PROJECT, "read"));
    grant(&grants, GRANT_PROJECT, "write");
    assert_true(grants_cover(&grants, GRANT_PROJECT, "read"));
    grant(&grants, GRANT_PROJECT, "read");
    assert_int_equal(grants_project(&grants), PROJECT_READ);
    assert_false(grants_cover(&grants, GRANT_PROJECT, "write"));
    for (const char *const *text = WORDS("", "all", "read write"); *text; text++)
        assert_fails(try_grant(GRANT_PROJECT, *text), "the choices are");
}

static const char *written(const struct grants *grants)
{
    struct json_writer w = json_compact(arena);
    grants_write(&w, NULL, grants);
    return str_dup(arena, json_written(&w));
}

TEST(the_later_kinds_are_written_only_when_used)
{
    struct grants grants = { 0 };
    assert_contains(written(&grants), "\"method\":[]}");
    assert_ok(grants_read(arena, parse("{'publish':['080'],'project':'write'}"), &grants, &err));
    assert_contains(written(&grants), "[],\"project\":\"write\",\"publish\":[\"80\"]}");
    assert_fails(try_read("{'project':['read']}"), "the choices are");
    assert_fails(try_read("{'publish':['0.0.0.0:80']}"), "a port is");
}
