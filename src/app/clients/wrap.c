#include "app/clients/wrap.h"

#include <stdlib.h>

#include "app/clients/claude.h"
#include "base/os/os.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/sandbox/view.h"

#define GATE "pinlatch"
#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin"

/* A link on PATH outlives an upgrade that moves what it points to. */
int self_path_find(struct arena *arena, const struct places *places, struct self_path *out,
                   struct error *err)
{
    const char *found = path_which(arena, GATE, str_of(getenv("PATH")).ptr);
    const char *real;
    struct error ignored;
    *out = (struct self_path){ .on_path = found };
    if (path_resolve(arena, os_self, &out->program, err) < 0)
        return -1;
    if (found && path_resolve(arena, found, &real, &ignored) == 0 &&
        strcmp(real, out->program) == 0)
        out->program = found;
    if (strcmp(path_base(out->program), GATE) != 0)
        return error_set(err, "%s must be named " GATE ", by which a wrapped entry is known",
                         out->program);
    out->usual_state = path_join(arena, places->home, ".local/state/pinlatch");
    if (path_resolve_partly(arena, out->usual_state, &real, &ignored) == 0)
        out->usual_state = real;
    return 0;
}

const char *self_path_for(struct arena *arena, const struct self_path *self, const char *project)
{
    bool is_shared = project && (self->on_path || places_upward(arena, project, ".git"));
    return is_shared ? GATE : self->program;
}

static const struct variable *path_variable(const struct plan *plan)
{
    EACH(variable, plan->variables)
        if (strcmp(variable->name, "PATH") == 0)
            return variable;
    return NULL;
}

/* The project that holds the entry's config, if teammates will get the edit; or NULL. */
static const char *shared_folder(const struct wrapping *w)
{
    return w->subject->is_private ? NULL : w->plan->entry->config->folder;
}

/* The gate has its own HOME, so a shared entry need not name this user's. */
static bool leaves_entry(const struct wrapping *w, const struct variable *variable)
{
    return variable_overrides_gate(variable, w->subject->places->home) ||
           (shared_folder(w) && variable->is_literal && strcmp(variable->name, "HOME") == 0);
}

int entry_check(struct arena *arena, const struct wrapping *w, struct error *err)
{
    const struct config *config = w->plan->entry->config;
    const struct variable *search = path_variable(w->plan);
    const char *workspace = w->subject->machine.workspace;
    if (config->outer)
        return error_set(err, "it is another project's; run `pinlatch init` in %s", config->outer);
    if (config->client == CLAUDE_CODE &&
        claude_check_lists(arena, w->subject->places, w->plan->entry, err) < 0)
        return -1;
    /* What stays in a project's entry has to pass `check --static`. */
    EACH(variable, w->plan->variables) {
        if (!config->folder || leaves_entry(w, variable) ||
            !env_overrides_gate(arena, variable, config->client->expansion,
                                workspace ? workspace : config->folder))
            continue;
        if (strcmp(variable->name, "PATH") == 0)
            return error_set(err, ENV_OVERRIDE_PATH);
        return error_set(err, "its %s would steer pinlatch itself; give that value outright",
                         variable->name);
    }
    if (shared_folder(w) && w->self->on_path && search && search->is_literal &&
        !path_which(arena, GATE, search->value))
        return error_set(err, "the PATH that it sets does not lead to " GATE "; add %s to that",
                         path_parent(arena, w->self->program));
    return w->subject->is_private ? 0 : rewrite_check(arena, config->path, err);
}

/* From a folder in the project, the gate finds the project's pins by itself. */
static bool finds_own_pins(const struct wrapping *w)
{
    const char *folder = shared_folder(w);
    const char *workspace = w->subject->machine.workspace;
    return folder && workspace && path_below(folder, workspace);
}

static struct strv gate_command(struct arena *arena, const struct wrapping *w)
{
    const struct config *config = w->plan->entry->config;
    const struct subject *subject = w->subject;
    struct strv words = { 0 };
    strv_add_all(arena, &words,
                 WORDS(self_path_for(arena, w->self, shared_folder(w)), "serve", subject->name));
    if (!finds_own_pins(w)) {
        strv_add_all(arena, &words, WORDS("--pins", subject->pins));
    } else if (config->client->has_workspace) {
        const char *pins = path_base(subject->pins);
        for (const char *folder = config->folder; strcmp(folder, subject->machine.workspace) != 0;
             folder = path_parent(arena, folder))
            pins = path_join(arena, "..", pins);
        strv_add_all(arena, &words, WORDS("--pins", path_join(arena, "${workspaceFolder}", pins)));
    }
    if (!finds_own_pins(w) && strcmp(subject->places->state, w->self->usual_state) != 0)
        strv_add_all(arena, &words, WORDS("--state", subject->places->state));
    return words;
}

static struct value *list_of(struct arena *arena, const char *const *words)
{
    struct value *list = value_add(arena, NULL, VALUE_LIST, STR(""), 0);
    for (; *words; words++)
        value_add_text(arena, list, NULL, *words);
    return list;
}

/* Keys of the table that has "args" and "env". */
static const char *const *launch_keys(struct arena *arena, const struct entry *entry,
                                      const char *key, const char *inner)
{
    struct strv keys = { 0 };
    if (entry_launch(entry) != entry->value)
        strv_add(arena, &keys, "command");
    strv_add_all(arena, &keys, WORDS(key, inner));
    return keys.at;
}

