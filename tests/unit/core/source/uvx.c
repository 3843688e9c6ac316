#include "unit.h"

#include "core/source/source.h"

static struct source source;

/* "OWN-PACKAGE PROGRAM FIRST-ARGUMENT", or why the command cannot be frozen. */
static const char *reading(const char *line)
{
    struct strv command = { 0 };
    source = (struct source){ 0 };
    for (struct str rest = str_of(line), word; str_next(&rest, ' ', &word);)
        strv_add(arena, &command, str_dup(arena, word));
    if (source_set_words(arena, &source, command, &err) < 0)
        return err.text;
    if (!source_has_packages(&source))
        return source.obstacle ? source.obstacle : "local";
    const char *own = source_package(arena, &source);
    return str_format(arena, "%s %s %s", own ? own : "-", source.runner.program,
                      str_of(command.at[source.runner.first_argument]).ptr);
}

TEST(flags_that_change_no_package_are_passed_over)
{
    assert_string_equal(reading("uvx -n -U --no-config --system-certs a -n"), "a a -n");
    assert_string_equal(reading("uvx --refresh-package a --color=never a b"), "a a b");
    assert_string_equal(reading("uv -q tool run --from a b c"), "a b c");
    assert_string_equal(reading("pipx run --no-cache --spec a==1 b c"), "a b c");
    assert_contains(reading("uvx --index-url https://example.com a"), "flag `--index-url`");
    assert_contains(reading("pipx run --pip-args=-e a"), "pip's own configuration");
    assert_contains(reading("uv run --env-file .env a"), "with --env");
}

TEST(a_python_is_named_by_its_version_and_never_by_its_path)
{
    for (const char *const *name = WORDS("3.12", "python3.12", "cpython@3.12"); *name; name++) {
        assert_string_equal(reading(str_format(arena, "uvx -p %s a b", *name)), "a a b");
        assert_string_equal(source.runner.python, "3.12");
    }
    assert_contains(reading("uvx --python ./python3.12 a"), "flag `--python`");
}

TEST(uv_run_runs_a_script_a_module_or_a_program)
{
    assert_string_equal(reading("uv --directory d run --frozen a.py b"), "- python a.py");
    assert_string_equal(source.runner.uv.directory, "d");
    assert_string_equal(reading("uv run --project=p --extra e -m a b"), "- python a");
    assert_string_equal(source.runner.uv.for_lock.at[0], "--extra=e");
    assert_string_equal(reading("uv run --with a python3 -m b"), "- python -m");
    assert_string_equal(reading("uv run --with a --with B[cli] b run"), "b b run");
    assert_string_equal(reading("uvx --from . a b"), "- a b");
    assert_string_equal(reading("pipx run a.py"), "- python a.py");
    assert_string_equal(reading("uv sync"), "local");
    assert_string_equal(reading("uv"), "local");
    assert_contains(reading("uv run"), "names nothing to run");
    assert_contains(reading("uv run /bin/sh"), "one that the packages install");
    assert_contains(reading("uv run https://example.com/a.py"), "a script at a URL");
}
