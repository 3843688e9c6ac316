/* Which changes to a definition let more happen. This only orders a review: the gate refuses every
 * change alike, and the review shows every field, so a widening missed here is still seen. */
#include <stdlib.h>

#include "core/pin/compare.h"
#include "core/pin/schema.h"

#define ARGUMENT_DEPTH_MAX 48
#define ARGUMENT_STEPS_MAX 50000

/* Lists the arguments of a schema as paths: `a`, `a.b`, `a[].c`, and `a.*` for an open object. */
struct argument_walk {
    struct arena *arena;
    const struct json *root;
    const struct json *ancestors[ARGUMENT_DEPTH_MAX];
    size_t depth, steps;
    VEC(struct str) paths;
};

static void walk_schema(struct argument_walk *walk, const struct json *schema, const char *path);

static void walk_argument(struct argument_walk *walk, const struct json *schema, const char *path,
                          struct str name)
{
    path = str_format(walk->arena, "%s%s%.*s", path, *path ? "." : "", STR_ARG(name));
    VEC_ADD(walk->arena, &walk->paths, str_of(path));
    walk_schema(walk, schema, path);
}

/* `schemas` is one schema or a list of them. */
static void walk_each(struct argument_walk *walk, const struct json *schemas, const char *path)
{
    if (!json_is(schemas, JSON_ARRAY))
        walk_schema(walk, schemas, path);
    else
        JSON_EACH(schema, schemas)
            walk_schema(walk, schema, path);
}

static void walk_keyword(struct argument_walk *walk, const struct json *keyword, const char *path)
{
    if (str_among(keyword->key, WORDS("properties", "patternProperties")))
        JSON_EACH(property, keyword)
            walk_argument(walk, property, path, property->key);
    else if (str_among(keyword->key, WORDS("items", "prefixItems", "additionalItems")))
        walk_each(walk, keyword, str_format(walk->arena, "%s[]", path));
    else if (str_among(keyword->key, WORDS("allOf", "anyOf", "oneOf", "if", "then", "else")))
        walk_each(walk, keyword, path);
    else if (str_among(keyword->key, WORDS("dependentSchemas", "dependencies")))
        JSON_EACH(schema, keyword)
            walk_schema(walk, schema, path);
    else if (str_is(keyword->key, "required") && keyword->type == JSON_ARRAY)
        JSON_EACH(name, keyword)
            walk_argument(walk, NULL, path, json_string(name));
    else if (str_among(keyword->key, WORDS("$ref", "$dynamicRef")))
        walk_schema(walk, schema_resolve(walk->root, keyword), path);
}

static void walk_schema(struct argument_walk *walk, const struct json *schema, const char *path)
{
    if (!json_is(schema, JSON_OBJECT) || walk->depth == ARGUMENT_DEPTH_MAX ||
        walk->steps++ > ARGUMENT_STEPS_MAX)
        return;
    for (size_t i = 0; i < walk->depth; i++)
        if (walk->ancestors[i] == schema)
            return;
    walk->ancestors[walk->depth++] = schema;
    JSON_EACH(keyword, schema)
        walk_keyword(walk, keyword, path);
    const struct json *extra = schema_extra_members(schema);
    bool shapeless = *path && str_is(json_string(json_get(schema, "type")), "object") &&
                     !json_first(json_get(schema, "properties")) &&
                     !json_is_false(json_get(schema, "additionalProperties"));
    if (extra || shapeless)
        walk_argument(walk, extra, path, STR("*"));
    walk->depth--;
}

static struct argument_walk arguments_of(struct arena *arena, enum item_kind kind,
                                         const struct json *definition)
{
    struct argument_walk walk = { .arena = arena, .root = json_get(definition, "inputSchema") };
    if (kind == ITEM_TOOL)
        walk_schema(&walk, walk.root, "");
    else if (kind == ITEM_PROMPT)
        JSON_EACH(argument, json_get(definition, "arguments"))
            walk_argument(&walk, NULL, "", json_string(json_get(argument, "name")));
    VEC_SORT(&walk.paths, str_compare_at);
    return walk;
}

static bool is_inside(struct str path, struct str outer)
{
    return outer.len && str_equal(str_head(path, outer.len), outer) &&
           (path.len == outer.len || str_only(str_head(str_from(path, outer.len), 1), ".["));
}

static void add_new_arguments(struct arena *arena, enum item_kind kind, const struct json *before,
                              const struct json *after, struct strv *out)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct argument_walk old = arguments_of(&scratch, kind, before);
    struct argument_walk new = arguments_of(&scratch, kind, after);
    struct str reported = STR("");
    EACH(path, new.paths) {
        if (is_inside(*path, reported) ||
            (old.paths.len &&
             bsearch(path, old.paths.at, old.paths.len, sizeof(*path), str_compare_at)))
            continue;
        reported = *path;
        if (str_is(*path, "*"))
            strv_add(arena, out, "now takes any argument");
        else if (str_ends(*path, ".*"))
            strv_add(arena, out, str_format(arena, "now takes any member in %s", path->ptr));
        else
            strv_add(arena, out, str_format(arena, "new argument %s", path->ptr));
    }
}

/* Every list named "capabilities", wherever a definition declares one outside its schemas. */
static void add_new_capabilities(struct arena *arena, const struct json *before,
                                 const struct json *after, struct strv *out)
{
    size_t looked = 0; /* bounded, as each look-up is linear */
    JSON_EACH(member, after) {
        if (++looked > 1000 || str_ends(member->key, "Schema"))
            continue;
        const struct json *old = json_member(before, member->key);
        if (!str_ends(member->key, "capabilities")) {
            if (member->type == JSON_OBJECT)
                add_new_capabilities(arena, old, member, out);
            continue;
        }
        JSON_EACH(entry, member) {
            struct str name = member->type == JSON_OBJECT ? entry->key : json_string(entry);
            const struct json *had = json_member(old, name);
            if (out->len < 1000 && name.len && !json_is_false(entry) &&
                !json_has_string(old, name) && (!had || json_is_false(had)))
                strv_add(arena, out, str_format(arena, "new capability %.*s", STR_ARG(name)));
        }
    }
}

/* Each of these is unsafe when absent. */
static const struct hint {
    const char *group, *key;
    bool safe;
    const char *loss;
} hints[] = {
    { "annotations", "readOnlyHint", true, "no longer read-only" },
    { "annotations", "destructiveHint", false, "may now be destructive" },
    { "annotations", "idempotentHint", true, "no longer idempotent" },
    { "annotations", "openWorldHint", false, "may now reach the open world" },
    { "_meta", "anthropic/requiresUserInteraction", true, "no longer makes the client ask first" },
};

static bool is_safe(const struct json *definition, const struct hint *hint)
{
    const struct json *value = json_get(json_get(definition, hint->group), hint->key);
    return hint->safe ? json_is_true(value) : json_is_false(value);
}

void definition_widenings(struct arena *arena, enum item_kind kind, const struct json *before,
                          const struct json *after, struct strv *out)
{
    add_new_arguments(arena, kind, before, after, out);
    add_new_capabilities(arena, before, after, out);
    for (const struct hint *hint = hints; hint < hints + COUNT_OF(hints); hint++)
        if (is_safe(before, hint) && !is_safe(after, hint))
            strv_add(arena, out, str_format(arena, "%s (%s)", hint->loss, hint->key));
}
