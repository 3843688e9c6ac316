#include "app/clients/adopt.h"
#include "app/clients/claude_skills.h"
#include "app/hook/pins.h"
#include "app/report/terminal.h"
#include "app/review/reviewing.h"
#include "base/file.h"
#include "base/path.h"

static const char *advice_on(const struct init *init, const struct subject *subject,
                             const struct pin *accepted)
{
    struct error ignored;
    if (pin_check_source(subject, accepted, &init->in->limits, &ignored) == 0)
        return NULL;
    return str_format(init->arena, "it has changed since, which `pinlatch diff %s` shows",
                      subject->name);
}

/* A pin is never approved again from here: a skill that has changed is for `approve`. */
static void match_pins(struct init *init, const struct places *places)
{
    subject_list subjects;
    struct error err;
    if (subjects_list(init->arena, places, &subjects, &err) < 0) {
        strv_add_once(init->arena, &init->errors, str_dup(init->arena, str_of(err.text)));
        return;
    }
    EACH(subject, subjects) {
        struct pin_state state;
        if (pin_state_read(init->arena, subject, &state, &err) < 0)
            continue;
        const char *folder = pin_skill_folder(init->arena, subject, state.file);
        EACH(it, init->tasks) {
            struct task *task = *it;
            if (task->kind != TASK_SKILL || task->status == TASK_UNCHANGED ||
                !str_is(str_of(folder), task->real))
                continue;
            task->pin = subject->name;
            task->status = state.acceptance == ACCEPTED ? TASK_UNCHANGED : TASK_LEFT;
            task->reason = task->status == TASK_LEFT ? NOT_ACCEPTED : NULL;
            task->advice = task->reason ? NULL : advice_on(init, subject, state.accepted);
        }
    }
}

static struct task *add_skill(struct init *init, const struct found_skill *skill, const char *name)
{
    struct task *task = NULL;
    if (!init_wants(init, skill->client, name))
        return NULL;
    EACH(earlier, init->tasks)
        if (str_is(str_of((*earlier)->real), skill->real))
            task = *earlier;
    /* A link that leaves the project means nothing to a teammate. */
    bool is_projects = skill->scope == SCOPE_PROJECT && path_below(skill->real, init->root);
    if (!task)
        task = init_add_task(
            init, (struct task){ TASK_SKILL, TASK_WAITING, is_projects ? SCOPE_PROJECT : SCOPE_USER,
                                 skill->client, name, skill->path, .real = skill->real });
    task->claude |= skill->client == CLAUDE_CODE ? skill->scope : 0;
    return task;
}

/* The hook refuses these too, unless they are pinned. */
static void add_plugins(struct init *init)
{
    struct claude_places places = claude_places_find(init->arena, &init->in->places);
    claude_skill_list skills = { 0 };
    struct error err;
    if (claude_skills_list(init->arena, &places, &skills, &err) < 0)
        strv_add_once(init->arena, &init->errors, str_dup(init->arena, str_of(err.text)));
    EACH(skill, skills) {
        struct found_skill found = { CLAUDE_CODE, SCOPE_USER, skill->folder, NULL };
        if (!skill->plugin || path_resolve(init->arena, found.path, &found.real, &err) < 0)
            continue;
        struct task *task =
            add_skill(init, &found, str_format(init->arena, "%s-%s", skill->plugin, skill->name));
        if (task)
            task->is_plugins = true;
    }
}

void init_find_skills(struct init *init, unsigned scopes)
{
    size_t before = init->tasks.len;
    for (enum scope scope = SCOPE_PROJECT; scope <= SCOPE_USER; scope++)
        EACH(skill, init->found.skills)
            if (skill->scope == scope)
                add_skill(init, skill, path_base(skill->path));
    if (scopes & SCOPE_USER && init_wants(init, CLAUDE_CODE, NULL))
        add_plugins(init);
    EACH(text, init->found.errors)
        strv_add_once(init->arena, &init->errors, *text);
    for (size_t i = 0; i < COUNT_OF(init->of) && init->tasks.len > before; i++)
        match_pins(init, &init->of[i]);
}

/* The folder of a plugin's skill is …/PLUGIN/VERSION/skills/NAME. */
static bool is_earlier_version(const struct init *init, const struct task *task,
                               const struct subject *subject)
{
    struct pin_state state;
    struct error ignored;
    const char *plugin = task->real;
    for (int up = 0; up < 3; up++)
        plugin = path_parent(init->arena, plugin);
    return task->is_plugins && pin_state_read(init->arena, subject, &state, &ignored) == 0 &&
           state.acceptance == ACCEPTED && state.file->kind == SUBJECT_SKILL &&
           path_below(pin_skill_root(state.file)->path,
                      portable_path(init->arena, &subject->machine, plugin));
}

static struct subject choose_subject(const struct init *init, const struct task *task)
{
    for (unsigned n = 0;; n++) {
        const char *name = task_pin_name(init, task, n);
        EACH(other, init->tasks)
            if (name && (*other)->scope == task->scope && str_is(str_of((*other)->pin), name))
                name = NULL;
        if (!name)
            continue;
        struct subject subject = init_subject(init, task->scope, name);
        if (!file_exists(subject.pin_path) || is_earlier_version(init, task, &subject))
            return subject;
    }
}

static int follow_plugin(struct init *init, const struct task *task, const struct subject *subject,
                         struct error *err)
{
    AUTO_REVIEWING struct reviewing r = REVIEWING_NONE;
    if (reviewing_begin(&r, init->in, subject, err) < 0)
        return -1;
    r.proposal.pin->source.link = NULL;
    pin_skill_root(r.proposal.pin)->path =
        portable_path(init->arena, &subject->machine, task->real);
    return reviewing_approve(&r, err);
}

static int add(const struct init *init, const struct task *task, struct error *err)
{
    struct invocation in = { init->arena, init->in->command, .limits = init->in->limits,
                             .places = init->of[task->scope == SCOPE_USER] };
    const struct machine nowhere = { .home = "/" };
    strv_add(in.arena, &in.operands, task->pin);
    VEC_ADD(in.arena, &in.flags, { FLAG_SKILL, portable_path(in.arena, &nowhere, task->path) });
    EACH(use, init->in->flags)
        VEC_ADD(in.arena, &in.flags, *use);
    return add_command.run(&in, err);
}

void init_skill(struct init *init, struct task *task)
{
    struct subject subject = choose_subject(init, task);
    struct error err = { 0 };
    task->pin = subject.name;
    if (init->dry_run)
        return;
    putchar('\n');
    fflush(stdout);
    int status = file_exists(subject.pin_path) ? follow_plugin(init, task, &subject, &err)
                                               : add(init, task, &err);
    fflush(stdout);
    if (status < 0)
        terminal_error(&err);
    if (status > 0)
        error_set(&err, "it has findings; to settle them, run `%s` at a terminal, or with --waive",
                  task_command(init, task));
    task->status = TASK_DONE;
    if (status != STATUS_CLEAN)
        task_leave(init, task, &err);
}
