#include "app/clients/adopt.h"

#include <fcntl.h>
#include <unistd.h>

#include "app/report/terminal.h"
#include "app/review/amend.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define NAME_STEM_MAX 44 /* leaves room for a client's name and a number */

struct task *init_add_task(struct init *init, struct task task)
{
    struct task *added = ARENA_NEW(init->arena, struct task);
    *added = task;
    VEC_ADD(init->arena, &init->tasks, added);
    return added;
}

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

bool init_wants(const struct init *init, const struct client *client, const char *name)
{
    const struct strv *names = &init->in->operands;
    bool chosen = !flag_value(init->in, FLAG_CLIENT);
    EACH(use, init->in->flags)
        chosen |= use->flag == FLAG_CLIENT && strcmp(use->value, client->name) == 0;
    return chosen && (!name || !names->len || strv_has(names, name));
}

void task_leave(const struct init *init, struct task *task, const struct error *err)
{
    const char *prefix = str_format(init->arena, "%s: ", task->pin ? task->pin : task->name);
    struct str text = str_of(err->text);
    task->status = TASK_LEFT;
    task->reason =
        str_dup(init->arena, str_from(text, str_starts(text, prefix) ? strlen(prefix) : 0));
}

const char *task_command(const struct init *init, const struct task *task)
{
    struct buf line = { .arena = init->arena };
    buf_puts(&line, "pinlatch init ");
    buf_puts(&line, task->name[0] == '-' ? "-- " : "");
    text_shell_quote(&line, task->name);
    return buf_str(&line).ptr;
}

struct subject init_subject(const struct init *init, enum scope scope, const char *name)
{
    struct subject subject = { 0 };
    struct error ignored;
    if (subject_place(init->arena, &init->of[scope == SCOPE_USER], name, &subject, &ignored) < 0)
        __builtin_trap(); /* only a bad name fails, and ours are made or checked */
    return subject;
}

const char *task_pin_name(const struct init *init, const struct task *task, unsigned n)
{
    const char *stem = name_stem(init->arena, task->name);
    stem = *stem ? stem : task->kind == TASK_SKILL ? "skill" : "server";
    const char *name =
        n == 0   ? stem
        : n == 1 ? str_format(init->arena, "%.*s-%s", NAME_STEM_MAX, stem, task->client->name)
                 : str_format(init->arena, "%.*s-%u", NAME_STEM_MAX, stem, n);
    enum scope other = task->scope == SCOPE_USER ? SCOPE_PROJECT : SCOPE_USER;
    const char *own = init_subject(init, task->scope, name).pin_path;
    const char *rival = init_subject(init, other, name).pin_path;
    if (file_exists(own) || strcmp(own, rival) == 0)
        return name;
    EACH(earlier, init->tasks)
        if ((*earlier)->scope == other && (*earlier)->status != TASK_LEFT &&
            str_is(str_of((*earlier)->pin), name))
            return NULL;
    return file_exists(rival) ? NULL : name;
}

static int read_flags(struct init *init, unsigned *scopes, struct error *err)
{
    const struct invocation *in = init->in;
    const struct client *client;
    struct str scope = str_of(flag_value(in, FLAG_SCOPE));
    *scopes = str_is(scope, "project") ? SCOPE_PROJECT
              : str_is(scope, "user")  ? SCOPE_USER
                                       : SCOPE_PROJECT | SCOPE_USER;
    if (flag_value(in, FLAG_SCOPE) && *scopes == (SCOPE_PROJECT | SCOPE_USER))
        return error_set(err, "--scope is project or user");
    EACH(use, in->flags) {
        if (use->flag == FLAG_CLIENT && client_named(use->value, &client, err) < 0)
            return -1;
        for (const enum flag *flag = FLAGS(GRANT_FLAGS, CODE_FLAGS, FLAG_NO_SANDBOX); *flag; flag++)
            if (use->flag == *flag && (!in->operands.len || init->undo))
                return error_set(err, "--%s is for one new pin: pinlatch init NAME --%s",
                                 flag_name(*flag), flag_name(*flag));
            else
                init->amends |= use->flag == *flag;
    }
    return 0;
}

static int check_names(const struct init *init, struct error *err)
{
    EACH(name, init->in->operands) {
        bool found = init->errors.len; /* it may be in what could not be read */
        EACH(task, init->tasks)
            found |= strcmp((*task)->name, *name) == 0 || str_is(str_of((*task)->pin), *name);
        if (!found)
            return error_set(err,
                             "%s: no client has a %s of that name; `pinlatch init %s--dry-run` "
                             "lists them",
                             *name, init->undo ? "wrapped server" : "server or skill",
                             init->undo ? "--undo " : "");
    }
    return 0;
}

/* What a project's configs cannot say, and clients therefore have to find for themselves. */
static void note_needs(struct init *init)
{
    bool edits_project = false;
    EACH(task, init->tasks)
        edits_project |= (*task)->kind != TASK_SKILL && (*task)->scope == SCOPE_PROJECT &&
                         (*task)->status == TASK_WAITING;
    if (!edits_project || init->undo)
        return;
    if (!init->self.on_path && *self_path_for(init->arena, &init->self, init->root) != '/')
        strv_add(init->arena, &init->notes,
                 str_format(init->arena,
                            "The project's configs name plain `pinlatch`, which is not on PATH, so "
                            "they will not work until it is. Install it, or add %s to PATH.",
                            path_parent(init->arena, init->self.program)));
    if (flag_value(init->in, FLAG_STATE) && !init->in->places.only_pins)
        strv_add(init->arena, &init->notes,
                 "The project's configs do not name your --state. Set PINLATCH_STATE where its "
                 "clients are started.");
}

