#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/clients/adopt.h"
#include "app/clients/draft.h"
#include "app/report/terminal.h"
#include "app/review/amend.h"
#include "app/review/reviewing.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/source/command.h"
#include "trusted/source/infer.h"

/* Most servers list their tools without trying their key. */
#define STAND_IN "pinlatch-review-placeholder"

static const struct plan *under_review;

/* An entry's variables reach its server and nothing else that we start. */
static const char *entry_variable(const void *context, const char *name)
{
    (void)context;
    EACH(variable, under_review->variables) {
        if (strcmp(variable->name, name) != 0 || strcmp(name, "HOME") == 0)
            continue;
        return variable->value || !variable->written || under_review->url ? variable->value
                                                                          : STAND_IN;
    }
    return getenv(name);
}

static int prepare(struct init *init, struct task *task, struct error *err)
{
    const struct entry *entry = task->entry;
    if (entry->disabled || entry->kind == ENTRY_OTHER) {
        task->status = TASK_SKIPPED;
        task->reason = entry->disabled ? "disabled" : "it has no command or URL that we can read";
        return 0;
    }
    if (entry->kind == ENTRY_WRAPPED) {
        task->status = TASK_UNCHANGED;
        return init_check_wrapped(init, task, err);
    }
    struct subject any = init_subject(init, task->scope, "any");
    struct wrapping wrapping = { &task->plan, &any, .self = &init->self };
    if (plan_entry(init->arena, entry, &any.machine, &task->plan, err) < 0)
        return -1;
    return entry_check(init->arena, &wrapping, err);
}

void init_find_servers(struct init *init)
{
    /* The project's come first, and so keep their names. */
    for (enum scope scope = SCOPE_PROJECT; scope <= SCOPE_USER; scope++) {
        EACH(entry, init->found.entries) {
            const struct config *config = entry->config;
            struct error err = { 0 };
            if (config->scope != scope || (init->undo && !entry->pin) ||
                !(init_wants(init, config->client, entry->name) ||
                  (entry->pin && init_wants(init, config->client, entry->pin))))
                continue;
            struct task *task = init_add_task(
                init, (struct task){ TASK_SERVER, TASK_WAITING, scope, config->client, entry->name,
                                     config->path, entry->pin, .entry = entry,
                                     .claude = config->client == CLAUDE_CODE ? scope : 0 });
            if (!init->undo && prepare(init, task, &err) < 0)
                task_leave(init, task, &err);
        }
    }
}

/* As the entry's client would find things: from its folder, and with its variables. */
static struct subject entry_subject(const struct init *init, const struct task *task,
                                    const char *name)
{
    struct subject subject = init_subject(init, task->scope, name);
    struct places *places = ARENA_NEW(init->arena, struct places);
    *places = *subject.places;
    places->cwd = task->plan.cwd;
    subject.places = places;
    subject.machine.variable = entry_variable;
    return subject;
}

static int make_draft(const struct init *init, struct task *task, struct error *err)
{
    struct subject subject = entry_subject(init, task, "any");
    struct pin *pin = ARENA_NEW(init->arena, struct pin);
    task->draft = pin;
    if (chdir(task->plan.cwd) < 0)
        return error_errno(err, "cannot enter %s", task->plan.cwd);
    int result = draft_from_plan(init->arena, &subject, &task->plan, !amend_grants_reach(init->in),
                                 pin, err);
    if (chdir(init->in->places.cwd) < 0)
        return error_errno(err, "cannot return to %s", init->in->places.cwd);
    return result;
}

/* The same server in a client that came earlier. */
static const struct task *twin_of(const struct init *init, const struct task *task)
{
    for (struct task **other = init->tasks.at; *other != task; other++)
        if ((*other)->draft && (*other)->pin && (*other)->scope == task->scope &&
            draft_is_met(task->draft, (*other)->draft) &&
            draft_is_met((*other)->draft, task->draft))
            return *other;
    return NULL;
}

