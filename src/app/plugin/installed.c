#include "app/plugin/installed.h"

#include <errno.h>

#include "app/clients/claude.h"
#include "app/plugin/plugin.h"
#include "base/file.h"
#include "base/path.h"
#include "core/message/config.h"

struct settings_file {
    const char *path;
    const struct value *root;
    bool is_passed_over;
};

struct finding_plugins {
    struct arena *arena;
    const struct places *places;
    VEC(struct settings_file) settings; /* Claude Code's, the weakest first */
    struct installed_plugins found;
};

/* `out` is NULL if there is no such file. */
static int read_record(struct arena *arena, const char *path, const struct value **out,
                       struct error *err)
{
    struct document document;
    *out = NULL;
    if (document_load(arena, SYNTAX_JSONC, path, &document, err) < 0)
        return err->code == ENOENT || err->code == ENOTDIR ? 0 : -1;
    *out = document.root;
    return 0;
}

static const struct value *record(struct finding_plugins *f, const char *folder, const char *name)
{
    const struct value *root;
    struct error err = { 0 };
    if (read_record(f->arena, path_join(f->arena, folder, name), &root, &err) < 0)
        strv_add(f->arena, &f->found.errors, str_dup(f->arena, str_of(err.text)));
    return root;
}

/* With no links, as far as it exists. NULL unless `path` is absolute. */
static const char *real_path(struct arena *arena, struct str path)
{
    const char *real;
    struct error ignored;
    if (!str_starts(path, "/") ||
        path_resolve_partly(arena, str_dup(arena, path), &real, &ignored) < 0)
        return NULL;
    return real;
}

const char *claude_plugins_folder(struct arena *arena, const struct places *places)
{
    const char *named = client_path(arena, "$CLAUDE_CODE_PLUGIN_CACHE_DIR", places->home, NULL);
    return named ? named : path_join(arena, claude_places_find(arena, places).config, "plugins");
}

const char *gemini_extensions_folder(struct arena *arena, const struct places *places)
{
    return client_path(arena, "$GEMINI_CLI_HOME:-~|.gemini/extensions", places->home, NULL);
}

int plugin_find_entry(struct arena *arena, const struct installed_plugin *plugin,
                      const struct value **out, struct error *err)
{
    const char *path = plugin->marketplace;
    const struct value *root = NULL;
    *out = NULL;
    if (path && file_is_dir(path))
        path = path_join(arena, path, ".claude-plugin/marketplace.json");
    if (path && read_record(arena, path, &root, err) < 0)
        return -1;
    const struct value *entries = value_get(root, "plugins");
    for (size_t i = 0; entries && !*out && i < entries->items.len; i++)
        if (str_is(value_text(value_get(entries->items.at[i], "name")), plugin->name))
            *out = entries->items.at[i];
    return 0;
}

/* Claude Code */

const struct value *claude_settings_read(struct arena *arena, struct str text)
{
    struct settings_text request = { text };
    struct hook_settings settings;
    struct document document;
    struct error ignored;
    if (config_ask(arena, MSG(settings_text, &request), MSG(hook_settings, &settings), &ignored) <
            0 ||
        settings.fault || document_read(arena, SYNTAX_JSONC, text, &document, &ignored) < 0)
        return NULL;
    return document.root;
}

bool claude_settings_name_copy(struct str text)
{
    return str_find(text, STR("@" COPY_MARKETPLACE));
}

static bool any_names_copy(const struct strv *files)
{
    EACH(path, *files) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct str text;
        struct error ignored;
        if (file_read(&scratch, *path, CONFIG_MAX, &text, &ignored) == 0 &&
            claude_settings_name_copy(text))
            return true;
    }
    return false;
}

/* Claude Code passes over settings that are not plain JSON, so a switch in those does nothing. */
static struct settings_file read_settings(struct arena *arena, const char *path)
{
    struct str text;
    struct error ignored;
    if (file_read(arena, path, CONFIG_MAX, &text, &ignored) < 0)
        return (struct settings_file){ .path = path };
    const struct value *root = claude_settings_read(arena, text);
    return (struct settings_file){ path, root, .is_passed_over = !root };
}

