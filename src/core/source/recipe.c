#include "core/source/recipe.h"

#include <stdlib.h>

#include "base/path.h"
#include "core/pin/pin.h"
#include "core/pin/portable.h"

#define RECIPES_FORMAT 1
#define IN_DATA "=${data}/"

bool ingredient_suits(const struct ingredient *ingredient, const char *version)
{
    const char *asked = strpbrk(version, DIGITS);
    const char *since = ingredient->since;
    while (asked && since && *since) {
        char *end;
        unsigned long has = strtoul(asked, &end, 10);
        asked = end + (*end == '.');
        unsigned long needs = strtoul(since, &end, 10);
        since = end + (*end == '.');
        if (has != needs)
            return has > needs;
    }
    return true;
}

bool ingredient_data_file(const struct ingredient *ingredient, const char **file)
{
    struct str rest = str_from(str_of(ingredient->value), variable_name(ingredient->value).len);
    if (!str_starts(rest, IN_DATA))
        return false;
    *file = rest.ptr + strlen(IN_DATA);
    return true;
}

static bool is_below(const char *path)
{
    return path[0] != '/' && path_is_plain(path) && !strchr(path, '$');
}

/* A member that is absent is an empty list, and a string is a list of one. */
static int read_words(struct arena *arena, const struct json *object, const char *key,
                      struct strv *out, struct error *err)
{
    const struct json *member = json_get(object, key);
    const char *word = json_text(arena, member);
    if (word)
        strv_add(arena, out, word);
    else if (member)
        return json_get_list(arena, object, key, out, err);
    return 0;
}

static int read_options(struct arena *arena, const struct json *object, const char *key,
                        struct strv *out, struct error *err)
{
    if (read_words(arena, object, key, out, err) < 0)
        return -1;
    EACH(option, *out) {
        bool is_any_path = strcmp(key, "unless") == 0 && strcmp(*option, RECIPE_ANY_PATH) == 0;
        bool is_flag = **option == '-' && str_only(str_of(*option), ALPHANUMERIC "-");
        if (!is_any_path && !is_flag && !is_variable_name(str_of(*option)))
            return json_mistake(json_get(object, key), err,
                                "`%s` has `%.*s`, which is no flag and no variable's name", key,
                                STR_ARG(str_of(*option)));
    }
    return 0;
}

static int read_ingredient(struct arena *arena, const struct json *item, struct ingredient *out,
                           struct error *err)
{
    const char *file;
    bool is_object = json_is(item, JSON_OBJECT);
    if (is_object && format_check_members(item, "an item", WORDS("value", "since", "unless", "was"),
                                          true, err) < 0)
        return -1;
    out->value = json_text(arena, is_object ? json_get(item, "value") : item);
    if (!out->value || !*out->value)
        return error_set(err, "an item must be text, or an object with text as its `value`");
    out->since = json_text(arena, json_get(item, "since"));
    if (json_get(item, "since") && !(out->since && str_only(str_of(out->since), DIGITS ".")))
        return json_mistake(json_get(item, "since"), err,
                            "`since` must be a version in quotes, such as \"1.2.0\"");
    if (read_options(arena, item, "unless", &out->unless, err) < 0 ||
        read_words(arena, item, "was", &out->was, err) < 0)
        return -1;
    /* A subject could make a folder in its home a link, so the file lies at the top. */
    if (out->was.len && (!ingredient_data_file(out, &file) || !is_below(file) || strchr(file, '/')))
        return error_set(err, "`was` goes with a value of the form NAME" IN_DATA "FILE");
    EACH(path, out->was)
        if (!is_below(*path))
            return error_set(err, "`was` takes paths within the package, such as dist/data.json");
    return 0;
}

static int read_ingredients(struct arena *arena, const struct json *member, ingredient_list *out,
                            struct error *err)
{
    bool is_list = json_is(member, JSON_ARRAY);
    for (const struct json *item = is_list ? json_first(member) : member; item;
         item = is_list ? item->next : NULL) {
        struct ingredient ingredient = { 0 };
        if (read_ingredient(arena, item, &ingredient, err) < 0)
            return json_blame(item, err);
        VEC_ADD(arena, out, ingredient);
    }
    return 0;
}

