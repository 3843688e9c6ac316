#include "app/clients/claude.h"

#include <errno.h>
#include <stdlib.h>

#include "app/clients/document.h"
#include "app/plugin/installed.h"
#include "base/file.h"
#include "base/path.h"

struct loaded_plugin {
    const char *name, *root;
    struct plugin_manifest manifest;
};

typedef VEC(struct loaded_plugin) plugin_list;

static const char *folder_in(struct arena *arena, const char *variable, const char *fallback)
{
    const char *value = getenv(variable);
    struct error ignored;
    if (!value || value[0] != '/')
        return fallback;
    return path_resolve_partly(arena, value, &value, &ignored) < 0 ? fallback : value;
}

struct claude_places claude_places_find(struct arena *arena, const struct places *places)
{
    return (struct claude_places){
        .places = places,
        .project = folder_in(arena, "CLAUDE_PROJECT_DIR", places->cwd),
        .config = folder_in(arena, "CLAUDE_CONFIG_DIR", path_join(arena, places->home, ".claude")),
    };
}

const char *claude_skill_file(struct arena *arena, const char *folder)
{
    for (const char *const *name = WORDS("SKILL.md", "skill.md"); *name; name++)
        if (file_exists(path_join(arena, folder, *name)))
            return path_join(arena, folder, *name);
    return NULL;
}

/* Each `.claude` from the session's folders up to the top of their checkout, then the user's and
 * the administrator's. */
static struct strv config_folders(struct arena *arena, const struct claude_places *claude)
{
    struct strv folders = { 0 };
    for (const char *const *start = WORDS(claude->project, claude->places->cwd); *start; start++) {
        for (const char *dir = *start;; dir = path_parent(arena, dir)) {
            strv_add_once(arena, &folders, path_join(arena, dir, ".claude"));
            if (strcmp(dir, "/") == 0 || file_exists(path_join(arena, dir, ".git")))
                break;
        }
    }
    strv_add_once(arena, &folders, claude->config);
    strv_add_once(arena, &folders, path_join(arena, CLAUDE_CODE->managed, ".claude"));
    return folders;
}

/* A manifest that is missing or damaged leaves the plugin with the name `fallback`. */
static int plugin_read(struct arena *arena, const char *root, const char *fallback,
                       struct loaded_plugin *out, struct error *err)
{
    const char *path = path_join(arena, root, ".claude-plugin/plugin.json");
    struct plugin_text request;
    struct error ignored;
    *out = (struct loaded_plugin){ fallback, root, { 0 } };
    if (file_read(arena, path, CONFIG_MAX, &request.text, &ignored) < 0)
        return 0;
    if (config_ask(arena, MSG(plugin_text, &request), MSG(plugin_manifest, &out->manifest), err) <
        0)
        return error_prefix(err, "%s", path);
    if (out->manifest.name)
        out->name = out->manifest.name;
    return 0;
}

/* Those that Claude Code would load, each in the folder that it loads. */
static int plugins_installed(struct arena *arena, const struct claude_places *claude,
                             plugin_list *out, struct error *err)
{
    struct installed_plugins found =
        plugins_find(arena, claude->places, claude->project, CLAUDE_CODE);
    if (found.errors.len)
        return error_set(err, "%s", found.errors.at[0]);
    EACH(installed, found.all) {
        struct loaded_plugin plugin;
        if (!installed->is_on)
            continue;
        if (plugin_read(arena, installed->folder, installed->name, &plugin, err) < 0)
            return -1;
        VEC_ADD(arena, out, plugin);
    }
    return 0;
}

static void add_skill(struct arena *arena, const char *folder, const char *plugin,
                      struct hashmap *listed, claude_skill_list *out)
{
    const char *key = str_format(arena, "%d%s", plugin != NULL, folder);
    if ((*hashmap_at(listed, str_of(key)))++ == 0 && claude_skill_file(arena, folder))
        VEC_ADD(arena, out, { path_base(folder), plugin, folder });
}

static int add_skills_in(struct arena *arena, const char *folder, const char *plugin,
                         struct hashmap *listed, claude_skill_list *out, struct error *err)
{
    struct strv names = { 0 };
    if (file_is_dir(folder) && dir_list(arena, folder, &names, err) < 0)
        return -1;
    EACH(name, names)
        add_skill(arena, path_join(arena, folder, *name), plugin, listed, out);
    return 0;
}