/* The last file that mentions a plugin decides, and one that none mentions is on. */
static void read_switches(const struct finding_plugins *f, struct installed_plugin *plugin)
{
    const struct settings_file *users = f->settings.at;
    const struct settings_file *decider = users;
    bool is_users = true;
    plugin->is_on = true;
    EACH(file, f->settings) {
        const struct value *on = value_get(value_get(file->root, "enabledPlugins"), plugin->id);
        if (file == users)
            is_users = on && (plugin->is_copy || !str_is(on->raw, "false"));
        if (file->is_passed_over && !plugin->is_copy)
            plugin->obstacle = str_format(
                f->arena, "Claude Code passes over %s, which is not plain JSON", file->path);
        if (!on)
            continue;
        decider = file;
        plugin->is_on = !str_is(on->raw, "false");
    }
    if (is_users || decider == users)
        plugin->users_switch = users->path;
    if (path_below(decider->path, CLAUDE_CODE->managed))
        plugin->obstacle = "an administrator's settings turn it on";
    else if (decider != users)
        plugin->projects_switch = path_join(f->arena, path_parent(f->arena, decider->path),
                                            path_base(CLAUDE_CODE->local_settings));
}

/* Claude Code fills its cache from a marketplace that is a folder, and then loads the folder. */
static void follow_marketplace(struct finding_plugins *f, const struct value *known,
                               struct installed_plugin *plugin)
{
    struct str kind = value_text(value_get(value_get(known, "source"), "source"));
    const struct value *entry;
    struct error err;
    plugin->marketplace = real_path(f->arena, value_text(value_get(known, "installLocation")));
    if (!plugin->marketplace || !word_in(kind, "directory file"))
        return;
    if (plugin_find_entry(f->arena, plugin, &entry, &err) < 0)
        strv_add_once(f->arena, &f->found.errors, str_dup(f->arena, str_of(err.text)));
    struct str source = value_text(value_get(entry, "source"));
    if (!source.len || !file_is_dir(plugin->marketplace))
        return;
    const char *folder = path_join(f->arena, plugin->marketplace, str_dup(f->arena, source));
    plugin->folder = real_path(f->arena, str_of(path_tidy(f->arena, folder)));
}

static struct installed_plugin claude_plugin(struct arena *arena, struct str id)
{
    return (struct installed_plugin){ CLAUDE_CODE, str_dup(arena, id),
                                      .name = str_dup(arena, str_until(id, "@")) };
}

/* A copy needs no record: the settings name it and its marketplace. Returns its folder, or NULL. */
static const char *copy_folder(const struct finding_plugins *f, struct str id)
{
    struct str marketplace = after_last(id, '@');
    const char *folder = NULL;
    if (!str_starts(marketplace, COPY_MARKETPLACE))
        return NULL;
    EACH(file, f->settings) {
        const struct value *known =
            value_member(value_get(file->root, "extraKnownMarketplaces"), marketplace);
        const struct value *source = value_get(known, "source");
        /* Other kinds of source have a `path` too, which is one in a repository. */
        bool is_folder = str_is(value_text(value_get(source, "source")), "directory");
        if (known)
            folder = is_folder ? real_path(f->arena, value_text(value_get(source, "path"))) : NULL;
    }
    return folder ? path_join(f->arena, folder, COPY_FOLDER) : NULL;
}

static void find_claude_copies(struct finding_plugins *f)
{
    struct hashmap listed = { .arena = f->arena };
    EACH(file, f->settings) {
        const struct value *switches = value_get(file->root, "enabledPlugins");
        for (size_t i = 0; switches && i < switches->items.len; i++) {
            struct str id = switches->items.at[i]->key;
            struct installed_plugin copy = claude_plugin(f->arena, id);
            copy.folder = copy_folder(f, id);
            copy.is_copy = true;
            if (!copy.folder || (*hashmap_at(&listed, id))++)
                continue;
            read_switches(f, &copy);
            VEC_ADD(f->arena, &f->found.all, copy);
        }
    }
}

