#include "confined/lint/manifest.h"

struct reading {
    struct arena *arena;
    struct lint_manifest *out;
    struct error *err;
};

static size_t count_lines(const char *from, const char *to)
{
    size_t count = 0;
    for (; from < to; from++)
        count += *from == '\n';
    return count;
}

static int fault(const struct reading *r, const struct json *value, const char *what)
{
    const char *start = r->out->text.ptr;
    size_t column = 1;
    for (const char *at = value->raw.ptr; at > start && at[-1] != '\n'; at--)
        column += (at[-1] & 0xc0) != 0x80;
    return error_set(r->err, "line %zu, column %zu: expected %s",
                     count_lines(start, value->raw.ptr) + 1, column, what);
}

static int take_item(struct reading *r, enum item_kind kind, const struct json *definition,
                     const char *pointer)
{
    struct item item;
    if (!item_make(kind, definition, &item))
        return fault(r, definition,
                     kind == ITEM_INSTRUCTIONS ? "a string" : "a definition, with a name");
    VEC_ADD(r->arena, &r->out->items, { item, pointer });
    VEC_ADD(r->arena, &r->out->catalog, item);
    return 0;
}

static int take_list(struct reading *r, enum item_kind kind, const struct json *list,
                     const char *pointer)
{
    size_t index = 0;
    if (!json_is(list, JSON_ARRAY))
        return fault(r, list, "a list of definitions");
    JSON_EACH(definition, list)
        if (take_item(r, kind, definition, str_format(r->arena, "%s/%zu", pointer, index++)) < 0)
            return -1;
    return 0;
}

static int take_pin(struct reading *r, const struct json *pin)
{
    size_t index = 0;
    r->out->pin_name = json_text(r->arena, json_get(pin, "name"));
    JSON_EACH(entry, json_get(pin, "items")) {
        enum item_kind kind;
        const struct json *definition = json_get(entry, "definition");
        if (!definition || !item_kind_parse(json_string(json_get(entry, "kind")), &kind))
            return fault(r, entry, "an item of a pin");
        if (take_item(r, kind, definition, str_format(r->arena, "/items/%zu/definition", index++)) <
            0)
            return -1;
    }
    return 0;
}

/* Returns how many members it knew, or -1. */
static int take_members(struct reading *r, const struct json *object, const char *pointer)
{
    int known = 0;
    if (!json_is(object, JSON_OBJECT))
        return 0;
    JSON_EACH(member, object) {
        const char *below = str_format(r->arena, "%s/%.*s", pointer, STR_ARG(member->key));
        int status;
        if (json_is(member, JSON_NULL))
            continue;
        if (str_is(member->key, "tools"))
            status = take_list(r, ITEM_TOOL, member, below);
        else if (str_is(member->key, "prompts"))
            status = take_list(r, ITEM_PROMPT, member, below);
        else if (str_is(member->key, "resourceTemplates"))
            status = take_list(r, ITEM_TEMPLATE, member, below);
        else if (str_is(member->key, "instructions"))
            status = take_item(r, ITEM_INSTRUCTIONS, member, below);
        else if (str_is(member->key, "serverInfo"))
            status = take_item(r, ITEM_SERVER, member, below);
        else if (!*pointer && str_among(member->key, WORDS("result", "initialize")))
            status = take_members(r, member, below);
        else
            continue;
        if (status < 0)
            return -1;
        known += status || !str_among(member->key, WORDS("result", "initialize"));
    }
    return known;
}

static int take_root(struct reading *r, const struct json *root)
{
    if (json_is(root, JSON_ARRAY))
        return take_list(r, ITEM_TOOL, root, "");
    if (json_get(root, "format") && json_is(json_get(root, "items"), JSON_ARRAY) &&
        json_get(root, "grants"))
        return take_pin(r, root);
    /* A tool is read whole, even if it has a member that a listing has. */
    if (json_get(root, "name") && (json_get(root, "inputSchema") || !json_get(root, "tools")))
        return take_item(r, ITEM_TOOL, root, "");
    int known = take_members(r, root, "");
    if (!known)
        return fault(r, root, "a manifest: a tool, a list of tools, a tools/list result or a pin");
    return known < 0 ? -1 : 0;
}

int lint_manifest_read(struct arena *arena, struct str text, struct lint_manifest *out,
                       struct error *err)
{
    struct reading r = { arena, out, err };
    struct json *root;
    *out = (struct lint_manifest){ .text = text };
    if (json_read(arena, text, NULL, &root, err) < 0 || take_root(&r, root) < 0)
        return -1;
    catalog_settle(&out->catalog);
    return 0;
}

void lint_manifest(struct arena *arena, struct linter *linter, const struct lint_manifest *manifest,
                   lint_findings *out)
{
    const char *counted = manifest->text.ptr;
    size_t line = 1;
    EACH(located, manifest->items) {
        size_t first = out->len;
        lint_item(linter, &located->item, out);
        for (size_t i = first; i < out->len; i++) {
            struct lint_finding *finding = &out->at[i];
            const char *at = finding->value->raw.ptr;
            line = line + count_lines(counted, at) - count_lines(at, counted);
            counted = at;
            finding->line = line;
            finding->field = str_format(arena, "%s%s", located->pointer, finding->field);
        }
    }
}
