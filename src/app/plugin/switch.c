/* Turning a plugin off in its client and its copy on, and the reverse. */
#include "app/clients/claude.h"
#include "app/plugin/installed.h"
#include "app/plugin/plugin.h"
#include "app/plugin/tasks.h"
#include "base/file.h"
#include "base/path.h"

struct switching {
    const struct installed_plugin *plugin; /* the original, or for an undoing the copy */
    const struct subject *subject;
    const char *copy_id;
    bool is_local; /* the file is in the project */
};

static const struct strv whole_file = { 0 };

/* One file has the edits of many plugins, and the journal tells them apart by this. */
static struct strv journal_place(struct arena *arena, const char *copy_id)
{
    struct strv place = { 0 };
    strv_add_all(arena, &place, WORDS("plugin", copy_id));
    return place;
}

/* An earlier edit stays in the journal, as only that knows what the file was like at first. */
static int keep_edit(struct rewriting *r, const struct editor *e, const struct switching *s)
{
    r->edit = e->edit;
    r->edit.place = journal_place(r->arena, s->copy_id);
    if (!journal_find(&r->journal, &r->edit.place))
        VEC_ADD(r->arena, &r->journal.edits, r->edit);
    return 0;
}

static struct value *table(struct arena *arena, struct value *parent, const char *key)
{
    return value_add(arena, parent, VALUE_TABLE, str_of(key), 0);
}

static int set_in(struct editor *e, const char *key, const char *member, const struct value *value,
                  struct error *err)
{
    if (editor_open(e, WORDS(key), NULL, VALUE_TABLE, err) < 0)
        return -1;
    return editor_set(e, WORDS(key, member), NULL, value, err);
}

static int set_marketplace(struct editor *e, const struct subject *subject, struct error *err)
{
    struct value *marketplace = table(e->arena, NULL, NULL);
    struct value *source = table(e->arena, marketplace, "source");
    const char *name = plugin_marketplace_name(e->arena, subject);
    value_add_text(e->arena, source, "source", "directory");
    value_add_text(e->arena, source, "path", plugin_marketplace(e->arena, subject));
    if (value_same(editor_find(e, WORDS("extraKnownMarketplaces", name)), marketplace))
        return 0;
    return set_in(e, "extraKnownMarketplaces", name, marketplace, err);
}

static int set_switch(struct editor *e, const char *id, const char *word, struct error *err)
{
    return set_in(e, "enabledPlugins", id, &(struct value){ VALUE_OTHER, .text = str_of(word) },
                  err);
}

static int edit_claude_settings(struct rewriting *r, void *switching, struct error *err)
{
    const struct switching *s = switching;
    struct arena *arena = r->arena;
    struct editor e = editor_begin(arena, &r->document, &whole_file);
    const struct value *options = editor_find(&e, WORDS("pluginConfigs", s->plugin->id));
    if (s->is_local && local_keep_from_git(r, err) < 0)
        return -1;
    if (options && set_in(&e, "pluginConfigs", s->copy_id, value_bare(arena, options), err) < 0)
        return -1;
    if (set_switch(&e, s->plugin->id, "false", err) < 0 ||
        set_switch(&e, s->copy_id, "true", err) < 0 || set_marketplace(&e, s->subject, err) < 0)
        return -1;
    return keep_edit(r, &e, s);
}

/* A copy that the user has turned off stays off. */
static int add_lone_copy(struct rewriting *r, void *switching, struct error *err)
{
    const struct switching *s = switching;
    struct editor e = editor_begin(r->arena, &r->document, &whole_file);
    if (!editor_find(&e, WORDS("enabledPlugins", s->copy_id)) &&
        set_switch(&e, s->copy_id, "true", err) < 0)
        return -1;
    if (set_marketplace(&e, s->subject, err) < 0 ||
        (s->is_local && local_keep_from_git(r, err) < 0))
        return -1;
    return keep_edit(r, &e, s);
}

int plugin_switch_on(const struct subject *subject, const struct pin *pin, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *project = subject->machine.workspace;
    const char *real;
    if (client_find(pin->plugin.client) != CLAUDE_CODE)
        return 0;
    const char *path =
        project ? path_join(&scratch, project, CLAUDE_CODE->local_settings)
                : path_join(&scratch, claude_places_find(&scratch, subject->places).config,
                            "settings.json");
    if (path_resolve_partly(&scratch, path, &real, err) < 0)
        return -1;
    /* The project may be a stranger's, and must not choose which file is written. */
    if (project && (strcmp(real, path) != 0 || file_is_link(path)))
        return error_refuse(
            err, "%s is reached through a link, so the plugin is not turned on there", path);

    struct switching s = { .subject = subject, .is_local = project != NULL };
    struct rewriting r = { &scratch, subject->places, path, .syntax = SYNTAX_JSONC };
    s.copy_id =
        str_format(&scratch, "%s@%s", pin->plugin.name, plugin_marketplace_name(&scratch, subject));
    return rewrite(&r, add_lone_copy, &s, err);
}

