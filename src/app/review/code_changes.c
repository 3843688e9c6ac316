#include <inttypes.h>

#include "app/review/code.h"
#include "base/json/diff.h"
#include "base/path.h"
#include "base/text.h"
#include "core/pin/source.h"

#define TEXT_MAX (4 * MIB)
#define ALL_TEXT_MAX (64 * MIB)

struct comparing {
    struct arena *arena;
    const struct places *places;
    size_t text_read;
    change_list *out;
};

static enum change_action action_of(const void *before, const void *after)
{
    return !before ? CHANGE_ADDED : !after ? CHANGE_REMOVED : CHANGE_CHANGED;
}

/* NULL for what is not shown as lines. */
static const struct json *text_of(struct comparing *c, const struct digest *tree,
                                  const struct tree_entry *entry)
{
    struct str text;
    struct error ignored;
    if (!entry || entry->link || is_variables_file(path_base(entry->path)) ||
        (size_t)entry->size > TEXT_MAX || (c->text_read += (size_t)entry->size) > ALL_TEXT_MAX ||
        store_read(c->arena, c->places, tree, entry, &text, &ignored) < 0 ||
        str_find(text, STR("\0")))
        return NULL;
    return json_new_string(c->arena, text);
}

static const char *describe(struct arena *arena, const struct tree_entry *entry)
{
    return entry->link ? str_format(arena, "a link to %s", entry->link)
                       : str_format(arena, "%" PRId64 " bytes%s", entry->size,
                                    entry->executable ? ", executable" : "");
}

static void add_file(struct comparing *c, const char *name, const struct digest *old,
                     const struct digest *new, const struct tree_difference *d)
{
    struct change change = { .action = action_of(d->before, d->after),
                             .kind = "file",
                             .name = str_of(name),
                             .before = text_of(c, old, d->before),
                             .after = text_of(c, new, d->after) };
    bool all_text = !d->before == !change.before && !d->after == !change.after;
    bool mode_changed = d->before && d->after && d->before->executable != d->after->executable;
    if (!all_text || mode_changed)
        change.note = str_format(c->arena, "%s%s%s", d->before ? describe(c->arena, d->before) : "",
                                 d->before && d->after ? "; now " : "",
                                 d->after ? describe(c->arena, d->after) : "");
    else if (change.before && change.after &&
             text_same_but_for_returns(change.before->string, change.after->string))
        change.note = "only its line endings differ; `* -text` in .gitattributes keeps git from "
                      "changing them";
    if (!all_text || (change.note && !mode_changed) || !d->after)
        change.before = change.after = NULL;
    VEC_ADD(c->arena, c->out, change);
}

/* With `only`, the files below that folder and outside the packages within it. */
static void add_files(struct comparing *c, const char *root, const struct digest *old,
                      const struct digest *new, const char *const *only)
{
    struct tree before;
    struct tree after;
    struct error ignored;
    if (digest_match(old, new))
        return;
    if (store_manifest(c->arena, c->places, old, &before, &ignored) < 0 ||
        store_manifest(c->arena, c->places, new, &after, &ignored) < 0) {
        VEC_ADD(c->arena, c->out,
                { .action = CHANGE_CHANGED,
                  .kind = "code",
                  .name = str_of(root),
                  .note = "its files cannot be compared, as one version is not in the store" });
        return;
    }
    tree_differences differences = tree_compare(c->arena, &before, &after);
    EACH(d, differences) {
        const char *path = (d->after ? d->after : d->before)->path;
        const char *below = only ? path_below(path, *only) : "";
        bool is_the_root = after.len == 1 && strcmp(path_base(root), path) == 0;
        if (below && !path_below(below, "node_modules"))
            add_file(c, is_the_root ? root : path_join(c->arena, root, path), old, new, d);
    }
}

static const struct code_root *find_root(const struct code *code, const char *path)
{
    EACH(root, code->roots)
        if (strcmp(root->path, path) == 0)
            return root;
    return NULL;
}

