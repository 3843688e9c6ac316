#include "app/clients/edit.h"
#include "unit.h"

TEST(the_last_of_a_table_of_dotted_keys_comes_back)
{
    const struct strv top = { 0 };
    struct document doc;
    assert_ok(document_read(arena, SYNTAX_TOML, STR("args = []\nenv.A = 'x'\n"), &doc, &err));
    struct editor e = editor_begin(arena, &doc, &top);
    assert_ok(editor_remove(&e, WORDS("env", "A"), &err));
    assert_str(doc.text, "args = []\n");
    assert_ok(edit_undo(arena, &e.edit, &top, NULL, &doc, &err));
    assert_str(doc.text, "args = []\nenv = { A = 'x' }\n");
}

/* Replaces `args` and hides `secret`. Returns the config as undoing leaves it. */
static struct str hidden_and_undone(enum syntax syntax, const char *text, const char *secret)
{
    const struct strv top = { 0 };
    struct document doc;
    struct value *variables = value_add(arena, NULL, VALUE_TABLE, STR(""), 0);
    value_add_text(arena, variables, "T", secret);
    assert_ok(document_read(arena, syntax, str_of(text), &doc, &err));
    struct editor e = editor_begin(arena, &doc, &top);
    assert_ok(editor_set(&e, WORDS("args"), NULL, value_add_text(arena, NULL, NULL, "new"), &err));
    editor_hide(&e, "T", secret);
    EACH(step, e.edit.steps)
        assert_false(str_find(step->was, STR("Zx")) || str_find(step->bytes, STR("Zx")));
    if (!edit_revert(arena, &e.edit, variables, &doc))
        assert_ok(edit_undo(arena, &e.edit, &top, variables, &doc, &err));
    return doc.text;
}

TEST(a_secret_is_hidden_however_the_config_spells_it)
{
    const char *in_json = "{\"args\": [\"{\\\"password\\\":\\\"Zx\\\\\\\"1\\\"}\"]}";
    const char *literal = "args = ['{\"password\":\"Zx\\\"1\"}']\n";
    assert_str(hidden_and_undone(SYNTAX_JSONC, in_json, "Zx\\\"1"), in_json);
    assert_str(hidden_and_undone(SYNTAX_TOML, literal, "Zx\\\"1"), literal);
    assert_str(hidden_and_undone(SYNTAX_JSONC, "{\"args\": [\"pwd=Zx\\u0026\\/\"]}", "Zx&/"),
               "{\"args\": [\"pwd=Zx&/\"]}");
}
