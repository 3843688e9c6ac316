#include "unit.h"

#include "app/report/table.h"

static const char *drawn(const struct table *table, size_t width)
{
    struct screen screen = { .out.arena = arena, .width = width };
    table_show(table, &screen);
    return buf_str(&screen.out).ptr;
}

TEST(a_list_that_does_not_fit_says_how_much_is_left_out)
{
    struct table table = table_begin(arena, WORDS("#", "Hosts"));
    struct strv hosts = { 0 };
    strv_add_all(arena, &hosts, WORDS("a.example", "b.example", "c.example"));
    table_row(&table, 1);
    table_cell(&table, STYLE_PLAIN, "1");
    table_list(&table, STYLE_PLAIN, hosts);
    assert_string_equal(drawn(&table, 34), "#  Hosts\n1  a.example, b.example, c.example\n");
    assert_string_equal(drawn(&table, 33), "#  Hosts\n1  a.example, b.example, +1 more\n");
    assert_string_equal(drawn(&table, 12), "#  Hosts\n1  a.exa… +2\n");
}

TEST(a_cell_runs_on_below_itself_and_is_cut_only_at_a_terminal)
{
    struct table table = table_begin(arena, WORDS("#", "Text"));
    table_row(&table, 2);
    table_cell(&table, STYLE_PLAIN, "1");
    table_cell(&table, STYLE_PLAIN, "one two\n2 漢字漢字漢字");
    assert_string_equal(drawn(&table, 13), "#  Text\n1  one two\\n2\n   漢字漢字…\n");
    assert_string_equal(drawn(&table, 0), "#  Text\n1  one two\\n2 漢字漢字漢字\n");
}
