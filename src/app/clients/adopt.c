/* Carries out the tasks of `init`. A server gets a pin, which may be a twin's or exist already, and
 * then its entry is wrapped. A skill gets a pin. A plugin gets a pin, and its client is switched to
 * the approved copy. A client's settings get the hook.
 *
 * Each task is first planned, which gives it a row in the roster if it needs a new pin. Once the
 * user has agreed to the roster, each is finished: its row is committed, and its config edited. */
#include "app/clients/adopt.h"

#include "app/clients/hook_tasks.h"
#include "app/clients/renew.h"
#include "app/clients/served.h"
#include "app/plugin/installed.h"
#include "app/plugin/tasks.h"
#include "app/report/terminal.h"
#include "app/review/amend.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/infer/infer.h"
#include "trusted/source/freeze.h"

#define NAME_STEM_MAX 44 /* leaves room for a client's name and a number */

/* A pin's name, from any text. */
static const char *name_stem(struct arena *arena, const char *text)
{
    struct buf stem = { .arena = arena };
    struct error ignored;
    if (pin_check_name(text, &ignored) == 0)
        return text;
    for (; *text && stem.len < NAME_STEM_MAX; text++)
        if (strchr(stem.len ? ALPHANUMERIC "._" : ALPHANUMERIC, *text))
            buf_putc(&stem, *text);
        else if (stem.len && stem.ptr[stem.len - 1] != '-')
            buf_putc(&stem, '-');
    stem.len -= stem.len && stem.ptr[stem.len - 1] == '-';
    return buf_str(&stem).ptr;
}

/* The `n`th name that a task's pin could have, from 0. NULL if the other scope has that name, since
 * the project's pin would hide the user's. */
static const char *candidate_name(const struct adoption *a, const struct task *task, unsigned n)
{
    const char *name = name_stem(a->arena, task->name);
    if (!*name)
        name = task->kind == TASK_SKILL ? "skill" : "server";
    if (n == 1)
        name = str_format(a->arena, "%.*s-%s", NAME_STEM_MAX, name, task->client->name);
    else if (n > 1)
        name = str_format(a->arena, "%.*s-%u", NAME_STEM_MAX, name, n);
    enum scope other = task->scope == SCOPE_USER ? SCOPE_PROJECT : SCOPE_USER;
    const char *own = adopt_subject(a, task->scope, name).pin_path;
    const char *rival = adopt_subject(a, other, name).pin_path;
    if (file_exists(own) || strcmp(own, rival) == 0)
        return name;
    EACH(earlier, a->tasks)
        if ((*earlier)->scope == other && (*earlier)->status != TASK_LEFT &&
            str_is(str_of((*earlier)->pin), name))
            return NULL;
    return file_exists(rival) ? NULL : name;
}

/* The command that does this task again. */
static const char *task_command(const struct adoption *a, const struct task *task)
{
    return str_format(a->arena, "pinlatch init %s%s%s", a->request->local ? "--local " : "",
                      task->name[0] == '-' ? "-- " : "", shell_quoted(a->arena, task->name));
}

static struct subject entry_subject(const struct adoption *a, const struct task *task,
                                    const char *name)
{
    struct subject subject = adopt_subject(a, task->scope, name);
    return plan_subject(a->arena, &subject, &task->plan);
}

/* Chooses the first name that is free, or whose pin is of this very server. */
static void choose_name(const struct adoption *a, struct task *task, struct pin_state *state)
{
    for (unsigned n = 0; !task->pin; n++) {
        const char *name = candidate_name(a, task, n);
        struct error ignored;
        if (!name)
            continue;
        struct subject subject = adopt_subject(a, task->scope, name);
        bool fits = !file_exists(subject.pin_path);
        *state = (struct pin_state){ 0 };
        EACH(other, a->tasks)
            fits &= (*other)->status == TASK_LEFT || !str_is(str_of((*other)->pin), name) ||
                    (*other)->scope != task->scope;
        if (!fits && pin_state_read(a->arena, &subject, state, &ignored) == 0)
            fits = draft_is_met(task->draft, state->file);
        task->pin = fits ? name : NULL;
    }
}

