#include "base/json/tree.h"

#define UNINDEXED_MAX 16

struct value *value_add(struct arena *arena, struct value *parent, enum value_type type,
                        struct str key, size_t line)
{
    struct value *value = ARENA_NEW(arena, struct value);
    *value = (struct value){ .type = type, .line = line, .key = key };
    if (!parent)
        return value;
    size_t indexed = parent->items.len;
    VEC_ADD(arena, &parent->items, value);
    if (!parent->index && parent->type == VALUE_TABLE && parent->items.len > UNINDEXED_MAX) {
        parent->index = ARENA_NEW(arena, struct hashmap);
        parent->index->arena = arena;
        indexed = 0;
    }
    for (; parent->index && indexed < parent->items.len; indexed++)
        *hashmap_at(parent->index, parent->items.at[indexed]->key) = indexed + 1;
    return value;
}

struct value *value_add_text(struct arena *arena, struct value *parent, const char *key,
                             const char *text)
{
    struct value *value = value_add(arena, parent, VALUE_TEXT, str_of(key), 0);
    value->text = str_of(text);
    return value;
}

/* The index only says where the search starts, so a caller may drop a table's last items. */
struct value *value_member(const struct value *table, struct str key)
{
    if (!table || table->type != VALUE_TABLE)
        return NULL;
    size_t last = table->index ? hashmap_get(table->index, key) : SIZE_MAX;
    for (size_t i = LESSER(last, table->items.len); i--;)
        if (str_equal(table->items.at[i]->key, key))
            return table->items.at[i];
    return NULL;
}

struct value *value_get(const struct value *table, const char *key)
{
    return value_member(table, str_of(key));
}

struct str value_text(const struct value *value)
{
    return value && value->type == VALUE_TEXT ? value->text : STR("");
}

static bool is_nothing(const struct value *value)
{
    return !value || (value->type >= VALUE_LIST && !value->items.len);
}

bool value_same(const struct value *a, const struct value *b)
{
    if (!a || !b)
        return is_nothing(a) && is_nothing(b);
    if (a->type != b->type || a->items.len != b->items.len)
        return false;
    for (size_t i = 0; i < a->items.len; i++) {
        const struct value *item = a->items.at[i];
        if (!value_same(item, a->type == VALUE_LIST ? b->items.at[i] : value_member(b, item->key)))
            return false;
    }
    return a->type >= VALUE_LIST || str_equal(a->text, b->text);
}