/* Takes the first name that is free, or whose pin is of this very server. */
static void choose_name(const struct init *init, struct task *task, struct pin_state *state)
{
    for (unsigned n = 0; !task->pin; n++) {
        const char *name = task_pin_name(init, task, n);
        struct error ignored;
        if (!name)
            continue;
        struct subject subject = init_subject(init, task->scope, name);
        bool fits = !file_exists(subject.pin_path);
        *state = (struct pin_state){ 0 };
        EACH(other, init->tasks)
            fits &= (*other)->status == TASK_LEFT || !str_is(str_of((*other)->pin), name) ||
                    (*other)->scope != task->scope;
        if (!fits && pin_state_read(init->arena, &subject, state, &ignored) == 0)
            fits = draft_is_met(task->draft, state->file);
        task->pin = fits ? name : NULL;
    }
}

/* Only a person takes the sandbox away. */
static int check_confinable(const struct init *init, const struct task *task, struct pin *pin,
                            struct error *err)
{
    if (infer_check_command(pin, err) == 0)
        return 0;
    struct error cause = *err;
    error_drop_advice(&cause);
    const char *question =
        str_format(init->arena, "%s: %s.\nPin its words only, and run it with no sandbox?",
                   task->pin, cause.text);
    pin->settings.no_sandbox =
        !init->dry_run && !flag_value(init->in, FLAG_YES) && terminal_confirm(question);
    if (pin->settings.no_sandbox)
        return 0;
    if (err->reason == ERR_NEEDS_NO_SANDBOX)
        error_drop_advice(err);
    return error_suffix(err, "to pin its words only, run `%s --no-sandbox`",
                        task_command(init, task));
}

static int complete_draft(const struct init *init, const struct task *task,
                          const struct subject *subject, struct pin *pin, struct error *err)
{
    struct arena *arena = init->arena;
    bool reach = !amend_grants_reach(init->in);
    *pin = *pin_copy(arena, task->draft);
    pin->name = task->pin;
    if (amend_pin(init->in, subject, pin, err) < 0)
        return -1;
    if (pin->source.url)
        return 0;
    if (check_confinable(init, task, pin, err) < 0)
        return -1;
    if (init->dry_run)
        return 0; /* finding its code may start a version manager */
    for (enum grant_kind kind = GRANT_READ; pin->settings.no_sandbox && kind <= GRANT_NET; kind++)
        grants_revoke(arena, &pin->grants, kind, NULL);
    if (amend_propose(init->in, subject, pin, err) < 0)
        return -1;
    if (reach && !pin->settings.no_sandbox)
        draft_start_folder(arena, subject, &task->plan, pin);
    amend_revoke_again(init->in, subject, pin);
    return 0;
}

/* From inside a project, a name alone would be taken for one of the project's. */
static const char *login_line(const struct init *init, const struct task *task)
{
    struct buf line = { .arena = init->arena };
    struct subject found;
    struct error ignored;
    struct places places = init->in->places;
    const char *pins = init_subject(init, task->scope, task->pin).pins;
    places.only_pins = NULL;
    buf_printf(&line, "pinlatch login %s", task->pin);
    if (subject_place(init->arena, &places, task->pin, &found, &ignored) < 0 ||
        strcmp(found.pins, pins) != 0) {
        buf_puts(&line, " --pins ");
        text_shell_quote(&line, pins);
    }
    return buf_str(&line).ptr;
}

static void suggest_next(const struct init *init, const struct task *task, struct error *err)
{
    struct buf unknown = { .arena = init->arena };
    EACH(variable, task->plan.variables)
        if (!variable->value)
            buf_printf(&unknown, "%s=… ", variable->name);
    if (err->reason == ERR_LOGIN_REQUIRED && !unknown.len)
        error_set(err, "it wants a login; run `%s`, then `%s`", login_line(init, task),
                  task_command(init, task));
    else if (err->reason == ERR_DECLINED)
        error_set(err, "not approved");
    else if (unknown.len)
        error_suffix(err, "if it needs what only its client knows, run `%s%s`",
                     buf_str(&unknown).ptr, task_command(init, task));
    else if (!err->refusal && task->plan.command.len && !err->advice_at)
        error_suffix(err, "`%s` tries again, and takes grants and --code",
                     task_command(init, task));
}

