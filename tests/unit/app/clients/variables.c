#include "app/clients/variables.h"
#include "unit.h"

static const char *verdict(enum expansion expansion, const char *path)
{
    struct variable variable = { "PATH", .written = path };
    return env_overrides_gate(arena, &variable, expansion, "/srv/app") ? "steers" : path;
}

TEST(a_path_that_cannot_lead_into_the_project_is_safe)
{
    for (const char *const *path = WORDS("${PATH}:/usr/local/bin", "/opt/homebrew/bin/:/usr/bin",
                                         "${HOME}/.local/bin:${HOME}/bin:${PATH}");
         *path; path++)
        assert_string_equal(verdict(EXPANDS_BRACES, *path), *path);
    assert_string_equal(verdict(EXPANDS_EDITOR, "${userHome}/.a:${env:PATH}"),
                        "${userHome}/.a:${env:PATH}");
    assert_string_equal(verdict(EXPANDS_SHELL, "$PATH:/bin"), "$PATH:/bin");
}

TEST(any_other_path_steers)
{
    for (const char *const *path =
             WORDS("./bin:/usr/bin", "${PATH}:bin", "/usr/bin:", ":/usr/bin", "", "/srv/app/bin",
                   "/srv/x/../app", "/proc/self/cwd", "${PWD}/bin", "${TOOLS}", "${PATH:-.}",
                   "${PATH}/..", "${HOME}/app/bin", "${HOME}/./app", "~/.local/bin", "$", "$PATH");
         *path; path++)
        assert_string_equal(verdict(EXPANDS_BRACES, *path), "steers");
    assert_string_equal(verdict(EXPANDS_NOTHING, "${PATH}:/bin"), "steers");
    assert_string_equal(verdict(EXPANDS_EDITOR, "${PATH}:/bin"), "steers");
}

static enum reference_kind first_kind(size_t default_length)
{
    struct str rest = str_of(str_format(arena, "${A:-%s}", repeat("x", default_length)));
    struct piece piece;
    assert_true(piece_next(arena, EXPANDS_BRACES, &rest, &piece));
    return piece.kind;
}

TEST(the_search_for_the_end_of_a_reference_is_bounded)
{
    assert_int_equal(first_kind(4 * KIB - strlen("${A:-}")), REFERENCE_VARIABLE);
    assert_int_equal(first_kind(4 * KIB - strlen("${A:-}") + 1), REFERENCE_NONE);
}
