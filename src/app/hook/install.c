#include "app/clients/claude.h"
#include "app/clients/local.h"
#include "app/hook/hook.h"
#include "base/path.h"
#include "base/text.h"
#include "core/client/table.h"

/* Only status 2 blocks, so a missing program or a crash has to be turned into that. */
#define ON_FAILURE                                                                                 \
    "|| { echo 'pinlatch: its hook failed, so this is refused. Install pinlatch, or take the "     \
    "hook out of the settings.' >&2; exit 2; }"

/* Claude Code lets a call through when this runs out. The hook refuses well before. */
#define TIMEOUT_SECONDS "60"

static const struct {
    const char *name, *matcher;
} events[] = {
    { "PreToolUse", "Skill|Bash|Monitor|Read|Write|Edit|MultiEdit|NotebookEdit" },
    { "UserPromptExpansion", NULL },
    { "SessionStart", "startup|resume" },
};

static const struct strv whole_file = { 0 };

const char *hook_install_path(struct arena *arena, const struct places *places, const char *project)
{
    const char *const *file = CLAUDE_CODE->settings;
    while (client_path_is_users(*file) != !project)
        file++;
    return client_path(arena, *file, places->home, project);
}

const char *hook_local_path(struct arena *arena, const char *project)
{
    return path_join(arena, project, CLAUDE_CODE->local_settings);
}

/* Finds one of our handlers among an event's groups. */
static bool find_handler(const struct document *document, const char *event, size_t *group,
                         size_t *handler)
{
    const struct value *groups = value_get(value_get(document->root, "hooks"), event);
    for (*group = 0; groups && groups->type == VALUE_LIST && *group < groups->items.len; ++*group) {
        const struct value *list = value_get(groups->items.at[*group], "hooks");
        for (*handler = 0; list && list->type == VALUE_LIST && *handler < list->items.len;
             ++*handler) {
            struct str command = value_text(value_get(list->items.at[*handler], "command"));
            if (str_find(command, STR("pinlatch")) && str_find(command, STR(HOOK_WORDS)))
                return true;
        }
    }
    return false;
}

static struct value *new_group(struct arena *arena, const char *matcher, const struct strv *command)
{
    struct buf line = { .arena = arena };
    struct value *group = value_add(arena, NULL, VALUE_TABLE, STR(""), 0);
    EACH(word, *command) {
        text_shell_quote(&line, *word);
        buf_putc(&line, ' ');
    }
    buf_puts(&line, ON_FAILURE);
    if (matcher)
        value_add_text(arena, group, "matcher", matcher);
    struct value *list = value_add(arena, group, VALUE_LIST, STR("hooks"), 0);
    struct value *handler = value_add(arena, list, VALUE_TABLE, STR(""), 0);
    value_add_text(arena, handler, "type", "command");
    value_add_text(arena, handler, "command", buf_str(&line).ptr);
    value_add(arena, handler, VALUE_OTHER, STR("timeout"), 0)->text = STR(TIMEOUT_SECONDS);
    return group;
}

int hook_add(struct rewriting *r, void *command, struct error *err)
{
    struct editor e = editor_begin(r->arena, &r->document, &whole_file);
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        const char *const *keys = WORDS("hooks", events[i].name);
        size_t group;
        size_t handler;
        if (find_handler(&r->document, events[i].name, &group, &handler))
            continue;
        if (editor_open(&e, WORDS("hooks"), NULL, VALUE_TABLE, err) < 0 ||
            editor_open(&e, keys, NULL, VALUE_LIST, err) < 0)
            return -1;
        if (editor_append(&e, keys, new_group(r->arena, events[i].matcher, command), err) < 0)
            return -1;
    }
    r->edit = e.edit;
    journal_forget(&r->journal, &whole_file);
    VEC_ADD(r->arena, &r->journal.edits, e.edit);
    return 0;
}

int hook_add_locally(struct rewriting *r, void *command, struct error *err)
{
    return local_keep_from_git(r, err) < 0 ? -1 : hook_add(r, command, err);
}

/* Also removes each container that held nothing but the handler. */
static int remove_handler(struct rewriting *r, const char *event, size_t group, size_t handler,
                          struct error *err)
{
    struct strv path = { 0 };
    strv_add_all(r->arena, &path,
                 WORDS("hooks", event, str_format(r->arena, "%zu", group), "hooks",
                       str_format(r->arena, "%zu", handler)));
    for (size_t holder = path.len - 1; holder; holder = path.len - 1) {
        if (document_find(&r->document, &(struct strv){ path.at, holder, 0 })->items.len > 1)
            break;
        path.len = holder == 4 ? 3 : holder; /* a group's matcher goes with its handlers */
    }
    return document_remove(r->arena, &r->document, &path, err);
}

int hook_uninstall(struct rewriting *r, void *unused, struct error *err)
{
    const struct config_edit *edit = journal_find(&r->journal, &whole_file);
    (void)unused;
    if (edit)
        edit_revert(r->arena, edit, NULL, &r->document);
    for (size_t i = 0; i < COUNT_OF(events); i++)
        for (size_t group, handler; find_handler(&r->document, events[i].name, &group, &handler);)
            if (remove_handler(r, events[i].name, group, handler, err) < 0)
                return -1;
    journal_forget(&r->journal, &whole_file);
    return 0;
}
