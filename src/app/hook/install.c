#include "app/clients/hooked.h"
#include "app/clients/local.h"
#include "app/hook/hook.h"
#include "base/path.h"
#include "base/text.h"

#define FAILED                                                                                     \
    "pinlatch: its hook failed, so this is refused. Install pinlatch, or take the hook out of "    \
    "the settings."

/* Only status 2 blocks, so a missing program or a crash has to be turned into that. */
#define ON_FAILURE "|| { echo '" FAILED "' >&2; exit 2; }"
#define ON_HIDDEN_FAILURE                                                                          \
    "|| { echo '{\"permissionDecision\":\"deny\",\"permissionDecisionReason\":\"" FAILED           \
    "\"}'; exit 2; }"

/* The journal's place for the hook. Each entry of a server has a longer one. */
static const struct strv whole_file = { 0 };

static struct value *number(struct arena *arena, struct value *parent, const char *key,
                            const char *digits)
{
    struct value *value = value_add(arena, parent, VALUE_OTHER, str_of(key), 0);
    value->text = str_of(digits);
    return value;
}

/* What goes into an event's list. */
static struct value *new_item(struct arena *arena, const struct hook_setup *setup,
                              const char *matcher)
{
    const struct client_hook *hook = setup->client->hook;
    struct buf line = { .arena = arena };
    struct value *item = value_add(arena, NULL, VALUE_TABLE, STR(""), 0);
    struct value *handler = item;
    EACH(word, setup->command) {
        text_shell_quote(&line, *word);
        buf_putc(&line, ' ');
    }
    buf_puts(&line, hook->hides_errors ? ON_HIDDEN_FAILURE : ON_FAILURE);
    if (matcher)
        value_add_text(arena, item, "matcher", matcher);
    if (hook->form == HOOK_IN_GROUPS) {
        struct value *list = value_add(arena, item, VALUE_LIST, STR("hooks"), 0);
        handler = value_add(arena, list, VALUE_TABLE, STR(""), 0);
    }
    value_add_text(arena, handler, "type", "command");
    value_add_text(arena, handler, "command", buf_str(&line).ptr);
    number(arena, handler, "timeout", hook->timeout);
    return item;
}

static int add_call(struct editor *e, const struct hook_setup *setup, const struct hook_call *call,
                    struct error *err)
{
    const char *const *keys = WORDS("hooks", call->event);
    struct hook_handler found;
    if (hook_handler_find(e->arena, setup->client, e->document, call->event, &found)) {
        /* A matcher that other handlers share is not ours to change. */
        const char *group = found.path.at[2];
        const struct value *list = editor_find(e, WORDS("hooks", call->event, group, "hooks"));
        if (!call->old_matcher || !str_is(value_text(found.matcher), call->old_matcher) || !list ||
            list->items.len > 1)
            return 0;
        return editor_set(e, WORDS("hooks", call->event, group, "matcher"), NULL,
                          value_add_text(e->arena, NULL, NULL, call->matcher), err);
    }
    if (setup->client->hook->form == HOOK_IN_LIST && !editor_find(e, WORDS("version")) &&
        editor_set(e, WORDS("version"), NULL, number(e->arena, NULL, "", "1"), err) < 0)
        return -1;
    if (editor_open(e, WORDS("hooks"), NULL, VALUE_TABLE, err) < 0 ||
        editor_open(e, keys, NULL, VALUE_LIST, err) < 0)
        return -1;
    return editor_append(e, keys, new_item(e->arena, setup, call->matcher), err);
}

/* A script of ours is replaced whole, so its one step only says what it runs. */
static int write_script(struct editor *e, const struct hook_setup *setup, struct error *err)
{
    struct str old = e->document->text;
    struct str script = hook_script(e->arena, setup->client, &setup->command);
    struct step step = { STEP_ADDED, .was = STR(""), .bytes = STR(""),
                         .now = str_of(strv_join(e->arena, &setup->command, " ")) };
    if (old.len && !hook_is_called(e->arena, setup->client, old))
        return error_set(err, "pinlatch did not write this file; move it away");
    if (str_equal(old, script))
        return 0;
    strv_add(e->arena, &step.keys, "plugin");
    VEC_ADD(e->arena, &e->edit.steps, step);
    e->document->text = script;
    e->edit.after = sha256_of(script);
    return 0;
}

/* An edit that brings a hook up to date carries on from the one that installed it, so that undoing
 * the two gives back the first bytes. */
static void keep_edit(struct rewriting *r, struct config_edit edit)
{
    const struct config_edit *earlier = journal_find(&r->journal, &whole_file);
    if (earlier && strcmp(earlier->after.hex, edit.before.hex) == 0) {
        struct config_edit both = *earlier;
        EACH(step, edit.steps)
            VEC_ADD(r->arena, &both.steps, *step);
        both.after = edit.after;
        edit = both;
    }
    journal_forget(&r->journal, &whole_file);
    VEC_ADD(r->arena, &r->journal.edits, edit);
}

int hook_add(struct rewriting *r, void *hook_setup, struct error *err)
{
    const struct hook_setup *setup = hook_setup;
    const struct client_hook *hook = setup->client->hook;
    struct editor e = editor_begin(r->arena, &r->document, &whole_file);
    if (setup->is_local && local_keep_from_git(r, err) < 0)
        return -1;
    for (const struct hook_call *call = hook->calls; call->event; call++)
        if ((hook->form == HOOK_IN_SCRIPT ? write_script(&e, setup, err)
                                          : add_call(&e, setup, call, err)) < 0)
            return -1;
    r->edit = e.edit;
    keep_edit(r, e.edit);
    return 0;
}

/* Also removes each container that held nothing but the handler. */
static int remove_handler(struct rewriting *r, struct strv path, struct error *err)
{
    for (size_t holder = path.len - 1; holder; holder = path.len - 1) {
        if (document_find(&r->document, &(struct strv){ path.at, holder, 0 })->items.len > 1)
            break;
        path.len = holder == 4 ? 3 : holder; /* a group's matcher goes with its handlers */
    }
    return document_remove(r->arena, &r->document, &path, err);
}

int hook_uninstall(struct rewriting *r, void *hook_setup, struct error *err)
{
    const struct client *client = ((const struct hook_setup *)hook_setup)->client;
    const struct config_edit *edit = journal_find(&r->journal, &whole_file);
    if (edit && client->hook->form != HOOK_IN_SCRIPT)
        edit_revert(r->arena, edit, NULL, &r->document);
    for (const struct hook_call *call = client->hook->calls; call->event; call++)
        for (struct hook_handler found;
             hook_handler_find(r->arena, client, &r->document, call->event, &found);)
            if (remove_handler(r, found.path, err) < 0)
                return -1;
    /* A file that bears our name goes, also in a clone, which has no journal. */
    if (str_starts(str_of(path_base(r->path)), "pinlatch.") &&
        (!r->document.root || !r->document.root->items.len)) {
        r->document.text = STR("");
        r->journal.made_file = true;
    }
    journal_forget(&r->journal, &whole_file);
    return 0;
}
