#include "unit.h"

#include "core/pin/source.h"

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
        return "no runner";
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
             WORDS("npx ./a", "npx a/b", "npx a.tgz", "npx a@file:b", "npx a@..", "npx @a",
                   "uvx a.whl", "uvx --from git+https://example.com/a a");
         *line; line++)
        assert_contains(reading(*line), "only a package from a registry");
    assert_contains(reading("npx --registry=x a"), "flag `--registry` cannot be frozen");
    assert_contains(reading("npx -p a ../b"), "one that the package installs");
    assert_contains(reading("npx -y"), "names no package");
}
