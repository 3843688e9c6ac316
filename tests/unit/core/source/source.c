#include "unit.h"

#include "core/source/source.h"

/* "REQUIREMENTS -> PROGRAM FIRST-ARGUMENT", or the error. */
static const char *reading(const char *line)
{
    struct strv command = { 0 };
    struct strv wanted = { 0 };
    struct source source = { 0 };
    for (struct str rest = str_of(line), word; str_next(&rest, ' ', &word);)
        strv_add(arena, &command, str_dup(arena, word));
    if (source_set_words(arena, &source, command, &err) < 0)
        return err.text;
    struct runner runner = source.runner;
    if (!source_has_packages(&source))
        return source.obstacle ? source.obstacle : "no runner";
    EACH(requirement, runner.requirements)
        strv_add(arena, &wanted, requirement_text(arena, source.kind, requirement, NULL));
    return str_format(arena, "%s -> %s %zu", strv_join(arena, &wanted, " "),
                      runner.program ? runner.program : "(its own)", runner.first_argument);
}

TEST(npx_names_packages_and_perhaps_a_program)
{
    assert_string_equal(reading("npx -y @a/b@latest -y"), "@a/b -> (its own) 3");
    assert_string_equal(reading("/opt/bin/npx a@^1.2"), "a@^1.2 -> (its own) 2");
    assert_string_equal(reading("npx --package=a -p b@2 c d"), "a b@2 -> c 5");
    assert_string_equal(reading("node npx"), "no runner");
}

TEST(other_launchers_of_npm_packages_are_read_as_npx_is)
{
    assert_string_equal(reading("npx -s --loglevel error --yes=true a"), "a -> (its own) 6");
    assert_string_equal(reading("bunx --bun a@1 b"), "a@1 -> (its own) 3");
    assert_string_equal(reading("bun x a"), "a -> (its own) 3");
    assert_string_equal(reading("pnpm --silent --package=a dlx b c"), "a -> b 5");
    assert_string_equal(reading("yarn dlx -q a"), "a -> (its own) 4");
    assert_contains(reading("npx --bun a"), "flag `--bun`");
    assert_contains(reading("pnpm dlx --shell-mode a"), "flag `--shell-mode`");
    for (const char *const *line = WORDS("npm run a", "pnpm --dir a start", "bun a.ts", "npm");
         *line; line++)
        assert_string_equal(reading(*line), "no runner");
}

TEST(npm_exec_keeps_the_flags_before_two_dashes)
{
    assert_string_equal(reading("npm exec a"), "a -> (its own) 3");
    assert_string_equal(reading("npm exec a b"), "a -> (its own) 3");
    assert_string_equal(reading("npm exec -y -- a --b"), "a -> (its own) 5");
    assert_string_equal(reading("npm x a --yes -- --b"), "a -> (its own) 5");
    assert_contains(reading("npm exec a --b"), "put `--` straight after the name");
    assert_contains(reading("npm exec a b -- c"), "put `--` straight after the name");
}

TEST(a_launcher_that_was_local_stays_so_without_frozen_code)
{
    for (const char *const *launcher = WORDS("bunx", "npx"); *launcher; launcher++) {
        struct source source = { 0 };
        struct strv command = { 0 };
        strv_add_all(arena, &command, WORDS(*launcher, "a"));
        assert_int_equal(source_set_words(arena, &source, command, &err), 0);
        source_keep_local(&source);
        assert_int_equal(source.kind, **launcher == 'b' ? SOURCE_LOCAL : SOURCE_NPM);
    }
}

TEST(only_the_servers_own_package_may_be_in_a_repository)
{
    assert_string_equal(reading("npx a/b#v1"), "git+https://github.com/a/b#v1 -> (its own) 2");
    assert_string_equal(reading("uvx --from a[x]@git+https://example.com/a@v1 b"),
                        "a[x]@git+https://example.com/a@v1 -> b 4");
    assert_contains(reading("npx -p a -p github:b/c d"), "only the server's own package");
}

TEST(uvx_puts_the_servers_own_package_first)
{
    assert_string_equal(reading("uvx --with b a[x]@1.0"), "a[x]==1.0 b -> a 4");
    assert_string_equal(reading("uv tool run -w b --from a>=2 c"), "a>=2 b -> c 8");
    assert_string_equal(requirement_package(arena, SOURCE_PYPI, "A_.b2[x]"), "a-b2");
}

static int read_added(const char *count, struct source *out)
{
    const char *text =
        str_format(arena, "{\"command\":[\"npx\",\"a\",\"-b\"],\"added\":%s}", count);
    struct json *object;
    assert_int_equal(json_read(arena, str_of(text), NULL, &object, &err), 0);
    return source_read(arena, object, out, &err);
}

TEST(only_arguments_can_be_counted_as_added)
{
    struct source source = { 0 };
    assert_int_equal(read_added("1", &source), 0);
    source_drop_added(arena, &source);
    assert_string_equal(source_line(arena, &source), "npx a");
    for (const char *const *count = WORDS("0", "2", "-1", "1.5", "\"1\""); *count; count++) {
        assert_int_equal(read_added(*count, &source), -1);
        assert_contains(err.text, "source.added");
    }
}

TEST(only_a_package_from_a_registry_is_taken)
{
    for (const char *const *line =
             WORDS("npx ./a", "npx a/b/c", "npx a.tgz", "npx a@file:b", "npx a@..", "npx @a",
                   "uvx a.whl", "uvx --from https://example.com/a a");
         *line; line++)
        assert_contains(reading(*line), "only a package from a registry");
    assert_contains(reading("npx --registry=x a"), "flag `--registry` cannot be frozen");
    assert_contains(reading("npx -p a ../b"), "one that the package installs");
    assert_contains(reading("npx -y"), "names no package");
}