static int scan(struct init *init, struct error *err)
{
    const struct places *places = &init->in->places;
    unsigned scopes;
    if (read_flags(init, &scopes, err) < 0 ||
        (!init->undo && self_path_find(init->arena, places, &init->self, err) < 0))
        return -1;
    init->root = discover_root(init->arena, places);
    init->of[0] = init->of[1] = *places;
    if (!places->only_pins) {
        init->of[1].only_pins = places->user_pins;
        init->of[0].only_pins =
            init->root ? path_join(init->arena, init->root, ".pinlatch") : places->user_pins;
    }
    init->found = discover(init->arena, places, scopes);
    EACH(config, init->found.configs)
        if ((*config)->error && init_wants(init, (*config)->client, NULL))
            strv_add_once(init->arena, &init->errors, (*config)->error);
    init_find_servers(init);
    if (!init->undo)
        init_find_skills(init, scopes);
    if (!init->in->operands.len)
        init_find_hooks(init, scopes);
    note_needs(init);
    return check_names(init, err);
}

size_t init_count(const struct init *init, enum task_status status)
{
    size_t found = 0;
    EACH(task, init->tasks)
        found += (*task)->status == status;
    return found;
}

static int ask_to_begin(const struct init *init, struct error *err)
{
    if (init->dry_run || flag_value(init->in, FLAG_YES))
        return 0;
    if (!terminal_is_there())
        return error_set(err, "there is no terminal to ask at; pass --yes, or --dry-run to see the "
                              "edits");
    return terminal_confirm("\nReview these one by one?")
               ? 0
               : error_refuse(err, "nothing has changed");
}

static int work(struct init *init, struct error *err)
{
    static void (*const workers[])(struct init *, struct task *) = { init_server, init_skill,
                                                                     init_hook };
    if (init->undo) {
        /* The latest edit of a file is the one that can be taken back byte for byte. */
        for (size_t i = init->tasks.len; i--;)
            (init->tasks.at[i]->entry ? init_undo_server : init_undo_hook)(init, init->tasks.at[i]);
        return 0;
    }
    init->has_begun = init_count(init, TASK_WAITING);
    if (!init->has_begun)
        return 0;
    init_show_found(init);
    if (ask_to_begin(init, err) < 0)
        return -1;
    EACH(task, init->tasks)
        if ((*task)->status == TASK_WAITING)
            workers[(*task)->kind](init, *task);
    return 0;
}

/* With JSON, the reviews go where the questions do. */
static int work_aside(struct init *init, struct error *err)
{
    AUTO_CLOSE int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (output < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return error_errno(err, "cannot set the output aside");
    init->in->format = FORMAT_TEXT;
    int result = work(init, err);
    init->in->format = FORMAT_JSON;
    fflush(stdout);
    return dup2(output, STDOUT_FILENO) < 0 ? error_errno(err, "cannot write the output") : result;
}

static int run(struct invocation *in, struct error *err)
{
    struct init init = { in, in->arena, .dry_run = flag_value(in, FLAG_DRY_RUN),
                         .undo = flag_value(in, FLAG_UNDO) };
    bool json = in->format == FORMAT_JSON;
    if (scan(&init, err) < 0 || (json ? work_aside : work)(&init, err) < 0)
        return -1;
    (json ? init_write_outcome : init_show_outcome)(&init);
    fflush(stdout);
    EACH(text, init.errors) {
        struct error failure;
        error_set(&failure, "%s; it is left untouched, so mend it and run this again", *text);
        terminal_error(&failure);
    }
    if (init.errors.len)
        return STATUS_ERROR;
    return init_count(&init, TASK_LEFT) || init.withheld ? STATUS_FINDING : STATUS_CLEAN;
}

const struct command init_command = {
    .name = "init",
    .usage = "[NAME…] [FLAG…]",
    .summary = "find your clients' servers and skills, review them, put the gate in front",
    .description =
        "Lists the servers and skills of this project and of your own configs. It reviews and\n"
        "pins each as `add` does, edits its entry to start `pinlatch serve`, and installs Claude\n"
        "Code's hook. What cannot be pinned is left as it is, and the exit status is 1. It can be\n"
        "run again. Grants go with a NAME. The clients are claude-code, claude-desktop, cursor,\n"
        "vscode, codex, gemini, windsurf, zed and opencode.",
    .example = "pinlatch init --dry-run",
    .most = SIZE_MAX,
    .flags = FLAGS(FLAG_CLIENT, FLAG_SCOPE, FLAG_DRY_RUN, FLAG_UNDO, FLAG_YES, GRANT_FLAGS,
                   CODE_FLAGS, FLAG_NO_SANDBOX, FLAG_FORMAT, FLAG_LIMIT),
    .run = run,
};
