/* Where a plugin's files come from, and whether they are still the approved ones. */
#include "app/plugin/installed.h"
#include "app/plugin/manifest.h"
#include "app/plugin/plugin.h"
#include "base/file.h"
#include "base/path.h"
#include "trusted/infer/infer.h"
#include "trusted/source/command.h"

/* What a client writes into a plugin's folder as it works. No copy has these, so they never run. */
#define CLIENTS_OWN WORDS(".in_use", ".orphaned_at", ".gcs-sha", ".env", GEMINI_RECORD)

int plugin_set_source(struct arena *arena, const struct subject *subject, const char *typed,
                      struct pin *pin, struct error *err)
{
    struct plugin *plugin = &pin->plugin;
    const char *folder;
    if (source_path(arena, subject, typed, &plugin->folder, err) < 0 ||
        portable_expand(arena, &subject->machine, plugin->folder, &folder, err) < 0)
        return error_prefix(err, "%s: --plugin", subject->name);

    const struct client *client = manifest_client(arena, folder);
    struct installed_plugins found = plugins_find_here(arena, subject->places);
    EACH(installed, found.all) {
        if (installed->is_copy || strcmp(installed->folder, folder) != 0 || plugin->installed)
            continue;
        client = installed->client;
        plugin->installed = installed->id;
    }
    if (!client)
        return error_set(err,
                         "%s: --plugin takes a plugin's folder, which %s is not: it has no "
                         "manifest, and no skills, commands, agents, hooks or servers",
                         subject->name, typed);
    pin->kind = SUBJECT_PLUGIN;
    plugin->client = client->name;
    plugin->name = subject->name;
    code_add_root(arena, &pin->code, PLUGIN_ROOT);
    return 0;
}

int plugin_upstream(struct arena *arena, const struct subject *subject, const struct pin *pin,
                    struct upstream *out, struct error *err)
{
    struct installed_plugins found = { 0 };
    const struct value *entry;
    *out = (struct upstream){ .name = pin->plugin.name, .entry = pin->plugin.entry };
    if (pin->source.origin.commit) { /* then only --update looks for other files */
        out->folder = store_tree(arena, subject->places, &pin_skill_root(pin)->tree);
        return 0;
    }
    if (pin->plugin.installed)
        found = plugins_find_here(arena, subject->places);
    EACH(installed, found.all) {
        if (installed->is_copy || !plugin_is_of(installed, subject, pin))
            continue;
        if (plugin_find_entry(arena, installed, &entry, err) < 0)
            return -1;
        *out = (struct upstream){ installed->folder, installed->name,
                                  .entry = manifest_entry_parts(arena, entry) };
    }
    if (!out->folder && found.errors.len)
        out->doubt =
            str_format(arena, "cannot tell which version its client has: %s", found.errors.at[0]);
    if (!out->folder &&
        portable_expand(arena, &subject->machine, pin->plugin.folder, &out->folder, err) < 0)
        return -1;
    return infer_check_root(subject, out->folder, err);
}

int plugin_import(const struct launch *launch, const char *folder, struct digest *out,
                  struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_WORKPLACE struct workplace work = WORKPLACE_NONE;
    const struct places *places = launch->subject->places;
    struct tree files;
    if (!file_is_dir(folder))
        return error_set(err, "its folder %s is gone", folder);
    if (workplace_make(&scratch, places, &work, err) < 0)
        return -1;
    struct walk_options copying = { &launch->limits,
                                    .copy_to = path_join(&scratch, work.path, "tree") };
    if (dir_make(copying.copy_to, 0700, err) < 0 ||
        tree_walk(&scratch, folder, &copying, &files, err) < 0)
        return error_prefix(err, "its files cannot be pinned");
    for (const char *const *name = CLIENTS_OWN; *name; name++)
        if (dir_remove(path_join(&scratch, copying.copy_to, *name), err) < 0)
            return -1;
    return store_import(places, &launch->limits, copying.copy_to, out, err);
}

static int has_update(const struct pin *pin, const char *what, struct error *err)
{
    error_refuse(err, "it has an update that is not approved: %s", what);
    return error_advise(err, "review it with `pinlatch diff %s`", pin->name);
}

int plugin_check_folder(const struct launch *launch, const struct pin *pin, const char *folder,
                        struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct digest *approved = &pin_skill_root(pin)->tree;
    struct tree all;
    struct tree files = { 0 };
    if (tree_walk(&scratch, folder, &(struct walk_options){ .limits = &launch->limits }, &all,
                  err) < 0)
        return error_blame(err, "its folder is not as it was approved");
    EACH(entry, all)
        if (!str_among(str_until(str_of(entry->path), "/"), CLIENTS_OWN))
            VEC_ADD(&scratch, &files, *entry);
    struct digest found = tree_digest(&files);
    if (digest_match(&found, approved))
        return 0;
    if (store_manifest(&scratch, launch->subject->places, approved, &all, err) < 0)
        return has_update(pin, "its files differ", err);
    tree_differences differences = tree_compare(&scratch, &all, &files);
    return has_update(pin, tree_differences_text(&scratch, &differences), err);
}

int plugin_check_upstream(const struct launch *launch, const struct pin *pin, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct upstream upstream;
    if (plugin_upstream(&scratch, launch->subject, pin, &upstream, err) < 0)
        return -1;
    if (upstream.doubt)
        return error_set(err, "%s", upstream.doubt);
    if (!file_exists(upstream.folder))
        return 0; /* the copy needs no upstream */
    if (plugin_check_folder(launch, pin, upstream.folder, err) < 0)
        return -1;
    if (!json_equal(upstream.entry, pin->plugin.entry))
        return has_update(pin, "its marketplace declares other parts", err);
    return 0;
}
