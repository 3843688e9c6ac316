#include "app/plugin/tasks.h"

#include "app/clients/hook_tasks.h"
#include "app/plugin/installed.h"
#include "app/plugin/plugin.h"

struct pinned_plugin {
    struct subject subject;
    struct pin_state state;
};

typedef VEC(struct pinned_plugin) pinned_plugins;

static pinned_plugins read_pins(const struct adoption *a)
{
    pinned_plugins pins = { 0 };
    for (size_t i = 0; i < COUNT_OF(a->pins_of); i++) {
        subject_list subjects = { 0 };
        struct error ignored; /* the search for skills reports these */
        if (subjects_list(a->arena, &a->pins_of[i], &subjects, &ignored) < 0)
            continue;
        EACH(subject, subjects) {
            struct pinned_plugin pinned = { .subject = *subject };
            if (pin_state_read(a->arena, subject, &pinned.state, &ignored) == 0 &&
                pinned.state.file->kind == SUBJECT_PLUGIN)
                VEC_ADD(a->arena, &pins, pinned);
        }
    }
    return pins;
}

static const struct pinned_plugin *find_pin(const pinned_plugins *pins,
                                            const struct installed_plugin *plugin)
{
    EACH(pinned, *pins)
        if (plugin_is_of(plugin, &pinned->subject, pinned->state.file))
            return pinned;
    return NULL;
}

/* The scopes of the settings files that turn the plugin on. */
static unsigned scopes_of(const struct installed_plugin *plugin)
{
    return (plugin->users_switch ? SCOPE_USER : 0) | (plugin->projects_switch ? SCOPE_PROJECT : 0);
}

static struct task *add_task(struct adoption *a, const struct installed_plugin *plugin,
                             const struct pinned_plugin *pinned)
{
    const struct adopt_request *request = a->request;
    const char *name = pinned && plugin->is_copy ? pinned->state.file->plugin.name : plugin->name;
    bool is_named = !request->names.len || strv_has(&request->names, name) ||
                    (pinned && strv_has(&request->names, pinned->subject.name));
    unsigned scopes = scopes_of(plugin) ? scopes_of(plugin) : SCOPE_USER;
    if (!is_named || !(request->scopes & scopes) ||
        (request->clients.len && !strv_has(&request->clients, plugin->client->name)))
        return NULL;

    /* A client installs a plugin for the user, even if only one project turns it on. */
    struct task *task = ARENA_NEW(a->arena, struct task);
    *task = (struct task){ TASK_PLUGIN, TASK_WAITING,   SCOPE_USER,      plugin->client,
                           name,        plugin->folder, .plugin = plugin };
    task->hooks = hook_wanted_by(plugin->client, plugin->users_switch ? SCOPE_USER : SCOPE_PROJECT);
    if (pinned) {
        task->pin = pinned->subject.name;
        task->subject = &pinned->subject;
    }
    VEC_ADD(a->arena, &a->tasks, task);
    return task;
}

static int check(struct adoption *a, struct task *task, const struct pinned_plugin *pinned,
                 struct error *err)
{
    const struct installed_plugin *plugin = task->plugin;
    struct error change = { 0 };
    if (plugin->obstacle)
        return error_set(err, "%s", plugin->obstacle);
    if (!pinned && plugin->is_copy)
        return error_set(err, "its pin is gone; `pinlatch init --undo` turns the plugin itself on");
    if (!pinned)
        return 0;
    if (pinned->state.acceptance != ACCEPTED)
        return task_needs_install(task, err);
    if (a->request->amends)
        return error_set(err, "it is pinned already; give those flags to `pinlatch approve %s`",
                         task->pin);

    struct launch launch = { &pinned->subject, .limits = a->request->review.limits };
    if (plugin_check_copy(&pinned->subject, pinned->state.accepted, &launch.limits, err) < 0)
        return -1;
    if (plugin_check_upstream(&launch, pinned->state.accepted, &change) < 0)
        task->advice = str_dup(a->arena, str_of(change.text));
    if (plugin->is_copy)
        task->status = TASK_UNCHANGED;
    return 0;
}

void plugin_tasks_find(struct adoption *a)
{
    struct installed_plugins found = plugins_find_here(a->arena, a->request->places);
    EACH(text, found.errors)
        strv_add_once(a->arena, &a->errors, *text);
    if (!found.all.len)
        return;
    pinned_plugins pins = read_pins(a);
    EACH(plugin, found.all) {
        const struct pinned_plugin *pinned = find_pin(&pins, plugin);
        bool is_due = a->request->undo ? plugin->is_copy : plugin->is_on;
        struct task *task = is_due ? add_task(a, plugin, pinned) : NULL;
        struct error err = { 0 };
        if (task && !a->request->undo && check(a, task, pinned, &err) < 0)
            task_leave(a, task, &err);
    }
}

const char *plugin_task_file(const struct task *task)
{
    return task->plugin->users_switch ? task->plugin->users_switch : task->plugin->projects_switch;
}

/* A plugin that works is better left as it is than broken. */
static int check_whole(const struct adoption *a, struct task *task, const struct subject *subject,
                       struct error *err)
{
    struct pin_state state;
    if (pin_state_read(a->arena, subject, &state, err) < 0 ||
        pin_state_require(subject, &state, err) < 0)
        return -1;
    const struct part *withheld = plugin_withheld_server(state.accepted);
    if (withheld) {
        const char *about = str_format(a->arena, "its server %s: ", withheld->name);
        error_set(err, "%sit is not pinned", about);
        for (size_t i = 0; task->row && i < task->row->review.proposal.problems.len; i++)
            if (str_starts(str_of(task->row->review.proposal.problems.at[i]), about))
                error_set(err, "%s", task->row->review.proposal.problems.at[i]);
        return error_suffix(err, "once `pinlatch approve %s` pins that, run `pinlatch init` again",
                            subject->name);
    }
    if (!task->advice)
        task->advice = plugin_caution(a->arena, state.accepted);
    return 0;
}

int plugin_task_switch(const struct adoption *a, struct task *task, struct error *err)
{
    struct subject subject =
        task->subject ? *task->subject : adopt_subject(a, SCOPE_USER, task->pin);
    if (!a->request->dry_run && check_whole(a, task, &subject, err) < 0)
        return -1;
    return plugin_switch_to_copy(a, task, &subject, err);
}