static int complete_draft(const struct adoption *a, const struct task *task,
                          const struct subject *subject, struct pin *pin, struct error *err)
{
    const struct amendments *amendments = &a->request->review.amendments;
    *pin = *pin_copy(a->arena, task->draft);
    pin->name = task->pin;
    if (amendments_apply(a->arena, amendments, subject, pin, err) < 0)
        return -1;
    if (pin_is_remote(pin))
        return 0;
    if (infer_check_command(pin, err) < 0) {
        if (err->reason == ERR_NEEDS_NO_SANDBOX)
            error_drop_advice(err);
        return error_suffix(err, "to pin its words only, run `%s --no-sandbox`",
                            task_command(a, task));
    }
    for (enum grant_kind kind = GRANT_READ; pin->settings.no_sandbox && kind < GRANT_KINDS; kind++)
        if (kind <= GRANT_NET || kind == GRANT_PROJECT || kind == GRANT_PUBLISH)
            grants_revoke(a->arena, &pin->grants, kind, NULL);
    if (amendments_complete(a->arena, amendments, subject, pin, err) < 0)
        return -1;
    if (!amendments_give_reach(amendments) && !pin->settings.no_sandbox)
        draft_start_folder(a->arena, subject, &task->plan, pin);
    amendments_revoke_again(a->arena, amendments, subject, pin);
    return 0;
}

/* From inside a project, a name alone would be taken for a pin of the project's. */
static const char *login_line(const struct adoption *a, const struct task *task)
{
    const char *pins = adopt_subject(a, task->scope, task->pin).pins;
    struct subject found;
    struct error ignored;
    bool is_found = subject_place(a->arena, a->request->places, task->pin, &found, &ignored) == 0 &&
                    strcmp(found.pins, pins) == 0;
    return str_format(a->arena, "pinlatch login %s%s%s", task->pin, is_found ? "" : " --pins ",
                      is_found ? "" : shell_quoted(a->arena, pins));
}

static void suggest_next(const struct adoption *a, const struct task *task, struct error *err)
{
    struct buf unknown = { .arena = a->arena };
    EACH(variable, task->plan.variables)
        if (!variable->value)
            buf_printf(&unknown, "%s=… ", variable->name);
    if (err->reason == ERR_LOGIN_REQUIRED && !unknown.len)
        error_set(err, "it wants a login; run `%s`, then `%s`", login_line(a, task),
                  task_command(a, task));
    else if (err->reason == ERR_DECLINED)
        error_set(err, "not approved; `%s` asks again", task_command(a, task));
    else if (unknown.len)
        error_suffix(err, "if it needs what only its client knows, run `%s%s`",
                     buf_str(&unknown).ptr, task_command(a, task));
    else if (!err->refusal && task->plan.command.len && !err->advice_at)
        error_suffix(err, "`%s` tries again, and takes grants and --code", task_command(a, task));
    else if (task->kind != TASK_SERVER && !err->advice_at)
        error_suffix(err, "once that is mended, run `%s`", task_command(a, task));
}

/* Gives the task a row. Returns its review, or NULL with `err` set. */
static struct review *enrol(struct adoption *a, struct task *task, const struct subject *subject,
                            const struct review_request *request, struct error *err)
{
    task->row = roster_add(&a->roster, subject, request);
    if (task->row->state == ROW_WAITING)
        return &task->row->review;
    *err = task->row->error;
    return NULL;
}

static int enrol_server(struct adoption *a, struct task *task, bool exists, struct error *err)
{
    struct review_request request = a->request->review;
    struct subject subject = entry_subject(a, task, task->pin);
    request.retry = a->request->amends ? NULL : task_command(a, task);
    struct review *review = enrol(a, task, &subject, &request, err);
    if (!review)
        return -1;
    if (task->renewed)
        review->proposal.pin = task->renewed;
    if (!exists && complete_draft(a, task, &review->subject, review->proposal.pin, err) < 0)
        return -1;
    if (review_prepare(review, err) < 0)
        return -1;
    if (!a->request->dry_run)
        return 0;
    task->advice = draft_remark(&review->subject, review->proposal.pin);
    return freeze_rehearse(a->arena, &review->launch, review->proposal.pin, err);
}

/* An entry that the project has changed keeps the pin of its local copy, unless another entry
 * serves that pin too. */