static int read_grants(struct arena *arena, const struct json *member, enum grant_kind kind,
                       struct recipe *out, struct error *err)
{
    struct grants tried = { 0 };
    if (read_ingredients(arena, member, &out->grants[kind], err) < 0)
        return -1;
    const struct json *item = json_is(member, JSON_ARRAY) ? json_first(member) : member;
    EACH(ingredient, out->grants[kind]) {
        if (grants_add(arena, &tried, kind, ingredient->value, err) < 0)
            return json_blame(item, err);
        item = item->next;
    }
    return 0;
}

static int read_recipe(struct arena *arena, const struct json *object, struct recipe *out,
                       struct error *err)
{
    const char *const *members =
        WORDS("why", "read", "write", "project", "net", "publish", "env", "secret", "request",
              "read_only", "arguments", "allow_args", "browser_path", "browser_name", "kubeconfig");
    if (format_check_members(object, "it", members, true, err) < 0)
        return -1;
    JSON_EACH(member, object) {
        enum grant_kind kind;
        if (grant_kind_parse(member->key, &kind) && read_grants(arena, member, kind, out, err) < 0)
            return error_prefix(err, "`%s`", grant_kind_name(kind));
    }
    if (read_ingredients(arena, json_get(object, "arguments"), &out->arguments, err) < 0)
        return error_prefix(err, "`arguments`");
    if (read_words(arena, object, "allow_args", &out->allowed_args, err) < 0)
        return -1;
    EACH(text, out->allowed_args)
        if (allowed_argument_check(*text, err) < 0) {
            json_blame(json_get(object, "allow_args"), err);
            return error_prefix(err, "`allow_args`");
        }
    if (read_words(arena, object, "read_only", &out->read_only, err) < 0)
        return -1;
    EACH(text, out->read_only)
        if (grants_add(arena, &(struct grants){ 0 }, GRANT_REQUEST, *text, err) < 0) {
            json_blame(json_get(object, "read_only"), err);
            return error_prefix(err, "`read_only`");
        }
    if (read_options(arena, object, "browser_path", &out->browser_path, err) < 0 ||
        read_options(arena, object, "browser_name", &out->browser_name, err) < 0)
        return -1;
    return read_options(arena, object, "kubeconfig", &out->kubeconfig, err);
}

static int read_key(struct arena *arena, struct str key, struct recipe *out, struct error *err)
{
    struct str registry = STR("");
    str_next(&key, ':', &registry);
    bool is_npm = str_is(registry, source_kind_name(SOURCE_NPM));
    if (!is_npm && !str_is(registry, source_kind_name(SOURCE_PYPI)))
        return error_set(err, "its name must start with npm: or pypi:");
    struct str unscoped = str_from(key, is_npm && str_starts(key, "@"));
    if (!unscoped.len || !str_only(unscoped, ALPHANUMERIC "-._/"))
        return error_set(err, "its name must be a package's, with no version");
    out->registry = is_npm ? SOURCE_NPM : SOURCE_PYPI;
    out->package = requirement_package(arena, out->registry, str_dup(arena, key));
    return 0;
}

int recipes_read(struct arena *arena, const struct json *object, recipe_list *out,
                 struct error *err)
{
    if (object && object->type != JSON_OBJECT)
        return json_mistake(object, err,
                            "`recipes` must be an object, with a member for each package");
    JSON_EACH(member, object) {
        struct recipe recipe = { 0 };
        if (read_key(arena, member->key, &recipe, err) < 0 ||
            read_recipe(arena, member, &recipe, err) < 0) {
            json_blame(member, err);
            return error_prefix(err, "the recipe `%.*s`", STR_ARG(member->key));
        }
        VEC_ADD(arena, out, recipe);
    }
    return 0;
}

int recipes_read_document(struct arena *arena, const struct json *document, recipe_list *out,
                          struct error *err)
{
    if (!json_is(json_get(document, "format"), JSON_NUMBER))
        return error_set(err, "it must be an object with \"format\": %d, as a number",
                         RECIPES_FORMAT);
    if (format_check(document, RECIPES_FORMAT, err) < 0)
        return -1;
    if (format_check_members(document, "it", WORDS("$schema", "format", "recipes"), true, err) < 0)
        return -1;
    return recipes_read(arena, json_get(document, "recipes"), out, err);
}