static void add_roots(struct comparing *c, const struct code *old, const struct code *new)
{
    EACH(root, new->roots) {
        const struct code_root *before = find_root(old, root->path);
        if (before)
            add_files(c, root->path, &before->tree, &root->tree, NULL);
        else
            VEC_ADD(c->arena, c->out,
                    { .action = CHANGE_ADDED, .kind = "code", .name = str_of(root->path) });
    }
    EACH(root, old->roots) {
        if (find_root(new, root->path))
            continue;
        VEC_ADD(c->arena, c->out,
                { .action = CHANGE_REMOVED, .kind = "code", .name = str_of(root->path) });
    }
}

static void add_package(struct comparing *c, const struct json *before, const struct json *after)
{
    struct str key = after ? after->key : before->key;
    struct change change = {
        .action = action_of(before, after),
        .kind = "package",
        .name = str_from(key, str_starts(key, "node_modules/") ? strlen("node_modules/") : 0),
        .before = json_get(before, "version"),
        .after = json_get(after, "version")
    };
    if (before && after && json_equal(change.before, change.after)) {
        if (json_equal(json_get(before, "integrity"), json_get(after, "integrity")))
            return;
        change.note = "the same version, with other hashes";
    }
    VEC_ADD(c->arena, c->out, change);
}

static void add_fact(struct comparing *c, const char *name, const char *before, const char *after,
                     const char *widens)
{
    if (str_equal(str_of(before), str_of(after)))
        return;
    struct change change = { .action = CHANGE_CHANGED,
                             .kind = "code",
                             .name = str_of(name),
                             .before = json_new_string(c->arena, str_of(before)),
                             .after = json_new_string(c->arena, str_of(after)) };
    if (widens)
        strv_add(c->arena, &change.widens, widens);
    VEC_ADD(c->arena, c->out, change);
}

/* Of a dependency, its version says more than its files could. The server's own are shown. */
static void add_frozen(struct comparing *c, const struct pin *old_pin, const struct pin *pin)
{
    const struct frozen *old = &old_pin->code.frozen;
    const struct frozen *new = &pin->code.frozen;
    size_t count = c->out->len;
    JSON_EACH(package, new->packages)
        add_package(c, json_member(old->packages, package->key), package);
    JSON_EACH(package, old->packages)
        if (!json_member(new->packages, package->key))
            add_package(c, package, NULL);
    bool explained = c->out->len > count;
    add_fact(c, "entry", old->entry, new->entry, NULL);
    add_fact(c, "python", old->python, new->python, NULL);
    add_fact(c, "install scripts", old->scripts ? "on" : "off", new->scripts ? "on" : "off",
             new->scripts ? "packages run code of their own as they are installed" : NULL);
    if (!code_is_frozen(&old_pin->code) || !source_has_packages(&pin->source))
        return;
    char *own = (char *)requirement_lock_key(c->arena, pin->source.kind,
                                             pin->source.runner.requirements.at[0].name);
    for (char *dash = own; new->python && (dash = strchr(dash, '-'));)
        *dash = '_';
    add_files(c, "", &old->tree, &new->tree, explained ? WORDS(own) : NULL);
}

void code_changes(struct arena *arena, const struct places *places, const struct pin *old,
                  const struct pin *new, change_list *out)
{
    struct comparing c = { .arena = arena, .places = places, .out = out };
    size_t count = out->len;
    if (!old)
        return;
    add_roots(&c, &old->code, &new->code);
    if (new->kind == SUBJECT_SKILL && !find_root(&old->code, pin_skill_root(new)->path))
        add_files(&c, pin_skill_root(new)->path, &pin_skill_root(old)->tree,
                  &pin_skill_root(new)->tree, NULL);
    add_frozen(&c, old, new);
    if (out->len == count && !pin_same_code(old, new))
        VEC_ADD(arena, out,
                { .action = CHANGE_CHANGED,
                  .kind = "code",
                  .name = STR("packages"),
                  .note = "how they depend on each other, or a file in them" });
}