int claude_skills_list(struct arena *arena, const struct claude_places *claude,
                       claude_skill_list *out, struct error *err)
{
    struct strv configs = config_folders(arena, claude);
    plugin_list plugins = { 0 };
    struct hashmap listed = { .arena = arena };
    *out = (claude_skill_list){ 0 };
    EACH(config, configs)
        for (const char *const *name = WORDS("skills", "commands"); *name; name++)
            if (add_skills_in(arena, path_join(arena, *config, *name), NULL, &listed, out, err) < 0)
                return -1;
    EACH(skill, *out) {
        struct loaded_plugin plugin;
        if (plugin_read(arena, skill->folder, skill->name, &plugin, err) < 0)
            return -1;
        if (plugin.manifest.is_json)
            VEC_ADD(arena, &plugins, plugin);
    }
    if (plugins_installed(arena, claude, &plugins, err) < 0)
        return -1;
    EACH(plugin, plugins) {
        struct strv folders = { 0 };
        strv_add(arena, &folders, "skills");
        EACH(declared, plugin->manifest.skills)
            strv_add(arena, &folders, *declared);
        add_skill(arena, plugin->root, plugin->name, &listed, out);
        EACH(relative, folders) {
            const char *folder = path_tidy(arena, path_join(arena, plugin->root, *relative));
            add_skill(arena, folder, plugin->name, &listed, out);
            if (add_skills_in(arena, folder, plugin->name, &listed, out, err) < 0)
                return -1;
        }
    }
    return 0;
}

/* Takes the frontmatter's `name` from its line, with no parser. After a wrong reading no folder is
 * found, and the hook refuses the skill. */
static struct str name_in_manifest(struct str text)
{
    for (struct str line; str_next(&text, '\n', &line);) {
        if (!str_starts(line, "name:"))
            continue;
        struct str value = str_trim(str_from(line, strlen("name:")));
        if (value.len > 1 && strchr("'\"", value.ptr[0]))
            value = str_from(str_head(value, value.len - 1), 1);
        return value;
    }
    return STR("");
}

const char *skill_own_name(struct arena *arena, const char *folder)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *file = claude_skill_file(&scratch, folder);
    struct error ignored;
    struct str text;
    if (!file || file_read(&scratch, file, 4 * MIB, &text, &ignored) < 0)
        return "";
    return str_dup(arena, name_in_manifest(text));
}

static bool calls_itself(struct arena *arena, const char *folder, const char *name)
{
    return *name && strcmp(skill_own_name(arena, folder), name) == 0;
}

/* Leaves what comes before the last colon in `scope`, or NULL. */
static const char *split_name(struct arena *arena, const char *name, const char **scope)
{
    const char *colon = strrchr(name, ':');
    *scope = colon ? str_dup(arena, (struct str){ name, (size_t)(colon - name) }) : NULL;
    return colon ? colon + 1 : name;
}

int claude_skills_named(struct arena *arena, const struct claude_places *claude, const char *name,
                        struct strv *out, struct error *err)
{
    const char *scope;
    const char *base = split_name(arena, name, &scope);
    claude_skill_list skills;
    *out = (struct strv){ 0 };
    if (claude_skills_list(arena, claude, &skills, err) < 0)
        return -1;
    EACH(skill, skills)
        if (!scope && !skill->plugin && strcmp(skill->name, base) == 0)
            strv_add_once(arena, out, skill->folder);
    if (out->len)
        return 0;
    /* A plugin's skill answers to its bare name only if no other skill or command has that name.
     * Any other may, since this release of Claude Code need not have a command that we list. */
    bool is_taken = !scope && claude_has_command(arena, claude, name);
    EACH(skill, skills)
        if (!(is_taken && skill->plugin) && (!scope || str_is(str_of(skill->plugin), scope)) &&
            (strcmp(skill->name, base) == 0 || calls_itself(arena, skill->folder, base)))
            strv_add_once(arena, out, skill->folder);
    for (const char *const *top = WORDS(claude->project, claude->places->cwd); scope && *top;
         top++) {
        const char *nested = str_format(arena, "%s/%s/.claude/skills/%s", *top, scope, base);
        if (claude_skill_file(arena, nested))
            strv_add_once(arena, out, nested);
    }
    return 0;
}

bool claude_skill_answers_to(struct arena *arena, const char *folder, const char *name)
{
    const char *scope;
    const char *base = split_name(arena, name, &scope);
    const char *root = path_parent(arena, path_parent(arena, folder));
    struct loaded_plugin plugin;
    struct error ignored;
    if (strcmp(path_base(folder), base) != 0 && !calls_itself(arena, folder, base))
        return false;
    return !scope || (plugin_read(arena, root, path_base(root), &plugin, &ignored) == 0 &&
                      strcmp(plugin.name, scope) == 0);
}

/* A command in a subfolder is called FOLDER:NAME, or just NAME. */
static bool has_command_file(struct arena *arena, const char *config, const char *name)
{
    const char *folder = path_join(arena, config, "commands");
    struct buf file = { .arena = arena };
    struct strv subfolders = { 0 };
    struct error ignored;
    for (const char *p = name; *p; p++)
        buf_putc(&file, (char)(*p == ':' ? '/' : *p));
    buf_puts(&file, ".md");
    if (!path_is_plain(buf_str(&file).ptr) || dir_list(arena, folder, &subfolders, &ignored) < 0)
        return false;
    strv_add(arena, &subfolders, ".");
    EACH(subfolder, subfolders)
        if (file_is_regular(str_format(arena, "%s/%s/%s", folder, *subfolder, file.ptr)))
            return true;
    return false;
}

