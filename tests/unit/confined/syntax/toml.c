#include "unit.h"

#include "confined/syntax/syntax.h"

/* toml-test writes each leaf as {"type", "value"}. Only strings are decoded by us. */
static bool agrees(const struct value *value, const struct json *expected)
{
    size_t index = 0;
    if (!value)
        return false;
    if (json_is(json_get(expected, "type"), JSON_STRING))
        return str_is(json_string(json_get(expected, "type")), "string")
                   ? value->type == VALUE_TEXT &&
                         str_equal(value->text, json_string(json_get(expected, "value")))
                   : value->type == VALUE_OTHER;
    if (value->type != (json_is(expected, JSON_ARRAY) ? VALUE_LIST : VALUE_TABLE) ||
        value->items.len != json_count(expected))
        return false;
    JSON_EACH(item, expected)
        if (!agrees(value->type == VALUE_LIST ? value->items.at[index++]
                                              : value_member(value, item->key),
                    item))
            return false;
    return true;
}

static bool passes(struct str name)
{
    struct str stem = str_head(name, name.len - strlen(".toml"));
    const char *path = test_data(str_format(arena, "vectors/toml-test/tests/%.*s", STR_ARG(stem)));
    struct json *expected;
    struct value *root;
    assert_ok(json_read_file(arena, str_format(arena, "%s.json", path), &expected, &err));
    return toml_read(arena, contents(str_format(arena, "%s.toml", path)), &root, &err) == 0 &&
           agrees(root, expected);
}

TEST(the_valid_vectors_of_toml_1_0_are_read)
{
    struct str rest = contents(test_data("vectors/toml-test/tests/files-toml-1.0.0"));
    struct strv failed = { 0 };
    size_t count = 0;
    for (struct str name; str_next(&rest, '\n', &name);) {
        if (!str_starts(name, "valid/") || !str_ends(name, ".toml"))
            continue;
        count++;
        if (!passes(name))
            strv_add(arena, &failed, str_dup(arena, name));
    }
    assert_list(&failed, "");
    assert_true(count > 200);
}

TEST(nothing_in_toml_is_set_twice)
{
    const char *const *texts =
        WORDS("a = 1\na = 2", "a = 1\n\"\\u0061\" = 2", "[a]\n[a]", "a = 1\na.b = 2",
              "a = []\n[[a]]", "[[a]]\n[a]", "\nb = { a = 1, a = 2 }");
    struct value *root;
    for (; *texts; texts++)
        assert_fails(toml_read(arena, str_of(*texts), &root, &err), "2: `a` is set twice");
    assert_ok(toml_read(arena, STR("[a.b]\n[a]\n[[c]]\nd = 1\n[[c]]\nd = 2"), &root, &err));
}

/* Every member but one is wiped, so a search through the members would crash. */
TEST(a_large_table_finds_a_member_without_looking_at_the_others)
{
    struct buf text = { .arena = arena };
    struct value *root;
    for (size_t i = 0; i < 1000; i++)
        buf_printf(&text, "[t%zu]\n", i);
    assert_fails(
        toml_read(arena, str_of(str_format(arena, "%s[t3]", buf_str(&text).ptr)), &root, &err),
        "1001: `t3` is set twice");
    assert_ok(toml_read(arena, buf_str(&text), &root, &err));
    for (size_t i = 0; i < root->items.len; i++)
        if (i != 3)
            root->items.at[i] = NULL;
    assert_int_equal(value_get(root, "t3")->line, 4);
    assert_null(value_get(root, "absent"));
}
