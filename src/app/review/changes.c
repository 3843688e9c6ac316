#include "app/review/proposal.h"

#include "app/review/autorun.h"
#include <inttypes.h>

#include "app/plugin/plugin.h"
#include "base/hashmap.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/state/builds.h"

#define TEXT_MAX (4 * MIB)
#define ALL_TEXT_MAX (64 * MIB)

struct comparing {
    struct arena *arena;
    const struct subject *subject;
    const struct places *places;
    size_t text_read;
    change_list out;
};

static enum change_action action_of(const void *before, const void *after)
{
    if (!before)
        return CHANGE_ADDED;
    return after ? CHANGE_CHANGED : CHANGE_REMOVED;
}

/* NULL for what is not shown as lines. */
static const struct json *text_of(struct comparing *c, const struct digest *tree,
                                  const struct tree_entry *entry)
{
    struct str text;
    struct error ignored;
    if (!entry || entry->link || is_variables_file(path_base(entry->path)) ||
        (size_t)entry->size > TEXT_MAX)
        return NULL;
    c->text_read += (size_t)entry->size;
    if (c->text_read > ALL_TEXT_MAX)
        return NULL;
    if (store_read(c->arena, c->places, tree, entry, &text, &ignored) < 0 ||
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
                             .kind = CHANGE_OF_FILE,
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
    VEC_ADD(c->arena, &c->out, change);
}

static void add_code_change(struct comparing *c, enum change_action action, const char *name,
                            const char *note)
{
    VEC_ADD(c->arena, &c->out,
            { .action = action, .kind = CHANGE_OF_CODE, .name = str_of(name), .note = note });
}

static void add_files(struct comparing *c, const struct tree_change *tree)
{
    const struct subject *whole = c->subject->plugin ? c->subject->plugin : c->subject;
    if (!tree->is_comparable)
        VEC_ADD(c->arena, &c->out,
                { CHANGE_CHANGED, CHANGE_OF_CODE, str_of(tree->root),
                  .note = str_format(c->arena,
                                     "its files cannot be compared, as one version is not in the "
                                     "store; `pinlatch diff %s --base REF` fetches both",
                                     whole->name),
                  .is_uncompared = true });
    EACH(d, tree->files)
        add_file(
            c, tree->is_one_file ? tree->root : path_join(c->arena, tree->root, difference_path(d)),
            tree->old, tree->new, d);
}

static const struct code_root *find_root(const struct code *code, const char *path)
{
    EACH(root, code->roots)
        if (strcmp(root->path, path) == 0)
            return root;
    return NULL;
}

static void add_package(struct comparing *c, const struct json *before, const struct json *after)
{
    struct str key = after ? after->key : before->key;
    struct change change = {
        .action = action_of(before, after),
        .kind = CHANGE_OF_PACKAGE,
        .name = str_from(key, str_starts(key, "node_modules/") ? strlen("node_modules/") : 0),
        .before = json_get(before, "version"),
        .after = json_get(after, "version")
    };
    if (before && after && json_equal(change.before, change.after)) {
        if (json_equal(json_get(before, "integrity"), json_get(after, "integrity")))
            return;
        change.note = "the same version, with other hashes";
    }
    VEC_ADD(c->arena, &c->out, change);
}

static void add_fact(struct comparing *c, const char *name, const char *before, const char *after,
                     const char *widens)
{
    if (str_equal(str_of(before), str_of(after)))
        return;
    struct change change = { .action = CHANGE_CHANGED,
                             .kind = CHANGE_OF_CODE,
                             .name = str_of(name),
                             .before = json_new_string(c->arena, str_of(before)),
                             .after = json_new_string(c->arena, str_of(after)) };
    if (widens)
        strv_add(c->arena, &change.widens, widens);
    VEC_ADD(c->arena, &c->out, change);
}

static void add_packages(struct comparing *c, const struct frozen *had, const struct frozen *has)
{
    JSON_EACH(package, has->packages)
        add_package(c, json_member(had->packages, package->key), package);
    JSON_EACH(package, had->packages)
        if (!json_member(has->packages, package->key))
            add_package(c, package, NULL);
}

static struct tree_change compare_trees(struct comparing *c, const char *root,
                                        const struct digest *old, const struct digest *new)
{
    struct tree_change change = { .root = root, .old = old, .new = new };
    struct tree before = { 0 };
    struct tree after;
    struct error ignored;
    if ((old && store_manifest(c->arena, c->places, old, &before, &ignored) < 0) ||
        store_manifest(c->arena, c->places, new, &after, &ignored) < 0)
        return change;
    change.is_comparable = true;
    change.is_one_file = after.len == 1 && strcmp(path_base(root), after.at[0].path) == 0;
    change.files = tree_compare(c->arena, &before, &after);
    return change;
}

/* A line of a RECORD is CSV: a path, which is in quotes if it has a comma or a quote, and then a
 * digest and a size, which never are. */
static struct str recorded_path(struct arena *arena, struct str line)
{
    struct str rest = after_last(line, '"');
    if (!str_starts(line, "\"") || rest.len + 2 > line.len)
        return str_until(line, ",");
    struct str quoted = { line.ptr + 1, line.len - rest.len - 2 };
    return str_of(str_replace(arena, quoted, "\"\"", "\""));
}

/* Marks the files that a Python package has installed. Its modules need not have its name, so only
 * its RECORD can tell. */
static void mark_recorded(struct comparing *c, const struct tree_change *tree, const char *package,
                          struct hashmap *own)
{
    EACH(d, tree->files) {
        struct str rest = str_of(difference_path(d));
        struct str name;
        if (!str_ends(rest, ".dist-info/RECORD") || !str_next(&rest, '-', &name) ||
            strcmp(requirement_package(c->arena, SOURCE_PYPI, str_dup(c->arena, name)), package) !=
                0)
            continue;
        const struct json *records[] = { text_of(c, tree->old, d->before),
                                         text_of(c, tree->new, d->after) };
        for (size_t i = 0; i < COUNT_OF(records); i++)
            for (struct str lines = json_string(records[i]), line; str_next(&lines, '\n', &line);)
                if (!str_find(line, STR(".dist-info/")))
                    *hashmap_at(own, recorded_path(c->arena, line)) = true;
    }
}

/* A dependency's version says more than its files could, so once a version explains the change,
 * only the files of the server's own package are kept. */
static void keep_own_files(struct comparing *c, const struct pin *pin, struct tree_change *tree)
{
    const char *name = pin->source.runner.requirements.at[0].name;
    char *folder = (char *)requirement_lock_key(c->arena, pin->source.kind, name);
    struct hashmap recorded = { .arena = c->arena };
    if (pin->code.frozen.python)
        mark_recorded(c, tree, folder, &recorded);
    for (char *dash = folder; pin->code.frozen.python && (dash = strchr(dash, '-'));)
        *dash = '_';

    size_t kept = 0;
    EACH(d, tree->files) {
        const char *below = path_below(difference_path(d), folder);
        if (below ? !path_below(below, "node_modules")
                  : hashmap_get(&recorded, str_of(difference_path(d))))
            tree->files.at[kept++] = *d;
    }
    tree->files.len = kept;
}

struct tree_change tree_change_between(struct arena *arena, const struct subject *subject,
                                       const char *root, const struct digest *old,
                                       const struct digest *new)
{
    struct comparing c = { arena, .subject = subject, .places = subject->places };
    return compare_trees(&c, root, old, new);
}

void tree_change_keep_own(struct arena *arena, const struct subject *subject, const struct pin *pin,
                          struct tree_change *tree)
{
    struct comparing c = { arena, .subject = subject, .places = subject->places };
    keep_own_files(&c, pin, tree);
}

change_list file_changes(struct arena *arena, const struct subject *subject,
                         const tree_changes *trees)
{
    struct comparing c = { arena, .subject = subject, .places = subject->places };
    EACH(tree, *trees)
        add_files(&c, tree);
    return c.out;
}

/* A pin that was made on another platform names a tree that this machine never had. */
static const struct digest *tree_here(const struct comparing *c, const struct frozen *frozen)
{
    struct digest *tree = ARENA_NEW(c->arena, struct digest);
    *tree = build_find(c->arena, c->subject, frozen).tree;
    return tree;
}

tree_changes changed_trees(struct arena *arena, const struct subject *subject,
                           const struct pin *old, const struct pin *new)
{
    struct comparing c = { arena, .subject = subject, .places = subject->places };
    tree_changes trees = { 0 };
    EACH(root, new->code.roots) {
        /* A skill whose folder has moved is still the same skill. */
        const struct code_root *before =
            pin_is_folder(new) ? pin_skill_root(old) : find_root(&old->code, root->path);
        if (!before || !digest_match(&before->tree, &root->tree))
            VEC_ADD(arena, &trees,
                    compare_trees(&c, root->path, before ? &before->tree : NULL, &root->tree));
    }

    const struct frozen *had = &old->code.frozen;
    const struct frozen *has = &new->code.frozen;
    if (!new->source.runner.requirements.len || digest_match(&had->tree, &has->tree))
        return trees;
    struct tree_change installed = compare_trees(
        &c, "", code_is_frozen(&old->code) ? tree_here(&c, had) : NULL, tree_here(&c, has));
    add_packages(&c, had, has);
    if (c.out.len && !has->revision.commit)
        keep_own_files(&c, new, &installed);
    VEC_ADD(arena, &trees, installed);
    return trees;
}

static void add_code(struct comparing *c, const struct pin *old, const struct pin *new)
{
    size_t count = c->out.len;
    EACH(root, new->code.roots)
        if (!find_root(&old->code, root->path))
            add_code_change(c, CHANGE_ADDED, root->path, NULL);
    EACH(root, old->code.roots)
        if (!find_root(&new->code, root->path))
            add_code_change(c, CHANGE_REMOVED, root->path, NULL);

    const struct frozen *had = &old->code.frozen;
    const struct frozen *has = &new->code.frozen;
    add_packages(c, had, has);
    add_fact(c, "commit", had->revision.commit, has->revision.commit, NULL);
    add_fact(c, "repository", origin_text(c->arena, &old->source.origin),
             origin_text(c->arena, &new->source.origin), NULL);
    add_fact(c, "commit", old->source.origin.commit, new->source.origin.commit, NULL);
    add_fact(c, "entry", had->entry, has->entry, NULL);
    add_fact(c, "python", had->python, has->python, NULL);
    add_fact(c, "install scripts", had->scripts ? "on" : "off", has->scripts ? "on" : "off",
             has->scripts ? "packages run code of their own as they are installed" : NULL);

    tree_changes trees = changed_trees(c->arena, c->subject, old, new);
    EACH(tree, trees)
        if (tree->old)
            add_files(c, tree);

    if (c->out.len == count && !pin_same_code(old, new))
        add_code_change(c, CHANGE_CHANGED, "packages",
                        "how they depend on each other, or a file in them");
}

/* What a skill says of itself and what was asked for it, less what was observed or installed. */
static const struct json *skill_claims(struct arena *arena, const struct skill *skill)
{
    struct skill bare = { .scan = skill->scan,
                          .with = skill->with,
                          .own_packages_off = skill->own_packages_off };
    struct json_writer w = json_compact(arena);
    bare.scan.observed.len = 0;
    skill_write(&w, NULL, &bare);
    return json_reread(&w);
}

static void add_autorun(struct comparing *c, const struct pin *old, const struct pin *new)
{
    autorun_list gained = autorun_widenings(c->arena, c->places, old, new);
    struct change change = { CHANGE_ADDED, CHANGE_OF_CAPABILITY, .name = STR("autorun") };
    EACH(use, gained)
        strv_add(
            c->arena, &change.widens,
            str_format(c->arena, "new outside the sandbox, at %s", autorun_line(c->arena, use)));
    if (gained.len)
        VEC_ADD(c->arena, &c->out, change);
}

static void add_skill(struct comparing *c, const struct skill *old, const struct skill *new)
{
    unsigned gained = scan_result_observed(&new->scan) & ~scan_result_observed(&old->scan) &
                      ~CAPABILITY_BIT(CAPABILITY_AUTORUN);
    EACH(use, new->scan.observed) {
        if (!(gained & CAPABILITY_BIT(use->capability)))
            continue;
        struct change change = { .action = CHANGE_ADDED,
                                 .kind = CHANGE_OF_CAPABILITY,
                                 .name = str_of(capability_name(use->capability)) };
        strv_add(c->arena, &change.widens,
                 str_format(c->arena, "new in its code, at %s:%zu (%s)", use->file, use->line,
                            use->what));
        VEC_ADD(c->arena, &c->out, change);
        gained &= ~CAPABILITY_BIT(use->capability);
    }

    json_differences differences =
        json_diff(c->arena, skill_claims(c->arena, old), skill_claims(c->arena, new));
    EACH(d, differences) {
        struct str field = str_of(d->field);
        field = str_from(field, str_starts(field, "survey.") ? strlen("survey.") : 0);
        struct change change = { .action = CHANGE_CHANGED,
                                 .kind = CHANGE_OF_SKILL,
                                 .name = field,
                                 .before = d->before,
                                 .after = d->after };
        if (str_is(field, "declared") && old->scan.declares) {
            if (!new->scan.declares)
                strv_add(c->arena, &change.widens, "it no longer declares anything");
            else if (new->scan.declared & ~old->scan.declared)
                strv_add(c->arena, &change.widens, "it declares more");
        }
        VEC_ADD(c->arena, &c->out, change);
    }

    for (enum runtime kind = 0; kind < RUNTIMES; kind++)
        add_code(c, &(struct pin){ .code.frozen = old->packages[kind].frozen },
                 &(struct pin){ .code.frozen = new->packages[kind].frozen });
}

change_list code_changes(struct arena *arena, const struct subject *subject, const struct pin *old,
                         const struct pin *new)
{
    struct comparing c = { arena, .subject = subject, .places = subject->places };
    if (old)
        add_code(&c, old, new);
    return c.out;
}

change_list pin_changes(struct arena *arena, const struct subject *subject, const struct pin *old,
                        const struct pin *new)
{
    struct comparing c = { arena, .subject = subject, .places = subject->places };
    launch_changes(arena, old, new, &c.out);
    words_changes(arena, old, new, &c.out);
    if (old)
        add_autorun(&c, old, new);
    plugin_changes(arena, subject, old, new, &c.out);
    if (old && pin_is_folder(new))
        add_skill(&c, &old->skill, &new->skill);
    if (old)
        add_code(&c, old, new);
    return c.out;
}

const char *change_title(struct arena *arena, const struct change *change)
{
    /* An item's name is one word, or is quoted, so that it cannot read as a name and a remark. */
    struct str name = change->name;
    if ((change->pinned || change->observed) && !str_only(name, ALPHANUMERIC "_-./:{}"))
        name = json_flat(arena, json_new_string(arena, name));
    return str_format(arena, "%s%s%s", change_kind_name(change), change->name.len ? " " : "",
                      str_dup(arena, name));
}

const char *change_summary(struct arena *arena, const struct change *change)
{
    const char *what = change->note ? change->note : change_action_name(change->action);
    if (change->widens.len)
        what = strv_join(arena, &change->widens, ", ");
    return str_format(arena, "%s: %s", change_title(arena, change), what);
}
