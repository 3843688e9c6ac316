/* The YAML at the head of a Markdown file. */
#include <yaml.h>

#include "confined/scan/source.h"

#define NESTING_MAX 32
#define VALUES_MAX 100000 /* aliases can make a few lines stand for billions */

struct yaml_loading {
    struct arena *arena;
    yaml_document_t document;
    size_t first_line, values;
};

static struct str scalar_of(struct yaml_loading *l, const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return STR("");
    return str_copy(
        l->arena, (struct str){ (const char *)node->data.scalar.value, node->data.scalar.length });
}

static bool add_node(struct yaml_loading *l, const yaml_node_t *node, const yaml_node_t *key,
                     struct value *parent, size_t depth);

static bool add_pairs(struct yaml_loading *l, const yaml_node_t *map, struct value *table,
                      size_t depth)
{
    const yaml_node_pair_t *end = map->data.mapping.pairs.top;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start; pair < end; pair++)
        if (!add_node(l, yaml_document_get_node(&l->document, pair->value),
                      yaml_document_get_node(&l->document, pair->key), table, depth + 1))
            return false;
    return true;
}

static bool add_node(struct yaml_loading *l, const yaml_node_t *node, const yaml_node_t *key,
                     struct value *parent, size_t depth)
{
    struct str name = key ? scalar_of(l, key) : STR("");
    if (depth > NESTING_MAX || ++l->values > VALUES_MAX)
        return false;
    if (node->type == YAML_MAPPING_NODE && str_is(name, "<<"))
        return add_pairs(l, node, parent, depth);

    struct value *value = value_add(l->arena, parent, VALUE_TEXT, name,
                                    l->first_line + (key ? key : node)->start_mark.line);
    value->text = scalar_of(l, node);
    if (node->type == YAML_MAPPING_NODE) {
        value->type = VALUE_TABLE;
        return add_pairs(l, node, value, depth);
    }
    if (node->type != YAML_SEQUENCE_NODE)
        return true;
    value->type = VALUE_LIST;
    for (yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++)
        if (!add_node(l, yaml_document_get_node(&l->document, *item), NULL, value, depth + 1))
            return false;
    return true;
}

/* Adds the keys of a YAML mapping to `table`: all of them, or none. */
static bool load(struct arena *arena, struct str text, size_t line, struct value *table)
{
    struct yaml_loading l = { .arena = arena, .first_line = line };
    size_t before = table->items.len;
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        memory_exhausted();
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.ptr, text.len);
    bool loaded = yaml_parser_load(&parser, &l.document);
    if (parser.error == YAML_MEMORY_ERROR)
        memory_exhausted(); /* or sound YAML would be read as if it were not */
    yaml_parser_delete(&parser);
    if (!loaded)
        return false;
    const yaml_node_t *root = yaml_document_get_root_node(&l.document);
    loaded = root && root->type == YAML_MAPPING_NODE && add_pairs(&l, root, table, 0);
    yaml_document_delete(&l.document);
    if (!loaded)
        table->items.len = before;
    return loaded;
}

static size_t indent_of(struct str line)
{
    size_t indent = 0;
    while (indent < line.len && (line.ptr[indent] == ' ' || line.ptr[indent] == '\t'))
        indent++;
    return indent;
}

/* Takes a line off `rest`, with the lines that are indented under it. */
static struct str next_entry(struct str *rest, size_t *lines)
{
    struct str start = *rest;
    size_t indent = indent_of(start);
    for (struct str line, ahead = start; str_next(&ahead, '\n', &line); *rest = ahead, ++*lines) {
        struct str content = str_trim(line);
        if (line.ptr != start.ptr && content.len && indent_of(line) <= indent &&
            !str_starts(content, "- ") && !str_only(str_head(content, 1), "#]}"))
            break;
    }
    return str_head(start, start.len - rest->len);
}

static struct str folded(struct arena *arena, struct str text)
{
    struct buf out = { .arena = arena };
    for (struct str line; str_next(&text, '\n', &line); buf_putc(&out, ' '))
        buf_add(&out, str_trim(line));
    return str_trim(buf_str(&out));
}

/* As clients do, takes all that follows a key's colon as its text. */
static void load_leniently(struct arena *arena, struct str text, size_t line, struct value *table,
                           size_t depth)
{
    for (size_t next = line; text.len; line = next) {
        struct str entry = next_entry(&text, &next);
        struct str key, first;
        if (load(arena, entry, line, table))
            continue;
        if (!str_find(entry, STR(":")) || !str_next(&entry, ':', &key))
            continue;
        struct value *value = value_add(arena, table, VALUE_TEXT, str_trim(key), line);
        value->text = folded(arena, entry);
        if (depth == 0 && str_next(&entry, '\n', &first) && !str_trim(first).len &&
            !str_is(value->key, "description")) {
            load_leniently(arena, entry, line + 1, value, depth + 1);
            value->type = value->items.len ? VALUE_TABLE : VALUE_TEXT;
        }
    }
}

static bool is_fence(struct str line)
{
    return str_starts(line, "---") && str_is(str_trim(line), "---");
}

struct markdown markdown_read(struct arena *arena, struct str text)
{
    struct markdown out = { value_add(arena, NULL, VALUE_TABLE, STR(""), 1), text, 1 };
    struct str rest = text, line = { 0 };
    size_t first = 1;
    while (!str_trim(line).len && str_next(&rest, '\n', &line))
        first++;
    if (!is_fence(line))
        return out;

    struct str yaml = rest;
    for (size_t number = first; str_next(&rest, '\n', &line); number++) {
        if (!is_fence(line))
            continue;
        yaml = str_head(yaml, (size_t)(line.ptr - yaml.ptr));
        if (!load(arena, yaml, first, out.keys))
            load_leniently(arena, yaml, first, out.keys, 0);
        out.body = rest;
        out.body_line = number + 1;
        break;
    }
    return out;
}
