#include "app/clients/document.h"
#include "core/message/config.h"
#include "unit.h"

static struct strv path_of(const char *keys)
{
    struct strv path = { 0 };
    for (struct str rest = str_of(keys), key; str_next(&rest, '/', &key);)
        strv_add(arena, &path, str_dup(arena, key));
    return path;
}

TEST(an_addition_follows_its_neighbours_and_its_removal_gives_back_the_bytes)
{
    static const struct {
        enum syntax syntax;
        const char *before, *path, *after;
    } cases[] = {
        { SYNTAX_JSONC, "{'a':1}", "n", "{'a':1, 'n': 'v'}" },
        { SYNTAX_JSONC, "{\r\n\t'a': 1,\r\n}", "n", "{\r\n\t'a': 1,\r\n\t'n': 'v',\r\n}" },
        { SYNTAX_JSONC, "{}", "n", "{\n  'n': 'v'\n}" },
        { SYNTAX_JSONC, "{ // a, b\n}", "n", "{ // a, b\n  'n': 'v'\n}" },
        { SYNTAX_JSONC, "{ 'a': {} }", "a/n", "{ 'a': { 'n': 'v' } }" },
        { SYNTAX_TOML, "[t]\na = 1 # one\n[u]\n", "t/n", "[t]\na = 1 # one\nn = 'v'\n[u]\n" },
        { SYNTAX_TOML, "[t]", "t/n m", "[t]\n'n m' = 'v'" },
        { SYNTAX_TOML, "t . a = 1\r\n", "t/n", "t . a = 1\r\nt . n = 'v'\r\n" },
        { SYNTAX_TOML, "t = { u.a = 1, b = 2 }", "t/u/n", "t = { u.a = 1, u.n = 'v', b = 2 }" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct strv path = path_of(cases[i].path);
        struct document doc;
        assert_ok(
            document_read(arena, cases[i].syntax, str_of(quoted(cases[i].before)), &doc, &err));
        assert_ok(
            document_set(arena, &doc, &path, NULL, value_add_text(arena, NULL, NULL, "v"), &err));
        assert_str(doc.text, quoted(cases[i].after));
        assert_ok(document_remove(arena, &doc, &path, &err));
        assert_str(doc.text, quoted(cases[i].before));
    }
}

TEST(a_removal_leaves_the_comments)
{
    static const struct {
        enum syntax syntax;
        const char *before, *path, *after;
    } cases[] = {
        { SYNTAX_JSONC, "{'a': 1, 'b': 2}", "a", "{'b': 2}" },
        { SYNTAX_JSONC, "{'a': 1 /* , */, 'b': 2}", "a", "{ /* , */ 'b': 2}" },
        { SYNTAX_JSONC, "{'a': 1, // x,\n 'b': 2}", "b", "{'a': 1 // x,\n }" },
        { SYNTAX_JSONC, "{'a': 1, // x\n 'b': 2\n}", "b", "{'a': 1 // x\n}" },
        { SYNTAX_TOML, "a = ['#', # x,\n 'y']", "a/1", "a = ['#' # x,\n ]" },
        { SYNTAX_TOML, "a = 1\n[t] # x\nb = 2\n[t.u]\nc = 3\n", "t", "a = 1\n # x\n" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct strv path = path_of(cases[i].path);
        struct document doc;
        assert_ok(
            document_read(arena, cases[i].syntax, str_of(quoted(cases[i].before)), &doc, &err));
        assert_ok(document_remove(arena, &doc, &path, &err));
        assert_str(doc.text, quoted(cases[i].after));
    }
}

TEST(an_edit_that_would_not_read_back_changes_nothing)
{
    struct strv path = path_of("a");
    struct document doc;
    assert_ok(document_read(arena, SYNTAX_TOML, STR("a = 1"), &doc, &err));
    assert_fails(document_set(arena, &doc, &path, NULL, &(struct value){ .raw = STR("[") }, &err),
                 "would damage it");
    assert_str(doc.text, "a = 1");
}

static int read_toml(const char *text, struct document *doc)
{
    return document_read(arena, SYNTAX_TOML, str_of(text), doc, &err);
}

TEST(a_fault_is_told_from_a_bound_and_the_next_file_is_read_after_either)
{
    struct document doc;
    assert_fails(read_toml("\na = ", &doc), "line 2: this is not TOML");
    assert_int_equal(err.reason, ERR_MALFORMED);
    assert_ok(read_toml(str_format(arena, "%sa = 1", repeat("a.", CONFIG_DEPTH_MAX - 2)), &doc));
    assert_fails(read_toml(str_format(arena, "%sa = 1", repeat("a.", CONFIG_DEPTH_MAX - 1)), &doc),
                 "line 1: it is nested more than 256 deep");
    assert_int_equal(err.reason, ERR_OTHER);
    assert_ok(read_toml("a = 1", &doc));
}