bool claude_has_command(struct arena *arena, const struct claude_places *claude, const char *name)
{
    struct strv configs = config_folders(arena, claude);
    plugin_list plugins = { 0 };
    struct error ignored;
    if (word_in(str_of(name), CLAUDE_CODE->hook->bundled))
        return true;
    EACH(config, configs)
        if (has_command_file(arena, *config, name))
            return true;
    if (plugins_installed(arena, claude, &plugins, &ignored) < 0)
        return false;
    EACH(plugin, plugins) {
        const char *prefix = str_format(arena, "%s:", plugin->name);
        if (has_command_file(arena, plugin->root,
                             name + (str_starts(str_of(name), prefix) ? strlen(prefix) : 0)))
            return true;
    }
    return false;
}

struct strv claude_settings_files(struct arena *arena, const struct claude_places *claude)
{
    const struct client *client = CLAUDE_CODE;
    const char *checkout = places_upward(arena, claude->project, ".git");
    const char *top = checkout ? checkout : claude->project;
    const char *drop_ins = path_join(arena, client->managed, "managed-settings.d");
    struct strv files = { 0 };
    struct strv names = { 0 };
    struct error ignored;
    for (const char *const *file = client->settings; *file; file++)
        if (client_path_is_users(*file))
            strv_add(arena, &files, path_join(arena, claude->config, strrchr(*file, '|') + 1));
    for (const char *const *dir = WORDS(top, claude->project); *dir; dir++)
        for (const char *const *file = client->settings; *file; file++)
            if (!client_path_is_users(*file))
                strv_add_once(arena, &files, path_join(arena, *dir, *file));
    strv_add(arena, &files, path_join(arena, client->managed, "managed-settings.json"));
    if (dir_list(arena, drop_ins, &names, &ignored) == 0)
        EACH(name, names)
            strv_add(arena, &files, path_join(arena, drop_ins, *name));
    return files;
}

static int ask_settings(struct arena *arena, struct str text, struct hook_settings *out,
                        struct error *err)
{
    struct settings_text request = { text };
    return config_ask(arena, MSG(settings_text, &request), MSG(hook_settings, out), err);
}

bool settings_call_hook(struct arena *arena, struct str text)
{
    struct hook_settings settings;
    struct error ignored;
    return text.len && (ask_settings(arena, text, &settings, &ignored) < 0 || settings.calls.len);
}

bool settings_weaken_hook(struct arena *arena, struct str before, struct str after)
{
    struct hashmap kept = { .arena = arena };
    struct hook_settings old;
    struct hook_settings new;
    struct error ignored;
    if (ask_settings(arena, before, &old, &ignored) < 0 ||
        ask_settings(arena, after, &new, &ignored) < 0)
        return true;
    if (new.hooks == HOOKS_OFF && old.hooks != HOOKS_OFF)
        return true;
    /* Claude Code reads some of what we refuse, such as a repeated key. */
    if (new.fault && str_find(after, STR("disableAllHooks")))
        return true;
    EACH(call, new.calls)
        *hashmap_at(&kept, str_of(call->hex)) = call->hex[0] != '\0';
    EACH(call, old.calls)
        if (!hashmap_get(&kept, str_of(call->hex)))
            return true;
    return false;
}

const char *claude_hook_gap(struct arena *arena, const struct claude_places *claude)
{
    struct strv files = claude_settings_files(arena, claude);
    const char *why_uncalled = "the hook is not installed; run `pinlatch init`";
    const char *passed_over = "Claude Code passes over settings that are not plain JSON";
    const char *disabled_in = NULL;
    bool is_called = false;
    bool is_met[HOOK_NEEDS] = { false };
    EACH(file, files) {
        struct hook_settings settings;
        struct error err = { 0 };
        struct str text;
        if (file_read(arena, *file, CONFIG_MAX, &text, &err) < 0) {
            if (err.code != ENOENT)
                why_uncalled = str_format(arena, "%s: %s", passed_over, err.text);
            continue;
        }
        if (ask_settings(arena, text, &settings, &err) < 0)
            return str_format(arena, "%s: %s", *file, err.text); /* the file may turn hooks off */
        if (settings.fault)
            why_uncalled = str_format(arena, "%s: %s %s", passed_over, *file, settings.fault);
        if (path_below(*file, CLAUDE_CODE->managed) && settings.calls.len)
            disabled_in = NULL; /* no user's setting turns a managed hook off */
        else if (settings.only_managed)
            disabled_in = *file;
        if (settings.hooks != HOOKS_UNSET)
            disabled_in = settings.hooks == HOOKS_OFF ? *file : NULL;
        is_called |= settings.calls.len > 0;
        for (size_t i = 0; i < HOOK_NEEDS; i++)
            is_met[i] |= settings.meets[i];
    }
    if (!is_called)
        return why_uncalled;
    if (disabled_in)
        return str_format(arena, "hooks are turned off in %s", disabled_in);
    for (size_t i = 0; i < HOOK_NEEDS; i++)
        if (!is_met[i])
            return str_format(arena, "the hook is not called for %s",
                              hook_needs[i].tool ? hook_needs[i].tool : hook_needs[i].event);
    return NULL;
}
