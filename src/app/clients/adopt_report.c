#include "app/clients/adopt.h"
#include "app/report/terminal.h"
#include "base/path.h"
#include "base/text.h"

#define NAME_COLUMNS_MAX 40

static const char *const kind_names[TASK_KINDS] = { "servers", "skills", "hooks" };

static const char *status_name(const struct init *init, const struct task *task)
{
    static const char *const done[] = { "wrapped", "pinned", "installed" };
    static const char *const others[] = { [TASK_WAITING] = "planned",
                                          [TASK_UNCHANGED] = "unchanged",
                                          [TASK_SKIPPED] = "skipped",
                                          [TASK_LEFT] = "left" };
    if (task->status != TASK_DONE)
        return others[task->status];
    return !init->undo ? done[task->kind] : task->kind == TASK_HOOK ? "removed" : "restored";
}

static const char *short_path(const struct init *init, const char *path)
{
    const struct places *places = &init->in->places;
    const char *here = init->root ? path_below(path, places->cwd) : NULL;
    const char *in_home = path_below(path, places->home);
    return here ? here : in_home ? path_join(init->arena, "~", in_home) : path;
}

static size_t name_width(const struct task *task)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return text_width(str_of(text_escaped(&scratch, str_of(task->name))));
}

/* The spaces that line a task up with those of its kind. */
static int padding(const struct init *init, const struct task *task)
{
    size_t widest = name_width(task);
    EACH(other, init->tasks)
        if ((*other)->kind == task->kind)
            widest = GREATER(widest, LESSER(name_width(*other), (size_t)NAME_COLUMNS_MAX));
    return (int)(widest - name_width(task));
}

/* A heading where the file changes, then the start of the task's line. */
static void start_line(const struct init *init, struct screen *screen, struct task *const *it)
{
    const struct task *task = *it;
    const struct task *last = it > init->tasks.at ? it[-1] : NULL;
    bool is_skill = task->kind == TASK_SKILL;
    if (!last || last->kind != task->kind ||
        (!is_skill && (last->client != task->client || strcmp(last->path, task->path) != 0))) {
        screen_print(screen, STYLE_BOLD, "%s", is_skill ? "Skills" : task->client->title);
        screen_print(screen, STYLE_PLAIN, "%s", is_skill ? "" : ", in ");
        screen_quote(screen, STYLE_PLAIN, str_of(is_skill ? "" : short_path(init, task->path)));
        screen_end_line(screen);
    }
    screen_print(screen, STYLE_PLAIN, "  ");
    screen_quote(screen, STYLE_PLAIN, str_of(task->name));
    screen_print(screen, STYLE_PLAIN, "%*s  ", padding(init, task), "");
}

/* From the plan, which has no secrets in it. */
static const char *description(const struct init *init, const struct task *task)
{
    if (task->kind == TASK_SKILL)
        return short_path(init, task->path);
    if (task->kind == TASK_HOOK)
        return "to be added";
    if (task->plan.url)
        return task->plan.url;
    return strv_join(init->arena, &task->plan.command, " ");
}

static void show_notes(const struct init *init, struct screen *screen)
{
    EACH(note, init->notes) {
        screen_print(screen, STYLE_WARNING, "Note: ");
        screen_quote(screen, STYLE_WARNING, str_of(*note));
        screen_end_line(screen);
    }
}

static const char *counted(const struct init *init, const size_t counts[TASK_KINDS])
{
    size_t servers = counts[TASK_SERVER];
    size_t skills = counts[TASK_SKILL];
    struct strv parts = { 0 };
    if (servers)
        strv_add(init->arena, &parts,
                 str_format(init->arena, "%zu server%s", servers, servers == 1 ? "" : "s"));
    if (skills)
        strv_add(init->arena, &parts,
                 str_format(init->arena, "%zu skill%s", skills, skills == 1 ? "" : "s"));
    return parts.len ? strv_join(init->arena, &parts, " and ") : "nothing";
}

void init_show_found(const struct init *init)
{
    struct screen screen = terminal_screen(init->arena, stdout);
    size_t found[TASK_KINDS] = { 0 };
    EACH(task, init->tasks)
        found[(*task)->kind]++;
    screen_print(&screen, STYLE_PLAIN, "Found %s.\n", counted(init, found));
    EACH(it, init->tasks) {
        const struct task *task = *it;
        start_line(init, &screen, it);
        if (task->status == TASK_WAITING)
            screen_quote(&screen, STYLE_PLAIN, str_of(description(init, task)));
        else if (task->status == TASK_UNCHANGED)
            screen_print(&screen, STYLE_FAINT, "already in place");
        else
            screen_quote(&screen, STYLE_FAINT, str_of(task->reason));
        screen_end_line(&screen);
    }
    if (!init->dry_run)
        show_notes(init, &screen);
    terminal_print(&screen, stdout);
    fflush(stdout);
}

