/* Carries out the tasks of `init`. A server gets a pin, which may be a twin's or exist already, and
 * then its entry is wrapped. A skill gets a pin. Claude Code's settings get the hook. */
#include "app/clients/adopt.h"

#include <stdlib.h>

#include "app/clients/served.h"
#include "app/hook/hook.h"
#include "app/report/review.h"
#include "app/report/terminal.h"
#include "app/review/amend.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/source/infer.h"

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
    struct buf line = { .arena = a->arena };
    buf_puts(&line, "pinlatch init ");
    buf_puts(&line, task->name[0] == '-' ? "-- " : "");
    text_shell_quote(&line, task->name);
    return buf_str(&line).ptr;
}

/* Returns as review_run() does, and has shown the outcome or the error. */
static int run_review(struct review *review, struct error *err)
{
    FILE *stream = review->request->output.stream;
    fputc('\n', stream);
    fflush(stream);
    int status = review_run(review, err);
    if (status >= 0)
        review_print(review);
    fflush(stream);
    if (status < 0)
        terminal_error(err);
    return status;
}

static bool confirm(const struct adoption *a, const char *question)
{
    fflush(a->request->review.output.stream);
    return terminal_confirm(question);
}

/* An entry's variables reach its server and nothing else that we start. */
static const char *entry_variable(const void *context, const char *name)
{
    const struct plan *plan = context;
    EACH(variable, plan->variables) {
        if (strcmp(variable->name, name) != 0 || strcmp(name, "HOME") == 0)
            continue;
        return !variable->value && variable->written && !plan->url ? STAND_IN : variable->value;
    }
    return getenv(name);
}

/* As the entry's client would find things: from its folder, and with its variables. */
static struct subject entry_subject(const struct adoption *a, const struct task *task,
                                    const char *name)
{
    struct subject subject = adopt_subject(a, task->scope, name);
    struct places *places = ARENA_NEW(a->arena, struct places);
    *places = *subject.places;
    places->cwd = task->plan.cwd;
    subject.places = places;
    subject.machine.variable = entry_variable;
    subject.machine.context = &task->plan;
    return subject;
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
        struct error cause = *err;
        error_drop_advice(&cause);
        const char *question =
            str_format(a->arena, "%s: %s.\nPin its words only, and run it with no sandbox?",
                       task->pin, cause.text);
        /* Only a person takes the sandbox away. */
        if (a->request->dry_run || a->request->review.yes || !confirm(a, question)) {
            if (err->reason == ERR_NEEDS_NO_SANDBOX)
                error_drop_advice(err);
            return error_suffix(err, "to pin its words only, run `%s --no-sandbox`",
                                task_command(a, task));
        }
        pin->settings.no_sandbox = true;
    }
    if (a->request->dry_run)
        return 0; /* finding its code may start a version manager */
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
    struct buf line = { .arena = a->arena };
    struct subject found;
    struct error ignored;
    struct places places = *a->request->places;
    const char *pins = adopt_subject(a, task->scope, task->pin).pins;
    places.only_pins = NULL;
    buf_printf(&line, "pinlatch login %s", task->pin);
    if (subject_place(a->arena, &places, task->pin, &found, &ignored) < 0 ||
        strcmp(found.pins, pins) != 0) {
        buf_puts(&line, " --pins ");
        text_shell_quote(&line, pins);
    }
    return buf_str(&line).ptr;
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
        error_set(err, "not approved");
    else if (unknown.len)
        error_suffix(err, "if it needs what only its client knows, run `%s%s`",
                     buf_str(&unknown).ptr, task_command(a, task));
    else if (!err->refusal && task->plan.command.len && !err->advice_at)
        error_suffix(err, "`%s` tries again, and takes grants and --code", task_command(a, task));
}

static int review_server(struct adoption *a, struct task *task, bool exists, struct error *err)
{
    struct review_request request = a->request->review;
    AUTO_REVIEW struct review review = REVIEW_NONE;
    struct subject subject = entry_subject(a, task, task->pin);
    request.retry = a->request->amends ? NULL : task_command(a, task);
    if (review_begin(&review, a->arena, &subject, &request, err) < 0)
        return -1;
    if (!exists && complete_draft(a, task, &review.subject, review.proposal.pin, err) < 0)
        return -1;
    if (a->request->dry_run)
        return 0;
    int status = run_review(&review, err);
    if (status < 0) {
        suggest_next(a, task, err);
        return -1;
    }
    const struct pin *pin = review.proposal.pin;
    a->withheld |= status != STATUS_CLEAN;
    if (status != STATUS_CLEAN)
        task->advice =
            str_format(a->arena, "some of it is withheld, which `pinlatch approve %s` goes through",
                       task->pin);
    else if (pin->settings.no_sandbox)
        task->advice = "it has no sandbox";
    else if (!pin_is_remote(pin) && !pin->grants.of[GRANT_NET].len)
        task->advice = "it has no network";
    return 0;
}

static int pin_server(struct adoption *a, struct task *task, struct error *err)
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
        return 0;
    }
    choose_name(a, task, &state);
    if (state.file && state.acceptance != ACCEPTED)
        return task_needs_install(task, err);
    if (!state.file || a->request->amends)
        return review_server(a, task, state.file, err);
    struct subject subject = adopt_subject(a, task->scope, task->pin);
    task->advice = adopt_advice_on_start(a, &subject, &state);
    return 0;
}

