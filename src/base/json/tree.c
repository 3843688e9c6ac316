#include "base/json/tree.h"

struct value *value_add(struct arena *arena, struct value *parent, enum value_type type,
                        struct str key, size_t line)
{
    struct value *value = ARENA_NEW(arena, struct value);
    *value = (struct value){ .type = type, .line = line, .key = key };
    if (parent)
        VEC_ADD(arena, &parent->items, value);
    return value;
}

struct value *value_member(const struct value *table, struct str key)
{
    for (size_t i = table && table->type == VALUE_TABLE ? table->items.len : 0; i--;)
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