static void show_value(const struct init *init, struct screen *screen, const struct step *step,
                       bool is_new, struct str value)
{
    struct buf flat = { .arena = init->arena };
    for (struct str line; str_next(&value, '\n', &line);) {
        buf_puts(&flat, flat.len ? " " : "");
        buf_add(&flat, str_trim(line));
    }
    if (!flat.len)
        return;
    enum style style = is_new ? STYLE_ADDED : STYLE_REMOVED;
    screen_print(screen, style, "    %c ", is_new ? '+' : '-');
    screen_quote(screen, style, str_of(strv_join(init->arena, &step->keys, ".")));
    screen_print(screen, style, step->kind == STEP_APPENDED ? "[]: " : ": ");
    screen_quote(screen, style, buf_str(&flat));
    screen_end_line(screen);
}

static void show_edit(const struct init *init, struct screen *screen, const struct task *task)
{
    EACH(step, task->edit.steps) {
        if (step->kind == STEP_OPENED)
            continue;
        show_value(init, screen, step, false, init->undo ? step->now : step->was);
        show_value(init, screen, step, true, init->undo ? step->was : step->now);
    }
}

/* As in a fresh clone: the pin is there, and nothing else is left to do. */
static bool awaits_install(const struct init *init, const struct task *task)
{
    return !init->undo && str_is(str_of(task->reason), NOT_ACCEPTED) &&
           (!task->entry || task->entry->kind == ENTRY_WRAPPED);
}

static void show_status(const struct init *init, struct screen *screen, const struct task *task)
{
    static const char *const plans[] = { "would be reviewed and wrapped",
                                         "would be reviewed and pinned", "would be added" };
    const char *status = status_name(init, task);
    if (task->status == TASK_WAITING)
        status = !init->undo ? plans[task->kind] : task->entry ? "would be restored" : "would go";
    else if (task->status == TASK_UNCHANGED)
        status = "already in place";
    else if (task->status == TASK_LEFT && awaits_install(init, task))
        status = "waiting";
    else if (task->status == TASK_LEFT)
        status = task->kind == TASK_SKILL    ? "not pinned"
                 : task->entry || init->undo ? "left as it is"
                                             : "not in force";
    screen_print(screen, task->status == TASK_LEFT ? STYLE_WARNING : STYLE_PLAIN, "%s", status);
    if (task->pin && task->status < TASK_SKIPPED && !init->undo &&
        strcmp(task->pin, task->name) != 0) {
        screen_print(screen, STYLE_PLAIN, " as ");
        screen_quote(screen, STYLE_PLAIN, str_of(task->pin));
    }
    if (task->reason || task->advice) {
        screen_print(screen, STYLE_PLAIN, task->reason ? ": " : "; ");
        screen_quote(screen, STYLE_PLAIN, str_of(task->reason ? task->reason : task->advice));
    }
    screen_end_line(screen);
}

static void show_totals(const struct init *init, struct screen *screen)
{
    size_t guarded[TASK_KINDS] = { 0 };
    size_t waiting[TASK_KINDS] = { 0 };
    size_t left[TASK_KINDS] = { 0 };
    EACH(it, init->tasks) {
        const struct task *task = *it;
        if (task->status == TASK_DONE || task->status == TASK_UNCHANGED)
            guarded[task->kind]++;
        else if (task->status == TASK_LEFT)
            (awaits_install(init, task) ? waiting : left)[task->kind]++;
    }
    screen_print(screen, STYLE_BOLD, "\nBehind the gate: %s.", counted(init, guarded));
    if (waiting[TASK_SERVER] || waiting[TASK_SKILL])
        screen_print(screen, STYLE_WARNING, " Waiting for `pinlatch install`: %s.",
                     counted(init, waiting));
    if (left[TASK_SERVER] || left[TASK_SKILL])
        screen_print(screen, STYLE_WARNING, " Not behind it: %s.", counted(init, left));
    screen_end_line(screen);
}

