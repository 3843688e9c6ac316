#include "confined/syntax/syntax.h"

#include <stdlib.h>

#define DEPTH_MAX 2000

static void *allocate(size_t size)
{
    return memory_resize(NULL, size);
}

static void *allocate_zeroed(size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size))
        memory_exhausted();
    return memset(allocate(size), 0, size);
}

TSTree *syntax_parse(const TSLanguage *language, struct str text)
{
    ts_set_allocator(allocate, allocate_zeroed, memory_resize, free); /* the usual ones abort */
    TSParser *parser = ts_parser_new();
    if (!ts_parser_set_language(parser, language))
        abort();
    TSTree *tree =
        ts_parser_parse_string(parser, NULL, text.len ? text.ptr : "", (uint32_t)text.len);
    ts_parser_delete(parser);
    if (!tree)
        abort();
    return tree;
}

void syntax_free(TSTree **tree)
{
    ts_tree_delete(*tree);
}

size_t syntax_fault(const TSTree *tree)
{
    if (!ts_node_has_error(ts_tree_root_node(tree)))
        return 0;
    TSTreeCursor cursor = ts_tree_cursor_new(ts_tree_root_node(tree));
    TSNode fault = ts_tree_cursor_current_node(&cursor);
    for (bool more = ts_tree_cursor_goto_first_child(&cursor); more;) {
        TSNode node = ts_tree_cursor_current_node(&cursor);
        if (ts_node_has_error(node)) {
            fault = node;
            more = ts_tree_cursor_goto_first_child(&cursor);
        } else {
            more = ts_tree_cursor_goto_next_sibling(&cursor);
        }
    }
    ts_tree_cursor_delete(&cursor);
    return node_line(fault);
}

TSTree *syntax_parse_code(const TSLanguage *language, const struct scanned_file *source)
{
    TSTree *tree = syntax_parse(language, source->text);
    size_t line = syntax_fault(tree);
    if (line)
        source_see(source, CAPABILITY_UNSCANNED, line, STR("code that does not parse"));
    return tree;
}

struct place_walk {
    const struct scanned_file *source;
    TSTreeCursor cursor;
    const struct place **last;
};

/* Returns whether the node is named. Steps are slow, so none is taken after the last such child. */
static bool walk_from(struct place_walk *w, const struct place *up, size_t depth)
{
    TSNode node = ts_tree_cursor_current_node(&w->cursor);
    if (!ts_node_is_named(node))
        return false;
    if (depth == DEPTH_MAX) {
        source_see(w->source, CAPABILITY_UNSCANNED, node_line(node), STR("code nested too deeply"));
        return true;
    }
    struct place *place = ARENA_NEW(w->source->arena, struct place);
    const char *field = ts_tree_cursor_current_field_name(&w->cursor);
    *place = (struct place){ node, ts_node_type(node), field ? field : "", up, NULL };
    *w->last = place;
    w->last = &place->next;
    uint32_t left = ts_node_named_child_count(node);
    if (!left || !ts_tree_cursor_goto_first_child(&w->cursor))
        return true;
    do
        left -= walk_from(w, place, depth + 1);
    while (left && ts_tree_cursor_goto_next_sibling(&w->cursor));
    ts_tree_cursor_goto_parent(&w->cursor);
    return true;
}

const struct place *syntax_places(const struct scanned_file *source, const TSTree *tree)
{
    const struct place *first = NULL;
    struct place_walk w = { source, ts_tree_cursor_new(ts_tree_root_node(tree)), &first };
    walk_from(&w, NULL, 0);
    ts_tree_cursor_delete(&w.cursor);
    return first;
}

/* A node's type is tested dozens of times. Both strings are constants, so the cache is keyed by
 * their addresses. Only workers with one thread come here. A thread-local table would be cleared at
 * every start of the program. */
static inline bool type_is(const char *type, const char *types)
{
    static struct {
        const char *type, *types;
        bool is;
    } answers[1024];
    size_t at =
        ((uintptr_t)type * 31 + (uintptr_t)types) * 0x9e3779b1 >> 16 & (COUNT_OF(answers) - 1);
    if (answers[at].type != type || answers[at].types != types) {
        answers[at].type = type;
        answers[at].types = types;
        answers[at].is = word_in(str_of(type), types);
    }
    return answers[at].is;
}

bool node_is(TSNode node, const char *types)
{
    return !ts_node_is_null(node) && type_is(ts_node_type(node), types);
}

bool place_is(const struct place *place, const char *types)
{
    return place && type_is(place->type, types);
}

bool place_is_field(const struct place *place, const char *field, const char *types)
{
    return place_is(place->up, types) && strcmp(place->field, field) == 0;
}

/* tree-sitter finds a field's number by comparing names, so the numbers are cached as types are. */
TSNode node_field(TSNode node, const char *field)
{
    static struct {
        const TSLanguage *language;
        const char *field;
        TSFieldId id;
    } numbers[128];
    if (ts_node_is_null(node))
        return node;
    const TSLanguage *language = ts_node_language(node);
    size_t at = (uintptr_t)field * 0x9e3779b1 >> 16 & (COUNT_OF(numbers) - 1);
    if (numbers[at].language != language || numbers[at].field != field) {
        numbers[at].language = language;
        numbers[at].field = field;
        numbers[at].id = ts_language_field_id_for_name(language, field, (uint32_t)strlen(field));
    }
    return ts_node_child_by_field_id(node, numbers[at].id);
}

struct str node_text(const struct scanned_file *source, TSNode node)
{
    if (ts_node_is_null(node))
        return STR("");
    return str_from(str_head(source->text, ts_node_end_byte(node)), ts_node_start_byte(node));
}

size_t node_line(TSNode node)
{
    return (size_t)ts_node_start_point(node).row + 1;
}

node_list node_children(struct arena *arena, TSNode node)
{
    node_list children = { 0 };
    if (ts_node_is_null(node))
        return children;
    TSTreeCursor cursor = ts_tree_cursor_new(node);
    for (bool more = ts_tree_cursor_goto_first_child(&cursor); more;
         more = ts_tree_cursor_goto_next_sibling(&cursor)) {
        TSNode child = ts_tree_cursor_current_node(&cursor);
        if (ts_node_is_named(child) && !node_is(child, "comment"))
            VEC_ADD(arena, &children, child);
    }
    ts_tree_cursor_delete(&cursor);
    return children;
}

/* A cursor takes each step at once, where ts_node_named_child() would start again each time. */
static TSNode child_past_comments(TSNode node, size_t index)
{
    TSNode found = NO_NODE;
    TSTreeCursor cursor = ts_tree_cursor_new(node);
    for (bool more = ts_tree_cursor_goto_first_child(&cursor); more && ts_node_is_null(found);
         more = ts_tree_cursor_goto_next_sibling(&cursor)) {
        TSNode child = ts_tree_cursor_current_node(&cursor);
        if (ts_node_is_named(child) && !node_is(child, "comment") && index-- == 0)
            found = child;
    }
    ts_tree_cursor_delete(&cursor);
    return found;
}

TSNode node_child(TSNode node, size_t index)
{
    uint32_t count = ts_node_is_null(node) ? 0 : ts_node_named_child_count(node);
    for (uint32_t i = 0; i < count; i++) {
        TSNode child = ts_node_named_child(node, i);
        if (node_is(child, "comment"))
            return child_past_comments(node, index);
        if (i == index)
            return child;
    }
    return NO_NODE;
}
