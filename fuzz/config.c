/* Clients' configs, and edits to them. The first byte chooses JSON or TOML, the next two a table
 * and one of its members, and the fourth the edit. */
#include "fuzz.h"

#include "app/clients/edit.h"
#include "app/clients/variables.h"
#include "confined/syntax/syntax.h"

#define DEPTH_MAX 8

struct table {
    struct strv path;
    const struct value *value;
};

typedef VEC(struct table) table_list;

/* Takes the place of app/clients/config_worker.c, so that the fuzzer sees into the parsers. */
int config_ask(struct arena *replies, struct msg request, struct msg reply, struct error *failure)
{
    struct responder responder = { .rows = config_requests };
    struct buf asked = { .arena = replies };
    struct buf answered = { .arena = replies };
    msg_add(&asked, request);
    if (msg_answer(&responder, buf_str(&asked), SIZE_MAX, &answered, failure) < 0)
        return -1;
    struct str bundle = buf_str(&answered);
    REQUIRE(msg_take(replies, &bundle, reply, failure) == 0);
    return 0;
}

static void find_tables(const struct value *value, const struct strv *path, table_list *out)
{
    if (value->type == VALUE_TABLE)
        VEC_ADD(arena, out, { *path, value });
    for (size_t i = 0; i < value->items.len && path->len < DEPTH_MAX; i++) {
        const struct value *item = value->items.at[i];
        struct strv below = strv_copy(arena, path);
        strv_add(arena, &below,
                 value->type == VALUE_LIST ? str_format(arena, "%zu", i)
                                           : str_dup(arena, item->key));
        if (!str_find(item->key, STR("\0")))
            find_tables(item, &below, out);
    }
}

/* Whether `b` holds all that `a` does, but for `edited`. An emptied table may vanish. */
static bool keeps(const struct value *a, const struct value *b, const struct value *edited)
{
    if (a == edited)
        return true;
    if ((b || a->type != VALUE_TABLE) && (!b || a->type != b->type))
        return false;
    if (a->type == VALUE_TEXT || a->type == VALUE_OTHER)
        return str_equal(a->text, b->text);
    if (a->type == VALUE_LIST && a->items.len != b->items.len)
        return false;
    for (size_t i = 0; i < a->items.len; i++) {
        const struct value *item = a->items.at[i];
        if (!keeps(item, a->type == VALUE_LIST ? b->items.at[i] : value_member(b, item->key),
                   edited))
            return false;
    }
    return true;
}

/* However a client spells its variables, the pieces of a string add up to it. */
static void check_references(struct str text)
{
    for (enum expansion expansion = 0; expansion <= EXPANDS_OPENCODE; expansion++) {
        struct str rest = fuzz_exact(text);
        size_t len = 0;
        for (struct piece piece; piece_next(arena, expansion, &rest, &piece); len += piece.text.len)
            REQUIRE(piece.text.len &&
                    str_equal(piece.text, str_head(str_from(text, len), piece.text.len)));
        REQUIRE(len == text.len);
    }
}

static int edit(struct editor *editor, const char *key, unsigned choice)
{
    const char *text = "a \"new\" \\ value\n";
    const struct value *value = value_add_text(arena, NULL, "", text);
    switch (choice % 4) {
    case 0:
        if (editor_set(editor, WORDS(key), choice & 4 ? "command" : NULL, value, &err) < 0)
            return -1;
        REQUIRE(str_is(value_text(editor_find(editor, WORDS(key))), text));
        return 0;
    case 1:
        if (editor_remove(editor, WORDS(key), &err) < 0)
            return -1;
        REQUIRE(!editor_find(editor, WORDS(key)));
        return 0;
    case 2:
        return editor_open(editor, WORDS(key), NULL, VALUE_LIST, &err) < 0
                   ? -1
                   : editor_append(editor, WORDS(key), value, &err);
    default:
        return editor_open(editor, WORDS(key), NULL, VALUE_TABLE, &err) < 0
                   ? -1
                   : editor_set(editor, WORDS(key, "a.b"), NULL, value, &err);
    }
}

FUZZ(config)
{
    const unsigned char *choices = (const unsigned char *)input.ptr;
    struct document before;
    table_list tables = { 0 };
    if (input.len < 4 || document_read(arena, choices[0] & 1 ? SYNTAX_TOML : SYNTAX_JSONC,
                                       str_from(input, 4), &before, &err) < 0)
        return;
    find_tables(before.root, &(struct strv){ 0 }, &tables);
    REQUIRE(tables.len > 0);
    const struct table *table = &tables.at[choices[1] % tables.len];
    size_t member = choices[2] % (table->value->items.len + 1);
    const char *key = member ? str_dup(arena, table->value->items.at[member - 1]->key) : "new";
    const struct value *edited = value_get(table->value, key);
    check_references(value_text(edited));

    struct document after = before;
    struct editor editor = editor_begin(arena, &after, &table->path);
    int status = edit(&editor, key, choices[3]);
    REQUIRE(editor.edit.steps.len || str_equal(before.text, after.text));
    REQUIRE(keeps(before.root, after.root, edited));
    if (status < 0 || !before.root->items.len)
        return;

    struct document reverted = after;
    REQUIRE(edit_revert(arena, &editor.edit, NULL, &reverted));
    REQUIRE(str_equal(before.text, reverted.text));
    if (document_find(&after, &table->path) &&
        edit_undo(arena, &editor.edit, &table->path, NULL, &after, &err) == 0)
        REQUIRE(keeps(before.root, after.root, NULL));
}