static int adopt_server(struct adoption *a, struct task *task, struct error *err)
{
    if (pin_server(a, task, err) < 0)
        return -1;
    struct subject subject = adopt_subject(a, task->scope, task->pin);
    struct wrapping wrapping = { &task->plan, &subject, &a->self };
    if (task_rewrite(a, task, a->request->dry_run, entry_wrap, &wrapping, err) < 0)
        return -1;

    /* The user is about to be told to commit the task's file. */
    const char *file = a->root ? path_below(task->path, a->root) : NULL;
    struct strv names = { 0 };
    EACH(variable, task->plan.variables)
        if (variable->is_secret)
            strv_add(a->arena, &names, variable->name);
    if (names.len && file && !a->request->dry_run && task->scope == SCOPE_PROJECT)
        strv_add(a->arena, &a->notes,
                 str_format(a->arena,
                            "%s holds a credential, now in %s. Before you commit that file, have "
                            "the client take it from your environment.",
                            file, strv_join(a->arena, &names, ", ")));
    return 0;
}

/* The folder of a plugin's skill is …/PLUGIN/VERSION/skills/NAME. */
static bool is_earlier_version(const struct adoption *a, const struct task *task,
                               const struct subject *subject)
{
    struct pin_state state;
    struct error ignored;
    const char *plugin = task->real;
    for (int up = 0; up < 3; up++)
        plugin = path_parent(a->arena, plugin);
    return task->in_plugin && pin_state_read(a->arena, subject, &state, &ignored) == 0 &&
           state.acceptance == ACCEPTED && state.file->kind == SUBJECT_SKILL &&
           path_below(pin_skill_root(state.file)->path,
                      portable_path(a->arena, &subject->machine, plugin));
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
        if (!file_exists(subject.pin_path) || is_earlier_version(a, task, &subject))
            return subject;
    }
}

static int adopt_skill(struct adoption *a, struct task *task, struct error *err)
{
    struct review_request request = a->request->review;
    AUTO_REVIEW struct review review = REVIEW_NONE;
    struct subject subject = choose_subject(a, task);
    bool follows_plugin = file_exists(subject.pin_path);
    task->pin = subject.name;
    if (a->request->dry_run)
        return 0;
    if (!follows_plugin) {
        request.pin = PIN_NEW;
        request.skill_folder =
            portable_path(a->arena, &(struct machine){ .home = "/" }, task->path);
    }
    if (review_begin(&review, a->arena, &subject, &request, err) < 0) {
        terminal_error(err);
        return -1;
    }
    if (follows_plugin) {
        review.proposal.pin->source.link = NULL;
        pin_skill_root(review.proposal.pin)->path =
            portable_path(a->arena, &subject.machine, task->real);
    }
    int status = run_review(&review, err);
    if (status == STATUS_FINDING)
        return error_set(err,
                         "it has findings; to settle them, run `%s` at a terminal, or with --waive",
                         task_command(a, task));
    return status;
}

static void adopt_hook(const struct adoption *a, struct task *task)
{
    const char *question =
        task->scope == SCOPE_PROJECT
            ? "\nWith a hook, Claude Code refuses a skill that is changed or not pinned. Once that "
              "is\ncommitted, teammates need pinlatch too.\nAdd it to the project's settings?"
            : "\nWith a hook in your own settings, Claude Code refuses a changed or unpinned "
              "skill\n"
              "in every project, until you run `pinlatch init` there.\nAdd it to your own "
              "settings?";
    if (a->request->dry_run)
        return;
    task->status = TASK_SKIPPED;
    if (!adopt_needs_hook(a, task->scope))
        task->reason = "nothing was pinned for it to guard";
    else if (!a->request->review.yes && !confirm(a, question))
        task->reason = "declined";
    else
        task_add_hook(a, task, false);
}

static int undo(struct adoption *a, struct task *task, struct error *err)
{
    struct unwrapping unwrapping = { .entry = task->entry, .workspace = a->root };
    struct subject subject;
    struct pin_state state;
    if (task->kind == TASK_HOOK)
        return task_rewrite(a, task, a->request->dry_run, hook_uninstall, NULL, err);
    if (task_served_pin(a, task, &subject, &state, err) < 0)
        unwrapping.why_no_pin = str_dup(a->arena, str_of(err->text));
    else
        unwrapping.pin = state.accepted;
    return task_rewrite(a, task, a->request->dry_run, entry_unwrap, &unwrapping, err);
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

int adopt_run(struct adoption *a, struct error *err)
{
    const struct adopt_request *request = a->request;
    if (request->undo) {
        /* Last first, since only the latest edit of a file can be taken back byte for byte. */
        for (size_t i = a->tasks.len; i--;)
            carry_out(a, a->tasks.at[i], undo);
        return 0;
    }
    a->has_begun = adopt_count(a, TASK_WAITING);
    if (!a->has_begun)
        return 0;
    adopt_show_found(a);
    if (!request->dry_run && !request->review.yes) {
        if (!terminal_is_there())
            return error_set(
                err, "there is no terminal to ask at; pass --yes, or --dry-run to see the edits");
        if (!confirm(a, "\nReview these one by one?"))
            return error_refuse(err, "nothing has changed");
    }
    EACH(it, a->tasks) {
        struct task *task = *it;
        if (task->status != TASK_WAITING)
            continue;
        if (task->kind == TASK_HOOK)
            adopt_hook(a, task);
        else
            carry_out(a, task, task->kind == TASK_SERVER ? adopt_server : adopt_skill);
    }
    return 0;
}
