/* The part of `init` that puts the hook into each client that has something pinned. */
#include "app/clients/hook_tasks.h"

#include "app/clients/hooked.h"
#include "app/hook/hook.h"
#include "base/file.h"
#include "base/path.h"

unsigned hook_wanted_by(const struct client *client, enum scope scope)
{
    return client->hook ? (unsigned)scope << 2 * (client - all_clients.at) : 0;
}

/* Goes by the text, so that a file which has the hook and cannot be parsed is reported. */
static bool has_hook(const struct adoption *a, const struct task *task)
{
    struct str text;
    struct error ignored;
    return file_read(a->arena, task->path, CONFIG_MAX, &text, &ignored) == 0 &&
           str_find(text, str_of(hook_words(a->arena, task->client)));
}

/* A server that is already in place brings up no new hook, so that whoever has no skills for a
 * client, and has declined its hook, is not asked at each `init`. */
bool hook_is_needed(const struct adoption *a, const struct task *hook)
{
    bool old_servers_count = hook->client == CLAUDE_CODE || has_hook(a, hook);
    EACH(it, a->tasks) {
        const struct task *task = *it;
        if (task->hooks & hook_wanted_by(hook->client, hook->scope) &&
            (task_is_going_on(task) || task->status == TASK_DONE ||
             (task->status == TASK_UNCHANGED && (old_servers_count || task->kind != TASK_SERVER))))
            return true;
    }
    return false;
}

void task_add_hook(const struct adoption *a, struct task *task, bool dry_run)
{
    const struct places *places = a->request->places;
    struct hook_setup setup = { task->client,
                                .is_local = a->request->local && task->scope == SCOPE_PROJECT };
    const char *project = task->scope == SCOPE_PROJECT && !setup.is_local ? a->root : NULL;
    bool own_pins =
        !places->only_pins ||
        (project && strcmp(places->only_pins, path_join(a->arena, project, ".pinlatch")) == 0);
    struct error err = { 0 };
    strv_add_all(a->arena, &setup.command,
                 WORDS(self_path_for(a->arena, &a->self, project), "hook", task->client->name));
    if (!own_pins)
        strv_add_all(a->arena, &setup.command, WORDS("--pins", places->only_pins));
    if (!(project && own_pins) && strcmp(places->state, a->self.usual_state) != 0)
        strv_add_all(a->arena, &setup.command, WORDS("--state", places->state));
    if (task_rewrite(a, task, dry_run, hook_add, &setup, &err) < 0) {
        task_leave(a, task, &err);
        return;
    }
    if (dry_run && task->steps.len)
        return;

    /* Claude Code silently passes over settings with a comment in them, among other things. */
    struct hook_gap gap = hook_gap(a->arena, places, task->client, a->root);
    task->status = dry_run ? TASK_UNCHANGED : TASK_DONE;
    if (gap.awaits_trust) {
        task->advice = gap.why;
    } else if (gap.why) {
        task->status = TASK_LEFT;
        task->reason = gap.why;
    } else if (places->only_pins || !a->request->names_state) {
        /* A hook that was there already is left as it is. --state alone has a note of its own. */
        struct strv commands = hook_commands(a->arena, places, task->client, a->root);
        task->advice =
            hook_gap_in_places(places, &commands, places_pin_folders(a->arena, places).at[0]);
    }
}

int task_remove_hook(const struct adoption *a, struct task *task, struct error *err)
{
    struct hook_setup setup = { .client = task->client };
    return task_rewrite(a, task, a->request->dry_run, hook_uninstall, &setup, err);
}

static void find_hook(struct adoption *a, const struct client *client, enum scope scope,
                      bool is_local)
{
    const struct adopt_request *request = a->request;
    const char *const *pattern = client->settings;
    if (!(request->scopes & scope) || (scope == SCOPE_PROJECT && !a->root))
        return;
    while (client_path_is_users(*pattern) != (scope == SCOPE_USER))
        pattern++;
    if (is_local && client->local_settings)
        pattern = &client->local_settings;
    struct task *task = ARENA_NEW(a->arena, struct task);
    *task = (struct task){ TASK_HOOK,
                           TASK_WAITING,
                           scope,
                           client,
                           "hook",
                           .path = client_path(a->arena, *pattern, request->places->home,
                                               scope == SCOPE_PROJECT ? a->root : NULL) };
    bool is_shared = is_local && !client->local_settings && !local_is_ignored(a->arena, task->path);
    if (request->undo ? is_shared || !has_hook(a, task) : !hook_is_needed(a, task))
        return;
    VEC_ADD(a->arena, &a->tasks, task);
    if (is_shared) {
        task->status = TASK_SKIPPED;
        task->reason = "it has no local scope, so only `init` without --local can add the hook";
    } else if (!request->undo) {
        task_add_hook(a, task, true);
    }
}

void hook_tasks_find(struct adoption *a)
{
    const struct adopt_request *request = a->request;
    EACH(client, all_clients) {
        if (!client->hook || (request->clients.len && !strv_has(&request->clients, client->name)))
            continue;
        find_hook(a, client, SCOPE_PROJECT, request->local);
        if (request->undo && !request->local && client->local_settings)
            find_hook(a, client, SCOPE_PROJECT, true);
        find_hook(a, client, SCOPE_USER, false);
    }
}

/* As in "Codex refuses", or for more than two, "3 clients refuse". */
static const char *who_refuses(struct arena *arena, const struct strv *titles, const char *verb)
{
    if (titles->len > 2)
        return str_format(arena, "%zu clients %s", titles->len, verb);
    return str_format(arena, "%s %s%s", strv_join(arena, titles, " and "), verb,
                      titles->len == 1 ? "s" : "");
}

struct roster_row *hook_choice(struct adoption *a, const struct task *task)
{
    struct strv titles = { 0 };
    EACH(it, a->tasks) {
        const struct task *other = *it;
        if (other->kind != TASK_HOOK || other->scope != task->scope)
            continue;
        if (other->row)
            return other->row;
        if (other->status == TASK_WAITING && hook_is_needed(a, other))
            strv_add(a->arena, &titles, other->client->title);
    }
    return roster_add_choice(
        &a->roster, task->name,
        str_format(a->arena, "%s changed or unpinned skills in %s",
                   who_refuses(a->arena, &titles, "refuse"),
                   task->scope == SCOPE_PROJECT
                       ? "this project"
                       : "every project, until you run `pinlatch init` there"));
}

struct strv hook_outcome(const struct adoption *a)
{
    struct strv lines = { 0 };
    struct strv titles = { 0 };
    EACH(it, a->tasks) {
        const struct task *task = *it;
        if (task->kind != TASK_HOOK || task->status != TASK_DONE)
            continue;
        if (task->advice)
            strv_add_once(a->arena, &lines, str_format(a->arena, "%s.", task->advice));
        else if (task->client->hook->is_tested)
            strv_add_once(a->arena, &titles, task->client->title);
    }
    if (titles.len)
        strv_add(a->arena, &lines,
                 str_format(a->arena,
                            "%s a skill that is not pinned; `pinlatch init%s` pins new ones.",
                            who_refuses(a->arena, &titles, "now refuse"),
                            a->request->local ? " --local" : ""));
    return lines;
}