static bool renew(const struct adoption *a, struct task *task)
{
    const struct entry *copy = task->entry->hidden_by;
    struct pin_state state;
    struct error ignored;
    if (!a->request->local || !copy || !copy->pin || pin_check_name(copy->pin, &ignored) < 0)
        return false;
    EACH(other, a->tasks)
        if (str_is(str_of((*other)->pin), copy->pin))
            return false;
    struct subject subject = entry_subject(a, task, copy->pin);
    if (!subject.is_private || pin_state_read(a->arena, &subject, &state, &ignored) < 0 ||
        state.acceptance != ACCEPTED)
        return false;
    task->renewed = pin_renewed(a->arena, &subject, &task->plan, task->draft, state.accepted);
    task->pin = task->renewed ? copy->pin : NULL;
    return task->renewed;
}

static int plan_pin_of_server(struct adoption *a, struct task *task, struct error *err)
{
    struct pin_state state = { 0 };
    struct subject unnamed = entry_subject(a, task, "any");
    struct pin *draft = ARENA_NEW(a->arena, struct pin);
    bool reach = !amendments_give_reach(&a->request->review.amendments);
    task->draft = draft;
    if (!file_is_dir(task->plan.cwd))
        return error_set(err, "cannot enter %s: Not a directory", task->plan.cwd);
    if (draft_from_plan(a->arena, &unnamed, &task->plan, reach, draft, err) < 0)
        return -1;

    /* A twin is the same server in a client that came earlier. */
    const struct task *twin = NULL;
    for (struct task **other = a->tasks.at; !twin && *other != task; other++)
        if ((*other)->draft && (*other)->pin && (*other)->scope == task->scope &&
            draft_is_met(draft, (*other)->draft) && draft_is_met((*other)->draft, draft))
            twin = *other;
    if (twin && twin->status == TASK_LEFT &&
        !file_exists(adopt_subject(a, task->scope, twin->pin).pin_path))
        return error_set(err, "%s", twin->reason);
    if (twin && twin->status != TASK_LEFT) {
        task->pin = twin->pin;
        task->advice = twin->advice;
        task->row = twin->row;
        return 0;
    }
    if (renew(a, task))
        return enrol_server(a, task, true, err);
    choose_name(a, task, &state);
    if (state.file && state.acceptance != ACCEPTED)
        return task_needs_install(task, err);
    if (!state.file || a->request->amends)
        return enrol_server(a, task, state.file, err);
    struct subject subject = adopt_subject(a, task->scope, task->pin);
    task->advice = adopt_advice_on_start(a, &subject, &state);
    return 0;
}

/* Commits the task's row, unless a twin has, and notes what the approval has left out. */
static int commit_pin(struct adoption *a, struct task *task, struct error *err)
{
    struct roster_row *row = task->row;
    roster_commit(&a->roster, row);
    if (row->state != ROW_DONE) {
        *err = row->error;
        suggest_next(a, task, err);
        return -1;
    }
    const struct proposal *p = &row->review.proposal;
    if (row->review.outcome == REVIEW_BLOCKED)
        return error_set(err, "it has findings; to settle them, run `%s` at a terminal",
                         task_command(a, task));
    a->withheld |= row->status != STATUS_CLEAN;
    task->needs_attention = row->status != STATUS_CLEAN || row->remark;
    if (p->problems.len && !findings_first_open(p, true))
        task->advice =
            str_format(a->arena, "but without %s", strv_join(a->arena, &p->problems, "; "));
    else if (row->status != STATUS_CLEAN)
        task->advice =
            str_format(a->arena, "some of it is withheld, which `pinlatch approve %s` goes through",
                       task->pin);
    else if (row->remark)
        task->advice = row->remark;
    else if (p->pin->settings.no_sandbox)
        task->advice = "it has no sandbox";
    else if (p->pin->source.command.len && !p->pin->grants.of[GRANT_NET].len &&
             !p->pin->grants.of[GRANT_SECRET].len)
        task->advice = "it has no network";
    for (; row->review.copied.len; row->review.copied.len--)
        strv_add(a->arena, &a->notes,
                 str_format(a->arena, "%s has a copy of its data from %s", task->pin,
                            row->review.copied.at[row->review.copied.len - 1]));
    if (row->review.remark)
        strv_add_once(a->arena, &a->notes, row->review.remark);
    return 0;
}

