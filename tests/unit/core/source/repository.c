#include "unit.h"

#include "core/source/repository.h"

/* "URL REF PATH", or the error. */
static const char *reading(enum repository_syntax syntax, const char *text)
{
    struct repository read;
    struct repository again;
    if (repository_parse(arena, syntax, text, &read, &err) < 0)
        return err.text;
    text = repository_text(arena, syntax, &read);
    assert_int_equal(repository_parse(arena, syntax, text, &again, &err), 0);
    assert_string_equal(repository_text(arena, syntax, &again), text);
    return str_format(arena, "%s %s %s", read.url, read.ref ? read.ref : "-",
                      read.path ? read.path : "-");
}

TEST(a_ref_follows_an_at_sign_in_the_path)
{
    const char *const cases[][2] = {
        { "git+https://h/a.git", "https://h/a.git - -" },
        { "git+ssh://git@h/a@fix/b#c/d/", "ssh://git@h/a fix/b c/d" },
        { "git+https://h/a@v1#egg=a&subdirectory=b", "https://h/a v1 b" },
        { "git+file:///@scope/a", "file:///@scope/a - -" },
        { "github:a/b@v1", "https://github.com/a/b v1 -" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(reading(REPOSITORY_PLAIN, cases[i][0]), cases[i][1]);
}

TEST(for_npm_a_ref_follows_a_hash)
{
    const char *const cases[][2] = {
        { "a/b", "https://github.com/a/b - -" },
        { "https://gitlab.com/a/b.git#v1", "https://gitlab.com/a/b.git v1 -" },
        { "git+ssh://git@h:a/b#v1::path:/c", "ssh://git@h:a/b v1 c" },
        { "git://h/a#path:b", "git://h/a - b" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(reading(REPOSITORY_NPM, cases[i][0]), cases[i][1]);
    for (const char *const *text = WORDS("a", "@a/b", "./a", "a/b.tgz", "https://h/a/b"); *text;
         text++)
        assert_false(repository_is_named(REPOSITORY_NPM, *text));
    assert_false(repository_is_named(REPOSITORY_PLAIN, "a/b"));
}

TEST(nothing_in_a_name_can_steer_git)
{
    const char *const cases[][2] = {
        { "git+ext::sh", "starts with https://" },
        { "git+--upload-pack=a", "starts with https://" },
        { "git+file://a/b", "starts with https://" },
        { "git+https:///a", "starts with https://" },
        { "git+ssh://-oa/b", "must be plain" },
        { "git+https://h/${A}", "must be plain" },
        { "git+https://h/a/../b", "must be plain" },
        { "git+https://token@h/a", "no credentials" },
        { "git+ssh://a:b@h/a", "no credentials" },
        { "git+https://h/a@--b", "a branch or a tag" },
        { "git+https://h/a@b:c", "a branch or a tag" },
        { "git+https://h/a@", "a branch or a tag" },
        { "git+https://h/a#../b", "a folder inside it" },
        { "git+https://h/a#//b", "a folder inside it" },
        { "git+https://h/a#.git", "a folder inside it" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(reading(REPOSITORY_PLAIN, cases[i][0]), cases[i][1]);
}
