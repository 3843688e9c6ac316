#include "app/clients/claude_skills.h"

#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/json/json.h"
#include "base/path.h"
#include "confined/scan/source.h"

/* What Claude Code bundles and lets the model call. The user can type any other of its own. */
static const char bundled[] =
    "batch checkup claude-api claude-in-chrome code-review compact dataviz debug deep-research "
    "design-sync doctor fewer-permission-prompts init insights keybindings-help "
    "less-permission-prompts loop pr-comments proactive review run run-skill-generator schedule "
    "security-review simplify statusline team-onboarding update-config verify "
    "plugin-authoring workflow-authoring";

struct plugin {
    const char *name, *root;
};

typedef VEC(struct plugin) plugin_list;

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

/* Each `.claude` from the session's folders up to the top of their checkout, and the user's and
 * the system's. */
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
    strv_add_once(arena, &folders, CLAUDE_MANAGED "/.claude");
    return folders;
}

/* NULL if it has none that can be read. */
static const struct json *plugin_manifest(struct arena *arena, const char *root)
{
    struct json *manifest;
    struct error ignored;
    const char *path = path_join(arena, root, ".claude-plugin/plugin.json");
    return json_read_file(arena, path, &manifest, &ignored) < 0 ? NULL : manifest;
}

static const char *plugin_name(struct arena *arena, const char *root, const char *fallback)
{
    const char *name = json_text(arena, json_get(plugin_manifest(arena, root), "name"));
    return name ? name : fallback;
}

static bool is_installed_here(struct arena *arena, const struct claude_places *claude,
                              const struct json *install)
{
    const char *project = json_text(arena, json_get(install, "projectPath"));
    struct error ignored;
    return !project || (path_resolve(arena, project, &project, &ignored) == 0 &&
                        path_below(claude->project, project));
}

static int plugins_installed(struct arena *arena, const struct claude_places *claude,
                             plugin_list *out, struct error *err)
{
    const char *folder = folder_in(arena, "CLAUDE_CODE_PLUGIN_CACHE_DIR",
                                   path_join(arena, claude->config, "plugins"));
    struct json *record;
    if (json_read_file(arena, path_join(arena, folder, "installed_plugins.json"), &record, err) < 0)
        return err->code == ENOENT ? 0 : -1;
    JSON_EACH(installs, json_get(record, "plugins")) {
        struct str id = installs->key;
        struct str name = id;
        str_next(&id, '@', &name);
        JSON_EACH(install, installs) {
            const char *root = json_text(arena, json_get(install, "installPath"));
            if (root && root[0] == '/' && is_installed_here(arena, claude, install))
                VEC_ADD(arena, out, { plugin_name(arena, root, str_dup(arena, name)), root });
        }
    }
    return 0;
}

static void add_skill(struct arena *arena, const char *folder, const char *plugin,
                      claude_skill_list *out)
{
    EACH(known, *out)
        if (strcmp(known->folder, folder) == 0 && !known->plugin == !plugin)
            return;
    if (claude_skill_file(arena, folder))
        VEC_ADD(arena, out, { path_base(folder), plugin, folder });
}

static int add_skills_in(struct arena *arena, const char *folder, const char *plugin,
                         claude_skill_list *out, struct error *err)
{
    struct strv names = { 0 };
    if (file_is_dir(folder) && dir_list(arena, folder, &names, err) < 0)
        return -1;
    EACH(name, names)
        add_skill(arena, path_join(arena, folder, *name), plugin, out);
    return 0;
}

static int add_plugin(struct arena *arena, struct plugin plugin, claude_skill_list *out,
                      struct error *err)
{
    const struct json *declared = json_get(plugin_manifest(arena, plugin.root), "skills");
    struct strv folders = { 0 };
    strv_add(arena, &folders, "skills");
    if (json_text(arena, declared))
        strv_add(arena, &folders, json_text(arena, declared));
    JSON_EACH(folder, declared)
        if (json_text(arena, folder))
            strv_add(arena, &folders, json_text(arena, folder));
    add_skill(arena, plugin.root, plugin.name, out);
    EACH(relative, folders) {
        const char *folder = path_tidy(arena, path_join(arena, plugin.root, *relative));
        add_skill(arena, folder, plugin.name, out);
        if (add_skills_in(arena, folder, plugin.name, out, err) < 0)
            return -1;
    }
    return 0;
}

int claude_skills_list(struct arena *arena, const struct claude_places *claude,
                       claude_skill_list *out, struct error *err)
{
    struct strv configs = config_folders(arena, claude);
    plugin_list plugins = { 0 };
    *out = (claude_skill_list){ 0 };
    EACH(config, configs)
        if (add_skills_in(arena, path_join(arena, *config, "skills"), NULL, out, err) < 0)
            return -1;
    EACH(skill, *out)
        if (plugin_manifest(arena, skill->folder))
            VEC_ADD(arena, &plugins,
                    { plugin_name(arena, skill->folder, skill->name), skill->folder });
    if (plugins_installed(arena, claude, &plugins, err) < 0)
        return -1;
    EACH(plugin, plugins)
        if (add_plugin(arena, *plugin, out, err) < 0)
            return -1;
    return 0;
}

/* The frontmatter's `name`, by its line alone: a wrong reading finds no folder, which refuses. */
static bool calls_itself(const char *folder, const char *name)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *file = claude_skill_file(&scratch, folder);
    struct error ignored;
    struct str text;
    if (!file || file_read(&scratch, file, 4 * MIB, &text, &ignored) < 0)
        return false;
    for (struct str line; str_next(&text, '\n', &line);) {
        if (!str_starts(line, "name:"))
            continue;
        struct str value = str_trim(str_from(line, strlen("name:")));
        if (value.len > 1 && strchr("'\"", value.ptr[0]))
            value = str_from(str_head(value, value.len - 1), 1);
        return str_is(value, name);
    }
    return false;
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
    /* A plugin's skill has its bare name only if nothing else does. */
    bool is_taken = !scope && claude_has_command(arena, claude, name);
    EACH(skill, skills)
        if (!is_taken && (!scope || str_is(str_of(skill->plugin), scope)) &&
            (strcmp(skill->name, base) == 0 || calls_itself(skill->folder, base)))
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
    return (!scope || strcmp(plugin_name(arena, root, path_base(root)), scope) == 0) &&
           (strcmp(path_base(folder), base) == 0 || calls_itself(folder, base));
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
    if (word_in(str_of(name), bundled))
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