static int wrap_server(struct adoption *a, struct task *task, struct error *err)
{
    struct subject subject = adopt_subject(a, task->scope, task->pin);
    struct wrapping wrapping = { &task->plan, &subject, &a->self };
    if (task_rewrite(a, task, a->request->dry_run, subject.is_private ? local_wrap : entry_wrap,
                     &wrapping, err) < 0)
        return -1;

    /* The user is about to be told to commit the task's file. */
    const char *file = a->root ? path_below(task->path, a->root) : NULL;
    struct strv names = { 0 };
    EACH(variable, task->plan.variables)
        if (variable->is_secret)
            strv_add(a->arena, &names, variable->name);
    if (names.len && file && !subject.is_private && !a->request->dry_run &&
        task->scope == SCOPE_PROJECT)
        strv_add(a->arena, &a->notes,
                 str_format(a->arena,
                            "%s holds a credential, now in %s. Before you commit that file, have "
                            "the client take it from your environment.",
                            file, strv_join(a->arena, &names, ", ")));
    return 0;
}

static struct subject choose_subject(const struct adoption *a, const struct task *task)
{
    for (unsigned n = 0;; n++) {
        const char *name = candidate_name(a, task, n);
        EACH(other, a->tasks)
            if (name && (*other)->scope == task->scope && str_is(str_of((*other)->pin), name))
                name = NULL;
        if (!name)
            continue;
        struct subject subject = adopt_subject(a, task->scope, name);
        if (!file_exists(subject.pin_path))
            return subject;
    }
}

/* For a skill or a plugin. */
static int plan_pin_of_folder(struct adoption *a, struct task *task, struct error *err)
{
    struct review_request request = a->request->review;
    if (task->subject)
        return 0;
    struct subject subject = choose_subject(a, task);
    task->pin = subject.name;
    if (a->request->dry_run)
        return 0;
    request.pin = PIN_NEW;
    request.is_plugin = task->plugin;
    request.skill_folder = portable_path(a->arena, &(struct machine){ .home = "/" }, task->path);
    struct review *review = enrol(a, task, &subject, &request, err);
    if (!review)
        return -1;
    if (task->plugin) /* two plugins of a marketplace can share a folder */
        review->proposal.pin->plugin.installed = task->plugin->id;
    return review_prepare(review, err);
}

static void skip(struct task *task, const char *reason)
{
    task->status = TASK_SKIPPED;
    task->reason = reason;
}

static void finish_hook(const struct adoption *a, struct task *task)
{
    if (!hook_is_needed(a, task))
        skip(task, "nothing was pinned for it to guard");
    else if (task->row->state == ROW_LEFT_OUT)
        skip(task, "declined");
    else
        task_add_hook(a, task, false);
}

static int undo(struct adoption *a, struct task *task, struct error *err)
{
    struct unwrapping unwrapping = { .entry = task->entry, .workspace = a->root };
    struct subject subject;
    unwrapping.subject = &subject;
    struct pin_state state;
    if (task->kind == TASK_HOOK)
        return task_remove_hook(a, task, err);
    if (task->kind == TASK_PLUGIN)
        return plugin_switch_back(a, task, err);
    if (task_served_pin(a, task, &subject, &state, err) < 0)
        unwrapping.why_no_pin = str_dup(a->arena, str_of(err->text));
    else
        unwrapping.pin = state.accepted;
    if (task_rewrite(a, task, a->request->dry_run, entry_unwrap, &unwrapping, err) < 0)
        return -1;
    if (unwrapping.kept_change)
        task->advice = "with the command that its pin has now";
    else if (task->is_unaccepted)
        task->advice = "as it was, since its pin has changes that you have not approved";
    return 0;
}

static void carry_out(struct adoption *a, struct task *task,
                      int (*step)(struct adoption *, struct task *, struct error *))
{
    struct error err = { 0 };
    if (step(a, task, &err) < 0)
        task_leave(a, task, &err);
    else if (!a->request->dry_run)
        task->status = TASK_DONE;
}