int entry_set_command(struct editor *e, const struct entry *entry, const struct strv *words,
                      struct error *err)
{
    const struct value *old = value_get(entry->value, "command");
    const char *key = old && old->type == VALUE_TABLE ? "path" : "command";
    if (old ? old->type == VALUE_LIST : entry->config->client->command_is_list)
        return editor_set(e, WORDS("command"), entry->url_key, list_of(e->arena, words->at), err);
    if (editor_set(e, launch_keys(e->arena, entry, key, NULL), entry->url_key,
                   value_add_text(e->arena, NULL, NULL, words->at[0]), err) < 0)
        return -1;
    return editor_set(e, launch_keys(e->arena, entry, "args", NULL), key,
                      list_of(e->arena, words->at + 1), err);
}

int entry_set_variable(struct editor *e, const struct entry *entry, const char *name,
                       const char *text, struct error *err)
{
    const char *key = entry->config->client->env_key;
    const char *after =
        editor_find(e, launch_keys(e->arena, entry, "args", NULL)) ? "args" : "command";
    if (editor_open(e, launch_keys(e->arena, entry, key, NULL), after, VALUE_TABLE, err) < 0)
        return -1;
    return editor_set(e, launch_keys(e->arena, entry, key, name), NULL,
                      value_add_text(e->arena, NULL, NULL, text), err);
}

static int pass_variable(struct editor *e, const char *name, struct error *err)
{
    if (editor_open(e, WORDS("env_vars"), "args", VALUE_LIST, err) < 0)
        return -1;
    const struct value *list = editor_find(e, WORDS("env_vars"));
    EACH(item, list->items)
        if (str_is(value_text(*item), name))
            return 0;
    return editor_append(e, WORDS("env_vars"), value_add_text(e->arena, NULL, NULL, name), err);
}

static int set_variables(struct editor *e, const struct wrapping *w, const struct entry *entry,
                         struct error *err)
{
    const struct client *client = entry->config->client;
    EACH(variable, w->plan->variables) {
        int result = 0;
        if (variable->is_new && variable->written)
            result = entry_set_variable(e, entry, variable->name, variable->written, err);
        else if (variable->is_new)
            result = pass_variable(e, variable->name, err);
        else if (leaves_entry(w, variable))
            result = editor_remove(e, launch_keys(e->arena, entry, client->env_key, variable->name),
                                   err);
        if (result < 0)
            return -1;
    }
    if (!client->clears_environment)
        return 0;
    /* A project's entry cannot say where this user's state is, so it passes on the variables that
     * do. Any entry needs XDG_CONFIG_HOME, if that is set, to find the user's policy. */
    bool is_shared = finds_own_pins(w);
    if (is_shared && pass_variable(e, "PINLATCH_STATE", err) < 0)
        return -1;
    if (is_shared && pass_variable(e, "XDG_STATE_HOME", err) < 0)
        return -1;
    if (is_shared || getenv("XDG_CONFIG_HOME"))
        return pass_variable(e, "XDG_CONFIG_HOME", err);
    return 0;
}

static bool same_launch(struct arena *arena, const struct entry *a, const struct entry *b)
{
    struct strv keys = client_names(arena, CLIENT_LAUNCH_KEYS);
    strv_add_all(arena, &keys, client_names(arena, CLIENT_REMOTE_KEYS).at);
    EACH(key, keys)
        if (!value_same(value_get(a->value, *key), value_get(b->value, *key)))
            return false;
    return true;
}

int entry_wrap(struct rewriting *r, void *wrapping, struct error *err)
{
    const struct wrapping *w = wrapping;
    struct entry entry = *w->plan->entry;
    struct editor e = editor_begin(r->arena, &r->document, &entry.path);
    struct strv words = gate_command(r->arena, w);
    bool is_there = entry_read(r->arena, &r->document, r->places->home, &entry);
    if (is_there && entry.pin && strcmp(entry.pin, w->subject->name) == 0)
        return 0; /* two clients share the file */
    if (!is_there || !same_launch(r->arena, &entry, w->plan->entry))
        return error_set(err, "the entry was changed during its review; run `pinlatch init` again");
    bool leaves_project = finds_own_pins(w) && !entry.config->client->has_workspace &&
                          !path_below(w->plan->cwd, w->subject->machine.workspace);
    if (entry_set_command(&e, &entry, &words, err) < 0)
        return -1;
    if (entry.kind == ENTRY_URL) {
        struct strv remote_keys = client_names(r->arena, CLIENT_REMOTE_KEYS);
        EACH(key, remote_keys)
            if (editor_remove(&e, WORDS(*key), err) < 0)
                return -1;
        const char *type = entry.config->client->local_type;
        if (editor_find(&e, WORDS("type")) &&
            editor_set(&e, WORDS("type"), NULL, value_add_text(r->arena, NULL, NULL, type), err) <
                0)
            return -1;
    }
    if (leaves_project && editor_remove(&e, WORDS("cwd"), err) < 0)
        return -1;
    if (set_variables(&e, w, &entry, err) < 0)
        return -1;

    /* People spell out where npx or uvx is when their client's PATH lacks it. The gate will look
     * for node or uv, which are in the same folder. */
    const char *program = entry.command.len ? entry.command.at[0] : "";
    if (program[0] == '/' && !view_is_system(program) && !path_variable(w->plan) &&
        !entry.config->folder && word_in(str_of(path_base(program)), "npx uvx")) {
        const char *path = str_format(r->arena, "%s:" SYSTEM_PATH, path_parent(r->arena, program));
        if (entry_set_variable(&e, &entry, "PATH", path, err) < 0)
            return -1;
    }

    EACH(variable, w->plan->variables)
        if (variable->is_secret)
            editor_hide(&e, variable->name, variable->written);
    e.edit.pin = w->subject->name;
    r->edit = e.edit;
    journal_forget(&r->journal, &entry.path);
    VEC_ADD(r->arena, &r->journal.edits, e.edit);
    return 0;
}