/* The copy is on and off in the same folders as the extension was. */
static int edit_gemini_switches(struct rewriting *r, void *switching, struct error *err)
{
    const struct switching *s = switching;
    struct editor e = editor_begin(r->arena, &r->document, &whole_file);
    const struct value *rules = editor_find(&e, WORDS(s->plugin->name));
    struct value *off = table(r->arena, NULL, NULL);
    value_add_text(r->arena, value_add(r->arena, off, VALUE_LIST, STR("overrides"), 0), NULL,
                   GEMINI_OFF);
    if (rules && editor_set(&e, WORDS(s->copy_id), NULL, value_bare(r->arena, rules), err) < 0)
        return -1;
    return editor_set(&e, WORDS(s->plugin->name), NULL, off, err) < 0 ? -1 : keep_edit(r, &e, s);
}

static int edit_gemini_record(struct rewriting *r, void *switching, struct error *err)
{
    const struct switching *s = switching;
    struct editor e = editor_begin(r->arena, &r->document, &whole_file);
    const char *copy = plugin_copy(r->arena, s->subject);
    if (editor_set(&e, WORDS("source"), NULL, value_add_text(r->arena, NULL, NULL, copy), err) <
            0 ||
        editor_set(&e, WORDS("type"), NULL, value_add_text(r->arena, NULL, NULL, "link"), err) < 0)
        return -1;
    return keep_edit(r, &e, s);
}

/* The task then names the file, and has the steps of its edit. */
static int edit(const struct adoption *a, struct task *task, const char *path,
                config_change *change, struct switching *s, struct error *err)
{
    task->path = path;
    return task_rewrite(a, task, a->request->dry_run, change, s, err);
}

static const char *gemini_record(const struct adoption *a, const char *name)
{
    return str_format(a->arena, "%s/%s/" GEMINI_RECORD,
                      gemini_extensions_folder(a->arena, a->request->places), name);
}

int plugin_switch_to_copy(const struct adoption *a, struct task *task,
                          const struct subject *subject, struct error *err)
{
    const struct installed_plugin *plugin = task->plugin;
    struct switching s = { plugin, .subject = subject };
    if (plugin->client != CLAUDE_CODE) {
        /* The name becomes a folder's, and may be that of an update which nobody has reviewed. */
        if (pin_check_name(plugin->name, err) < 0)
            return error_prefix(err, "its own name cannot be used");
        s.copy_id = str_format(a->arena, "%s" COPY_EXTENSION, plugin->name);
        if (edit(a, task, gemini_record(a, s.copy_id), edit_gemini_record, &s, err) < 0)
            return -1;
        return edit(a, task, plugin->users_switch, edit_gemini_switches, &s, err);
    }
    s.copy_id =
        str_format(a->arena, "%s@%s", plugin->name, plugin_marketplace_name(a->arena, subject));
    if (plugin->users_switch && a->request->scopes & SCOPE_USER &&
        edit(a, task, plugin->users_switch, edit_claude_settings, &s, err) < 0)
        return -1;
    s.is_local = true;
    if (plugin->projects_switch && a->request->scopes & SCOPE_PROJECT)
        return edit(a, task, plugin->projects_switch, edit_claude_settings, &s, err);
    return 0;
}

static int take_back(struct rewriting *r, void *switching, struct error *err)
{
    const struct switching *s = switching;
    struct strv place = journal_place(r->arena, s->copy_id);
    const struct config_edit *made = journal_find(&r->journal, &place);
    if (!made)
        return 0;
    r->edit = *made;
    if (!edit_revert(r->arena, made, NULL, &r->document) &&
        edit_undo(r->arena, made, &whole_file, NULL, &r->document, err) < 0)
        return -1;
    journal_forget(&r->journal, &place);
    return 0;
}

/* Claude Code has added the copy and its marketplace to its own records, if it has run since. */
static int forget_copy(struct rewriting *r, void *switching, struct error *err)
{
    const struct switching *s = switching;
    struct editor e = editor_begin(r->arena, &r->document, &whole_file);
    if (editor_remove(&e, WORDS("plugins", s->copy_id), err) < 0)
        return -1;
    return editor_remove(&e, WORDS(after_last(str_of(s->copy_id), '@').ptr), err);
}

int plugin_switch_back(const struct adoption *a, struct task *task, struct error *err)
{
    const struct installed_plugin *copy = task->plugin;
    const char *records = claude_plugins_folder(a->arena, a->request->places);
    struct switching s = { copy, .copy_id = copy->id };
    if (copy->client != CLAUDE_CODE) {
        if (edit(a, task, gemini_record(a, copy->id), take_back, &s, err) < 0)
            return -1;
        return edit(a, task, copy->users_switch, take_back, &s, err);
    }
    for (const char *const *name = WORDS("installed_plugins.json", "known_marketplaces.json");
         *name; name++)
        if (edit(a, task, path_join(a->arena, records, *name), forget_copy, &s, err) < 0)
            return -1;
    if (copy->projects_switch && edit(a, task, copy->projects_switch, take_back, &s, err) < 0)
        return -1;
    if (copy->users_switch && edit(a, task, copy->users_switch, take_back, &s, err) < 0)
        return -1;
    if (!task->steps.len)
        return error_set(err, "`init` did not switch it here; turn %s off in %s, and the plugin on",
                         copy->id, task->path);
    return 0;
}
