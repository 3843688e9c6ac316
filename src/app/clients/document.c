#include "app/clients/document.h"

#include <stdlib.h>

int document_read(struct arena *arena, enum syntax syntax, struct str text, struct document *out,
                  struct error *err)
{
    struct value *root;
    if (syntax == SYNTAX_JSONC && jsonc_read(arena, text, &root, err) < 0)
        return -1;
    if (syntax == SYNTAX_TOML && toml_read(arena, text, &root, err) < 0)
        return error_set(err, "line %s", str_dup(arena, str_of(err->text)));
    *out = (struct document){ syntax, text, root };
    return 0;
}

struct value *document_find(const struct document *document, const struct strv *path)
{
    struct value *value = document->root;
    EACH(key, *path) {
        if (!value || value->type != VALUE_LIST) {
            value = value_get(value, *key);
            continue;
        }
        size_t index = **key && str_only(str_of(*key), DIGITS) ? strtoul(*key, NULL, 10) : SIZE_MAX;
        value = index < value->items.len ? value->items.at[index] : NULL;
    }
    return value;
}

struct value *value_add_text(struct arena *arena, struct value *parent, const char *key,
                             const char *text)
{
    struct value *value = value_add(arena, parent, VALUE_TEXT, str_of(key), 0);
    value->text = str_of(text);
    return value;
}

bool value_same(const struct value *a, const struct value *b)
{
    if (!a || !b || a->type != b->type || a->items.len != b->items.len)
        return a == b || (!(a && b) && (a ? a : b)->type >= VALUE_LIST && !(a ? a : b)->items.len);
    for (size_t i = 0; i < a->items.len; i++)
        if (!value_same(a->items.at[i], a->type == VALUE_LIST
                                            ? b->items.at[i]
                                            : value_member(b, a->items.at[i]->key)))
            return false;
    return a->type >= VALUE_LIST || str_equal(a->text, b->text);
}
