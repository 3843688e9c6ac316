#include "unit.h"

#include "core/pin/portable.h"

static const char *variable(const void *context, const char *name)
{
    (void)context;
    return strcmp(name, "SET") == 0 ? "${EMPTY}" : strcmp(name, "EMPTY") == 0 ? "" : NULL;
}

static const struct machine machine = { "/home/ann", "/home/ann/app", .variable = variable };

static const char *expanded(const struct machine *on, const char *word)
{
    const char *text;
    return portable_expand(arena, on, word, &text, &err) < 0 ? err.text : text;
}

TEST(a_path_starts_from_the_workspace_or_else_the_home)
{
    assert_string_equal(portable_path(arena, &machine, "/home/ann/app/a"), "${workspace}/a");
    assert_string_equal(portable_path(arena, &machine, "/home/ann/apple"), "~/apple");
    assert_string_equal(portable_path(arena, &machine, "/home/ann"), "~");
    assert_string_equal(portable_path(arena, &machine, "/home/anna"), "/home/anna");
    assert_string_equal(portable_path(arena, &(struct machine){ .home = "/" }, "/etc"), "/etc");
}

TEST(any_path_expands_back_to_itself)
{
    const char *const pieces[] = { "$", "{", "}", "SET", "${", "~", "/x", ":-" };
    for (int round = 0; round < 2000; round++) {
        struct buf path = { .arena = arena };
        buf_puts(&path, round % 2 ? "/home/ann/app/x" : "/x");
        for (int i = 0; i < 6; i++)
            buf_puts(&path, pieces[random_below(COUNT_OF(pieces))]);
        const char *text = buf_str(&path).ptr;
        assert_string_equal(expanded(&machine, portable_path(arena, &machine, text)), text);
    }
}

TEST(a_value_is_not_expanded_again)
{
    assert_string_equal(expanded(&machine, "a${SET}b"), "a${EMPTY}b");
}

TEST(a_default_stands_in_for_an_unset_or_empty_variable)
{
    assert_string_equal(expanded(&machine, "${UNSET:-a}${EMPTY:-b}${UNSET:-}${EMPTY}"), "ab");
    assert_contains(expanded(&machine, "${UNSET}"), "UNSET is not set");
    assert_contains(expanded(&(struct machine){ .home = "/" }, "${workspace}"),
                    "only in a project");
}

TEST(what_is_no_reference_is_itself)
{
    for (const char *const *word = WORDS("$SET", "${", "${}", "${1}", "~ann", "a/~"); *word; word++)
        assert_string_equal(expanded(&machine, *word), *word);
}

TEST(the_variables_in_use_are_listed_once)
{
    struct strv names = { 0 };
    portable_variables(arena, "${A}${workspace}$${C}${B:-x}${A}", &names);
    assert_list(&names, "A; B");
}
