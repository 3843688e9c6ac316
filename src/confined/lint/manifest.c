/* Finding the definitions in a JSON file, and the line of each finding. */
#include "confined/lint/lint.h"

struct located_item {
    struct item item;
    const char *pointer; /* from the file's root */
};

struct manifest {
    struct arena *arena;
    struct str text;
    const char *pin_name;           /* NULL unless the file is a pin */
    VEC(struct located_item) items; /* in the file's order */
    struct catalog catalog;
    struct error *err;
};

static size_t count_lines(const char *from, const char *to)
{
    size_t count = 0;
    for (; from < to; from++)
        count += *from == '\n';
    return count;
}

static int fault(const struct manifest *m, const struct json *value, const char *what)
{
    const char *start = m->text.ptr;
    size_t column = 1;
    for (const char *at = value->raw.ptr; at > start && at[-1] != '\n'; at--)
        column += (at[-1] & 0xc0) != 0x80;
    return error_set(m->err, "line %zu, column %zu: expected %s",
                     count_lines(start, value->raw.ptr) + 1, column, what);
}

static int add_item(struct manifest *m, enum item_kind kind, const struct json *definition,
                    const char *pointer)
{
    struct item item;
    if (!item_make(kind, definition, &item))
        return fault(m, definition,
                     kind == ITEM_INSTRUCTIONS ? "a string" : "a definition, with a name");
    VEC_ADD(m->arena, &m->items, { item, pointer });
    VEC_ADD(m->arena, &m->catalog, item);
    return 0;
}

static int add_list(struct manifest *m, enum item_kind kind, const struct json *list,
                    const char *pointer)
{
    size_t index = 0;
    if (!json_is(list, JSON_ARRAY))
        return fault(m, list, "a list of definitions");
    JSON_EACH(definition, list)
        if (add_item(m, kind, definition, str_format(m->arena, "%s/%zu", pointer, index++)) < 0)
            return -1;
    return 0;
}

static int add_pin(struct manifest *m, const struct json *pin)
{
    size_t index = 0;
    m->pin_name = json_text(m->arena, json_get(pin, "name"));
    JSON_EACH(entry, json_get(pin, "items")) {
        enum item_kind kind;
        const struct json *definition = json_get(entry, "definition");
        if (!definition || !item_kind_parse(json_string(json_get(entry, "kind")), &kind))
            return fault(m, entry, "an item of a pin");
        const char *pointer = str_format(m->arena, "/items/%zu/definition", index++);
        if (add_item(m, kind, definition, pointer) < 0)
            return -1;
    }
    return 0;
}

/* Returns how many of the members hold definitions, or -1. */
static int add_members(struct manifest *m, const struct json *object, const char *pointer)
{
    int known = 0;
    if (!json_is(object, JSON_OBJECT))
        return 0;
    JSON_EACH(member, object) {
        const char *below = str_format(m->arena, "%s/%.*s", pointer, STR_ARG(member->key));
        int status;
        if (json_is(member, JSON_NULL))
            continue;
        if (str_is(member->key, "tools"))
            status = add_list(m, ITEM_TOOL, member, below);
        else if (str_is(member->key, "prompts"))
            status = add_list(m, ITEM_PROMPT, member, below);
        else if (str_is(member->key, "resourceTemplates"))
            status = add_list(m, ITEM_TEMPLATE, member, below);
        else if (str_is(member->key, "instructions"))
            status = add_item(m, ITEM_INSTRUCTIONS, member, below);
        else if (str_is(member->key, "serverInfo"))
            status = add_item(m, ITEM_SERVER, member, below);
        else if (!*pointer && str_among(member->key, WORDS("result", "initialize")))
            status = add_members(m, member, below);
        else
            continue;
        if (status < 0)
            return -1;
        known += status || !str_among(member->key, WORDS("result", "initialize"));
    }
    return known;
}

static int add_root(struct manifest *m, const struct json *root)
{
    if (json_is(root, JSON_ARRAY))
        return add_list(m, ITEM_TOOL, root, "");
    if (json_get(root, "format") && json_is(json_get(root, "items"), JSON_ARRAY) &&
        json_get(root, "grants"))
        return add_pin(m, root);
    /* A tool is read whole, even if it has a member that a listing has. */
    if (json_get(root, "name") && (json_get(root, "inputSchema") || !json_get(root, "tools")))
        return add_item(m, ITEM_TOOL, root, "");
    int known = add_members(m, root, "");
    if (!known)
        return fault(m, root, "a manifest: a tool, a list of tools, a tools/list result or a pin");
    return known < 0 ? -1 : 0;
}

int lint_manifest(struct arena *arena, const struct lint_context *around, struct str text,
                  lint_findings *out, struct error *err)
{
    struct manifest m = { .arena = arena, .text = text, .err = err };
    struct json *root;
    if (json_read(arena, text, NULL, &root, err) < 0 || add_root(&m, root) < 0)
        return -1;
    catalog_mark_doubles(&m.catalog);

    struct lint_context context = { m.pin_name, &m.catalog, .allowed = around->allowed,
                                    .gives_sentences = around->gives_sentences };
    struct linter *linter;
    EACH(neighbour, around->neighbours)
        if (!str_is(str_of(m.pin_name), neighbour->name))
            VEC_ADD(arena, &context.neighbours, *neighbour);
    if (linter_new(arena, &context, &linter, err) < 0)
        return -1;

    const char *counted = text.ptr;
    size_t line = 1;
    EACH(located, m.items) {
        size_t first = out->len;
        lint_item(arena, linter, &located->item, out);
        for (size_t i = first; i < out->len; i++) {
            struct lint_finding *finding = &out->at[i];
            const char *at = finding->value->raw.ptr;
            line = line + count_lines(counted, at) - count_lines(at, counted);
            counted = at;
            finding->line = line;
            finding->field = str_format(arena, "%s%s", located->pointer, finding->field);
        }
    }
    return 0;
}