static int review(struct init *init, struct task *task, bool exists, struct error *err)
{
    AUTO_REVIEWING struct reviewing r = REVIEWING_NONE;
    struct subject subject = entry_subject(init, task, task->pin);
    if (reviewing_begin(&r, init->in, &subject, err) < 0 ||
        (!exists && complete_draft(init, task, &r.subject, r.proposal.pin, err) < 0))
        return -1;
    if (init->dry_run)
        return 0;
    putchar('\n');
    fflush(stdout);
    int status = reviewing_approve(&r, err);
    if (status < 0) {
        fflush(stdout);
        terminal_error(err);
        suggest_next(init, task, err);
        return -1;
    }
    const struct pin *pin = r.proposal.pin;
    init->withheld |= status != STATUS_CLEAN;
    bool is_offline =
        !pin->source.url && !pin->settings.no_sandbox && !pin->grants.of[GRANT_NET].len;
    if (status != STATUS_CLEAN)
        task->advice = str_format(
            init->arena, "some of it is withheld, which `pinlatch approve %s` goes through",
            task->pin);
    else if (pin->settings.no_sandbox || is_offline)
        task->advice = is_offline ? "it has no network" : "it has no sandbox";
    return 0;
}

static int find_pin(struct init *init, struct task *task, struct error *err)
{
    struct pin_state state = { 0 };
    if (make_draft(init, task, err) < 0)
        return -1;
    const struct task *twin = twin_of(init, task);
    if (twin && twin->status == TASK_LEFT &&
        !file_exists(init_subject(init, task->scope, twin->pin).pin_path))
        return error_set(err, "%s", twin->reason);
    if (twin && twin->status != TASK_LEFT) {
        task->pin = twin->pin;
        task->advice = twin->advice;
        return 0;
    }
    choose_name(init, task, &state);
    if (state.file && state.acceptance != ACCEPTED)
        return error_set(err, NOT_ACCEPTED);
    if (!state.file || init->amends)
        return review(init, task, state.file, err);
    struct subject subject = init_subject(init, task->scope, task->pin);
    task->advice = init_advice_on_start(init, &subject, &state);
    return 0;
}

struct rewriting task_rewriting(const struct init *init, const struct task *task)
{
    return (struct rewriting){ init->arena,          &init->in->places, task->path,
                               task->client->syntax, init->dry_run,     .undoes = init->undo };
}

/* The user is about to be told to commit that file. */
static void note_credentials(struct init *init, const struct task *task)
{
    const char *file = init->root ? path_below(task->path, init->root) : NULL;
    struct strv names = { 0 };
    EACH(variable, task->plan.variables)
        if (variable->is_secret)
            strv_add(init->arena, &names, variable->name);
    if (names.len && file && task->scope == SCOPE_PROJECT && task->status == TASK_DONE)
        strv_add(init->arena, &init->notes,
                 str_format(init->arena,
                            "%s holds a credential, now in %s. Before you commit that file, have "
                            "the client take it from your environment.",
                            file, strv_join(init->arena, &names, ", ")));
}

void init_server(struct init *init, struct task *task)
{
    struct rewriting r = task_rewriting(init, task);
    struct error err = { 0 };
    under_review = &task->plan;
    if (find_pin(init, task, &err) < 0) {
        task_leave(init, task, &err);
        return;
    }
    struct subject subject = init_subject(init, task->scope, task->pin);
    struct wrapping wrapping = { &task->plan, &subject, .self = &init->self };
    if (rewrite(&r, entry_wrap, &wrapping, &err) < 0)
        task_leave(init, task, &err);
    else if (!init->dry_run)
        task->status = TASK_DONE;
    task->edit = wrapping.edit;
    note_credentials(init, task);
}