static void find_claude(struct finding_plugins *f, const char *project)
{
    struct claude_places claude = claude_places_find(f->arena, f->places);
    const char *folder = claude_plugins_folder(f->arena, f->places);
    const struct value *ids = value_get(record(f, folder, "installed_plugins.json"), "plugins");
    claude.project = project;
    struct strv files = claude_settings_files(f->arena, &claude);
    if (!ids && !any_names_copy(&files))
        return; /* and most calls of the hook start no worker for this */
    const struct value *known = record(f, folder, "known_marketplaces.json");
    EACH(path, files)
        VEC_ADD(f->arena, &f->settings, read_settings(f->arena, *path));

    for (size_t i = 0; ids && i < ids->items.len; i++) {
        const struct value *installs = ids->items.at[i];
        struct installed_plugin plugin = claude_plugin(f->arena, installs->key);
        EACH(install, installs->items) {
            const char *only_in =
                real_path(f->arena, value_text(value_get(*install, "projectPath")));
            if (only_in ? path_below(project, only_in) != NULL : !plugin.folder)
                plugin.folder = real_path(f->arena, value_text(value_get(*install, "installPath")));
        }
        if (!plugin.folder || copy_folder(f, installs->key))
            continue;
        follow_marketplace(f, value_member(known, after_last(installs->key, '@')), &plugin);
        read_switches(f, &plugin);
        if (plugin.folder && file_is_dir(plugin.folder))
            VEC_ADD(f->arena, &f->found.all, plugin);
    }
    find_claude_copies(f);
}

/* Gemini CLI */

/* The last rule that matches decides, so an extension is off everywhere only if its last rule turns
 * it off for every folder. */
static bool is_off_everywhere(const struct value *switches, const char *name)
{
    const struct value *rules = value_get(value_get(switches, name), "overrides");
    return rules && rules->items.len &&
           str_is(value_text(rules->items.at[rules->items.len - 1]), GEMINI_OFF);
}

static void find_gemini(struct finding_plugins *f)
{
    const char *top = gemini_extensions_folder(f->arena, f->places);
    struct strv names = { 0 };
    struct error err;
    if (dir_list(f->arena, top, &names, &err) < 0)
        strv_add(f->arena, &f->found.errors, str_dup(f->arena, str_of(err.text)));
    const struct value *switches = names.len ? record(f, top, GEMINI_SWITCHES) : NULL;
    EACH(name, names) {
        const char *folder = path_join(f->arena, top, *name);
        if (!file_is_dir(folder))
            continue;
        const struct value *install = record(f, folder, GEMINI_RECORD);
        bool is_link = str_is(value_text(value_get(install, "type")), "link");
        folder = real_path(f->arena,
                           is_link ? value_text(value_get(install, "source")) : str_of(folder));
        struct installed_plugin plugin = { client_find("gemini"), *name, *name, folder,
                                           .is_copy =
                                               is_link && str_ends(str_of(*name), COPY_EXTENSION) };
        const char *manifest = folder ? path_join(f->arena, folder, "gemini-extension.json") : NULL;
        const struct value *own;
        if (!manifest || (!file_exists(manifest) && !plugin.is_copy))
            continue;
        /* An update can rename an extension, and the switches go by its own name. */
        if (read_record(f->arena, manifest, &own, &err) == 0 && own)
            plugin.name = str_dup(f->arena, value_text(value_get(own, "name")));
        plugin.is_on = !is_off_everywhere(switches, plugin.name);
        plugin.users_switch = path_join(f->arena, top, GEMINI_SWITCHES);
        if (value_get(own, "settings") && value_get(own, "settings")->items.len)
            plugin.obstacle =
                "Gemini CLI keeps its `settings` by its name, so a copy would lack them";
        VEC_ADD(f->arena, &f->found.all, plugin);
    }
}

struct installed_plugins plugins_find(struct arena *arena, const struct places *places,
                                      const char *project, const struct client *client)
{
    struct finding_plugins f = { arena, .places = places };
    if (!client || client == CLAUDE_CODE)
        find_claude(&f, project);
    if (!client || client == client_find("gemini"))
        find_gemini(&f);
    return f.found;
}

struct installed_plugins plugins_find_here(struct arena *arena, const struct places *places)
{
    const char *root = discover_root(arena, places);
    return plugins_find(arena, places, root ? root : claude_places_find(arena, places).project,
                        NULL);
}

bool plugin_is_of(const struct installed_plugin *plugin, const struct subject *subject,
                  const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *folder;
    struct error ignored;
    if (!pin || pin->kind != SUBJECT_PLUGIN ||
        strcmp(pin->plugin.client, plugin->client->name) != 0)
        return false;
    if (plugin->is_copy)
        return strcmp(plugin->folder, plugin_copy(&scratch, subject)) == 0;
    if (pin->plugin.installed)
        return strcmp(pin->plugin.installed, plugin->id) == 0;
    return portable_expand(&scratch, &subject->machine, pin->plugin.folder, &folder, &ignored) ==
               0 &&
           strcmp(folder, plugin->folder) == 0;
}