static void plan(struct adoption *a, struct task *task)
{
    struct error err = { 0 };
    if ((task->kind == TASK_SERVER ? plan_pin_of_server : plan_pin_of_folder)(a, task, &err) < 0) {
        task_leave(a, task, &err);
        if (task->row)
            roster_fail(task->row, &err);
    } else if (task->row) {
        strv_add(a->arena, &task->row->found,
                 str_format(a->arena, "%s, %s", task->client->title, task->path));
    }
}

static int finish(struct adoption *a, struct task *task, struct error *err)
{
    if (task->row && !task->row->about && !a->request->dry_run && commit_pin(a, task, err) < 0)
        return -1;
    if (task->row && task->row->state == ROW_LEFT_OUT)
        return error_set(err, "not approved; `%s` asks again", task_command(a, task));
    if (task->kind == TASK_PLUGIN)
        return plugin_task_switch(a, task, err);
    return task->kind == TASK_SERVER ? wrap_server(a, task, err) : 0;
}

/* What needs no review is still the user's choice: a hook, or wrapping an entry whose pin is there
 * already. Also says which files a yes edits. */
static void add_choices(struct adoption *a)
{
    struct strv files = { 0 };
    EACH(it, a->tasks) {
        struct task *task = *it;
        if (!task_is_going_on(task) || task->kind == TASK_SKILL)
            continue;
        if (task->kind == TASK_HOOK && !hook_is_needed(a, task)) {
            skip(task, "nothing was pinned for it to guard");
            continue;
        }
        const char *file = task->plugin ? plugin_task_file(task) : task->path;
        strv_add_once(a->arena, &files, adopt_short_path(a, file));
        if (task->kind == TASK_HOOK)
            task->row = hook_choice(a, task);
        else if (!task->row)
            task->row = roster_add_choice(
                &a->roster, task->pin ? task->pin : task->name,
                str_format(a->arena, "already approved; %s will start it through the gate",
                           task->client->title));
    }
    if (files.len)
        a->roster.consequence = str_format(a->arena, "A yes writes the pins, and edits %s",
                                           strv_join(a->arena, &files, ", "));
}

static int consult(struct adoption *a, struct error *err)
{
    if (a->roster.asks && adopt_count(a, TASK_WAITING) && !terminal_is_there())
        return error_set(
            err, "there is no terminal to ask at; pass --yes, or --dry-run to see the edits");
    if (!roster_fetch(&a->roster))
        return error_refuse(err, "nothing has changed");
    add_choices(a);
    if (!roster_confirm(&a->roster))
        return error_refuse(err, "nothing was approved, and no config has changed");
    return 0;
}

int adopt_run(struct adoption *a, struct error *err)
{
    const struct adopt_request *request = a->request;
    if (request->undo) {
        /* Last first, since only the latest edit of a file can be taken back byte for byte. */
        for (size_t i = a->tasks.len; i--;)
            carry_out(a, a->tasks.at[i], undo);
        EACH(task, a->tasks)
            if ((*task)->status == TASK_DONE)
                local_leave_to_git(a->arena, (*task)->path);
        struct strv others = journals_other_projects(a->arena, request->places, a->root);
        if (others.len && !request->names.len)
            strv_add(
                a->arena, &a->notes,
                str_format(a->arena,
                           "Other projects are still wrapped. Run `pinlatch init --undo` in %s",
                           strv_join(a->arena, &others, ", ")));
        return 0;
    }
    a->has_begun = adopt_count(a, TASK_WAITING);
    if (!a->has_begun)
        return 0;
    a->roster = (struct roster){ a->arena, request->places, &roster_afresh,
                                 request->review.output.stream, .asks = !request->review.yes };
    EACH(task, a->tasks)
        if ((*task)->status == TASK_WAITING && (*task)->kind != TASK_HOOK)
            plan(a, *task);
    adopt_show_found(a);
    if (!request->dry_run && consult(a, err) < 0)
        return -1;
    EACH(task, a->tasks) {
        if ((*task)->status == TASK_WAITING && (*task)->kind != TASK_HOOK)
            carry_out(a, *task, finish);
        else if ((*task)->status == TASK_WAITING && !request->dry_run)
            finish_hook(a, *task);
    }
    return 0;
}
