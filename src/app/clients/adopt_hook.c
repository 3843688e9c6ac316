#include "app/clients/adopt.h"
#include "app/clients/claude_settings.h"
#include "app/hook/install.h"
#include "app/report/terminal.h"
#include "base/file.h"
#include "base/path.h"

/* Whether Claude Code has something there that is pinned, or is about to be. */
static bool is_needed(const struct init *init, enum scope scope)
{
    EACH(task, init->tasks)
        if ((*task)->claude & scope && (*task)->status <= TASK_UNCHANGED)
            return true;
    return false;
}

static struct rewriting rewriting_of(const struct init *init, const struct task *task, bool dry_run)
{
    return (struct rewriting){ init->arena,  &init->in->places, task->path,
                               SYNTAX_JSONC, dry_run,           .undoes = init->undo };
}

static int add_hook(const struct init *init, struct task *task, bool dry_run, struct error *err)
{
    const struct places *places = &init->in->places;
    const char *project = task->scope == SCOPE_PROJECT ? init->root : NULL;
    struct rewriting r = rewriting_of(init, task, dry_run);
    struct hooking hooking = { 0 };
    bool own_pins =
        !places->only_pins ||
        (project && strcmp(places->only_pins, path_join(r.arena, project, ".pinlatch")) == 0);
    strv_add_all(r.arena, &hooking.command,
                 WORDS(self_path_for(r.arena, &init->self, project), "hook", "claude-code"));
    if (!own_pins)
        strv_add_all(r.arena, &hooking.command, WORDS("--pins", places->only_pins));
    if (!(project && own_pins) && strcmp(places->state, init->self.usual_state) != 0)
        strv_add_all(r.arena, &hooking.command, WORDS("--state", places->state));
    if (rewrite(&r, hook_install, &hooking, err) < 0)
        return -1;
    task->edit = hooking.edit;
    return 0;
}

/* By its text, so that a file which has it and cannot be parsed is reported. */
static bool has_hook(const struct init *init, const struct task *task)
{
    struct str text;
    struct error ignored;
    return file_read(init->arena, task->path, CONFIG_MAX, &text, &ignored) == 0 &&
           str_find(text, STR(HOOK_WORDS));
}

/* Claude Code silently passes over settings with a comment in them, among other things. */
static void check_in_force(const struct init *init, struct task *task)
{
    struct claude_places places = claude_places_find(init->arena, &init->in->places);
    const char *gap = claude_hook_gap(init->arena, &places);
    if (!gap)
        return;
    task->status = TASK_LEFT;
    task->reason = gap;
}

void init_find_hooks(struct init *init, unsigned scopes)
{
    for (enum scope scope = SCOPE_PROJECT; scope <= SCOPE_USER; scope++) {
        struct error err = { 0 };
        if (!(scopes & scope) || !init_wants(init, CLAUDE_CODE, NULL) ||
            (scope == SCOPE_PROJECT && !init->root))
            continue;
        struct task task = { TASK_HOOK,
                             TASK_WAITING,
                             scope,
                             CLAUDE_CODE,
                             "hook",
                             .path =
                                 hook_install_path(init->arena, &init->in->places,
                                                   scope == SCOPE_PROJECT ? init->root : NULL) };
        if (init->undo ? !has_hook(init, &task) : !is_needed(init, scope))
            continue;
        if (!init->undo && add_hook(init, &task, true, &err) < 0)
            task_leave(init, &task, &err);
        else if (!init->undo && !task.edit.steps.len)
            task.status = TASK_UNCHANGED;
        if (task.status == TASK_UNCHANGED)
            check_in_force(init, &task);
        init_add_task(init, task);
    }
}

void init_hook(struct init *init, struct task *task)
{
    const char *question =
        task->scope == SCOPE_PROJECT
            ? "\nWith a hook, Claude Code refuses a skill that is changed or not pinned. Once that "
              "is\n"
              "committed, teammates need pinlatch too.\nAdd it to the project's settings?"
            : "\nWith a hook in your own settings, Claude Code refuses a changed or unpinned "
              "skill\n"
              "in every project, until you run `pinlatch init` there.\nAdd it to your own "
              "settings?";
    struct error err = { 0 };
    if (init->dry_run)
        return;
    task->status = TASK_SKIPPED;
    task->reason = "nothing was pinned for it to guard";
    if (!is_needed(init, task->scope))
        return;
    task->reason = "declined";
    fflush(stdout);
    if (!flag_value(init->in, FLAG_YES) && !terminal_confirm(question))
        return;
    task->status = TASK_DONE;
    task->reason = NULL;
    if (add_hook(init, task, false, &err) < 0)
        task_leave(init, task, &err);
    else
        check_in_force(init, task);
}

void init_undo_hook(struct init *init, struct task *task)
{
    struct rewriting r = rewriting_of(init, task, init->dry_run);
    struct error err = { 0 };
    if (rewrite(&r, hook_uninstall, NULL, &err) < 0)
        task_leave(init, task, &err);
    else if (!init->dry_run)
        task->status = TASK_DONE;
}
