#include "clients/document.h"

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
    EACH(key, *path)
        value = value_get(value, *key);
    return value;
}
