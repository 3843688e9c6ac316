#include "clients/edit.h"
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