static void advise(struct screen *screen, bool applies, const char *text)
{
    if (applies)
        screen_print(screen, STYLE_PLAIN, "%s\n", text);
}

static void show_next_steps(const struct init *init, struct screen *screen)
{
    bool done[TASK_KINDS] = { false };
    bool shared = false;
    bool unheld = false;
    EACH(it, init->tasks) {
        const struct task *task = *it;
        if (task->status != TASK_DONE)
            continue;
        done[task->kind] = true;
        unheld |= task->kind == TASK_SKILL && !task->claude;
        shared |= task->kind != TASK_HOOK && task->scope == SCOPE_PROJECT;
    }
    show_totals(init, screen);
    advise(screen, done[TASK_SERVER] || done[TASK_SKILL],
           "Each reaches only what its review listed. `pinlatch approve NAME` grants more.");
    advise(screen, (done[TASK_SERVER] || done[TASK_SKILL]) && flag_value(init->in, FLAG_YES),
           "`pinlatch show NAME` prints all that one tells the model, which --yes has not shown.");
    advise(screen, done[TASK_SKILL],
           "A skill's scripts run with `pinlatch run NAME SCRIPT -- ARG…`.");
    advise(screen, done[TASK_HOOK],
           "Claude Code now refuses a skill that is not pinned; `pinlatch init` pins new ones.");
    advise(screen, unheld,
           "Only Claude Code is held to a skill's pin; give others `pinlatch serve --skills`.");
    advise(screen, shared,
           "Commit .pinlatch with the configs; a teammate then runs `pinlatch install`.");
    advise(screen, done[TASK_SERVER] || done[TASK_HOOK],
           "Restart your clients. `pinlatch init --undo` puts their configs back.");
}

void init_show_outcome(const struct init *init)
{
    struct screen screen = terminal_screen(init->arena, stdout);
    if (init->has_begun)
        screen_print(&screen, STYLE_PLAIN, "\n");
    EACH(it, init->tasks) {
        start_line(init, &screen, it);
        show_status(init, &screen, *it);
        if ((*it)->status == TASK_WAITING)
            show_edit(init, &screen, *it);
    }
    if (!init->tasks.len && init->undo)
        screen_print(&screen, STYLE_PLAIN, "No entry is wrapped, here or in your own configs.\n");
    else if (!init->tasks.len)
        screen_print(&screen, STYLE_PLAIN,
                     "Found no servers and no skills. `pinlatch add` pins one by hand.\n");
    else if (init->dry_run)
        screen_print(&screen, STYLE_PLAIN, "Nothing was started, and nothing has changed.\n");
    else if (!init->undo)
        show_next_steps(init, &screen);
    else if (init_count(init, TASK_DONE))
        screen_print(
            &screen, STYLE_PLAIN,
            "Restart your clients. The pins are kept; `pinlatch remove NAME` deletes one.\n");
    show_notes(init, &screen);
    terminal_print(&screen, stdout);
}

static void write_task(const struct init *init, struct json_writer *w, const struct task *task)
{
    json_open(w, NULL, '{');
    json_put_text(w, "name", task->name);
    json_put_text(w, "client", task->client->name);
    json_put_text(w, "scope", task->scope == SCOPE_USER ? "user" : "project");
    json_put_text(w, "path", task->path);
    json_put_text(w, "status", status_name(init, task));
    json_put_text(w, "pin", task->status < TASK_SKIPPED ? task->pin : NULL);
    json_put_text(w, "reason", task->reason);
    json_put_text(w, "note", task->advice);
    json_open(w, "edits", '[');
    EACH(step, task->edit.steps) {
        if (step->kind == STEP_OPENED || task->status > TASK_DONE)
            continue;
        json_open(w, NULL, '{');
        json_put_list(w, "keys", &step->keys);
        json_put_str(w, "before", init->undo ? step->now : step->was);
        json_put_str(w, "after", init->undo ? step->was : step->now);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
}

void init_write_outcome(const struct init *init)
{
    struct json_writer w = json_indented(init->arena);
    json_open(&w, NULL, '{');
    for (enum task_kind kind = 0; kind < TASK_KINDS; kind++) {
        json_open(&w, kind_names[kind], '[');
        EACH(task, init->tasks)
            if ((*task)->kind == kind)
                write_task(init, &w, *task);
        json_close(&w, ']');
    }
    json_put_list(&w, "notes", &init->notes);
    json_put_list(&w, "errors", &init->errors);
    json_close(&w, '}');
    print_json(&w);
}
