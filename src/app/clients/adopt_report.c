/* What `init` found and did, for a person and as JSON. */
#include "app/check/holdings.h"
#include "app/clients/adopt.h"
#include "app/clients/hook_tasks.h"
#include "app/report/table.h"
#include "app/report/terminal.h"
#include "base/path.h"
#include "base/text.h"

#define NAME_COLUMNS_MAX ((size_t)40)
#define STOPS_TEAMMATES                                                                            \
    "If committed, the edits stop a teammate who lacks pinlatch; `pinlatch init --local` does "    \
    "not."

static const char *const kind_names[TASK_KINDS] = { "servers", "skills", "plugins", "hooks" };

/* As JSON has it. */
static const char *status_name(const struct adoption *a, const struct task *task)
{
    static const char *const done[TASK_KINDS] = { "wrapped", "pinned", "pinned", "installed" };
    static const char *const undone[TASK_KINDS] = { "restored", "restored", "restored", "removed" };
    static const char *const others[] = { "planned", NULL, "unchanged", "skipped", "left" };
    if (task->status != TASK_DONE)
        return others[task->status];
    return (a->request->undo ? undone : done)[task->kind];
}

const char *adopt_short_path(const struct adoption *a, const char *path)
{
    const struct places *places = a->request->places;
    const char *here = a->root ? path_below(path, places->cwd) : NULL;
    return here ? here : path_from_home(a->arena, places, path);
}

static size_t name_width(const struct adoption *a, const struct task *task)
{
    return text_width(str_of(text_escaped(a->arena, str_of(task->name))));
}

/* What is kept from one task's line to the next. */
struct listing {
    const struct task *last;
    size_t column;  /* lines up the tasks of one kind, which stand together */
    bool is_ragged; /* the few lines after a roster are long, and need the room */
};

/* A heading where the file changes, then the start of the task's line. */
static void start_line(const struct adoption *a, struct screen *screen, const struct task *task,
                       struct listing *listing)
{
    const struct task *last = listing->last;
    size_t *column = &listing->column;
    listing->last = task;
    bool starts_kind = !last || last->kind != task->kind;
    if (starts_kind) {
        *column = 0;
        EACH(other, a->tasks)
            if ((*other)->kind == task->kind)
                *column = GREATER(*column, name_width(a, *other));
        *column = listing->is_ragged ? 0 : LESSER(*column, NAME_COLUMNS_MAX);
    }
    if (task->kind == TASK_SKILL || task->kind == TASK_PLUGIN) {
        if (starts_kind) {
            screen_print(screen, STYLE_BOLD, task->plugin ? "Plugins" : "Skills");
            screen_end_line(screen);
        }
    } else if (starts_kind || last->client != task->client || strcmp(last->path, task->path) != 0) {
        screen_print(screen, STYLE_BOLD, "%s", task->client->title);
        screen_print(screen, STYLE_PLAIN, ", in ");
        screen_quote(screen, STYLE_PLAIN, str_of(adopt_short_path(a, task->path)));
        screen_end_line(screen);
    }
    size_t width = name_width(a, task);
    screen_print(screen, STYLE_PLAIN, "  ");
    screen_quote(screen, STYLE_PLAIN, str_of(task->name));
    screen_print(screen, STYLE_PLAIN, "%*s  ", (int)(GREATER(*column, width) - width), "");
}

static struct screen narrow_screen(const struct adoption *a, FILE *stream)
{
    struct screen screen = terminal_screen(a->arena, stream);
    screen.width = LESSER(screen.width, (size_t)TABLE_WIDTH);
    return screen;
}

/* Those that have not been shown. */
static void show_notes(struct adoption *a, struct screen *screen)
{
    for (; a->notes_shown < a->notes.len; a->notes_shown++) {
        screen_print(screen, STYLE_WARNING, "Note: ");
        screen_quote_line(screen, STYLE_WARNING,
                          suggestions_completed(a->arena, a->notes.at[a->notes_shown]));
    }
}

static bool has_subjects(const size_t counts[TASK_KINDS])
{
    return counts[TASK_SERVER] || counts[TASK_SKILL] || counts[TASK_PLUGIN];
}

static const char *counted(const struct adoption *a, const size_t counts[TASK_KINDS])
{
    struct strv parts = { 0 };
    for (enum task_kind kind = 0; kind < TASK_HOOK; kind++)
        if (counts[kind])
            strv_add(a->arena, &parts,
                     str_format(a->arena, "%zu %.*s", counts[kind],
                                (int)strlen(kind_names[kind]) - (counts[kind] == 1),
                                kind_names[kind]));
    if (parts.len == 3)
        return str_format(a->arena, "%s, %s and %s", parts.at[0], parts.at[1], parts.at[2]);
    return parts.len ? strv_join(a->arena, &parts, " and ") : "nothing";
}

/* A dry run has no roster to show, so it lists what each task would start. */
static void list_plans(const struct adoption *a, struct screen *screen)
{
    struct listing listing = { 0 };
    EACH(it, a->tasks) {
        const struct task *task = *it;
        if (task->status != TASK_WAITING || task->kind == TASK_HOOK)
            continue;
        start_line(a, screen, task, &listing);
        /* From the plan, which has no secrets in it. */
        const char *what = task->plan.url;
        if (task->kind != TASK_SERVER)
            what = adopt_short_path(a, task->path);
        else if (!what)
            what = strv_join(a->arena, &task->plan.command, " ");
        screen_quote_line(screen, STYLE_PLAIN, what);
    }
}

void adopt_show_found(struct adoption *a)
{
    FILE *stream = a->request->review.output.stream;
    struct screen screen = narrow_screen(a, stream);
    size_t found[TASK_KINDS] = { 0 };
    size_t in_place[TASK_KINDS] = { 0 };
    size_t left = 0;
    EACH(it, a->tasks) {
        const struct task *task = *it;
        found[task->kind]++;
        in_place[task->kind] += task->status == TASK_UNCHANGED;
        left += task->kind != TASK_HOOK && task->status >= TASK_SKIPPED;
    }
    screen_print(&screen, STYLE_PLAIN, "Found %s.", counted(a, found));
    if (has_subjects(in_place))
        screen_print(&screen, STYLE_PLAIN, " Already in place: %s.", counted(a, in_place));
    screen_end_line(&screen);
    if (a->request->dry_run)
        list_plans(a, &screen);
    else if (left)
        screen_print(&screen, STYLE_WARNING,
                     "%zu cannot be put behind the gate; the reason%s at the end.\n", left,
                     left == 1 ? " is" : "s are");
    if (!a->request->dry_run)
        show_notes(a, &screen);
    if (a->stops_teammates)
        screen_print(&screen, STYLE_WARNING, STOPS_TEAMMATES "\n");
    terminal_print(&screen, stream);
}

static void show_value(const struct adoption *a, struct screen *screen, const struct step *step,
                       bool is_new, struct str value)
{
    struct buf flat = { .arena = a->arena };
    for (struct str line; str_next(&value, '\n', &line);) {
        buf_puts(&flat, flat.len ? " " : "");
        buf_add(&flat, str_trim(line));
    }
    if (!flat.len)
        return;
    enum style style = is_new ? STYLE_ADDED : STYLE_REMOVED;
    screen_print(screen, style, "    %c ", is_new ? '+' : '-');
    screen_quote(screen, style, str_of(strv_join(a->arena, &step->keys, ".")));
    screen_print(screen, style, step->kind == STEP_APPENDED ? "[]: " : ": ");
    screen_quote(screen, style, buf_str(&flat));
    screen_end_line(screen);
}

/* As in a fresh clone: the pin is there, and nothing else is left to do. */
static bool awaits_install(const struct adoption *a, const struct task *task)
{
    return !a->request->undo && task->is_unaccepted &&
           (!task->entry || task->entry->kind == ENTRY_WRAPPED);
}

static const char *status_words(const struct adoption *a, const struct task *task)
{
    static const char *const plans[TASK_KINDS] = {
        "would be reviewed and wrapped", "would be reviewed and pinned",
        "would be reviewed, and replaced by its approved copy", "would be added"
    };
    static const char *const left[TASK_KINDS] = { "left as it is", "not pinned", "left as it is",
                                                  "not in force" };
    bool undo = a->request->undo;
    if (task->status == TASK_WAITING && undo)
        return task->kind != TASK_HOOK ? "would be restored" : "would go";
    if (task->status == TASK_WAITING)
        return plans[task->kind];
    if (task->status == TASK_UNCHANGED)
        return "already in place";
    if (task->status != TASK_LEFT)
        return status_name(a, task);
    return awaits_install(a, task) ? "waiting" : left[undo ? TASK_SERVER : task->kind];
}

static void advise(struct screen *screen, bool applies, const char *text)
{
    if (applies)
        screen_print(screen, STYLE_PLAIN, "%s\n", message_shown(screen->out.arena, text));
}

static void show_next_steps(const struct adoption *a, struct screen *screen)
{
    size_t guarded[TASK_KINDS] = { 0 };
    size_t waiting[TASK_KINDS] = { 0 };
    size_t left[TASK_KINDS] = { 0 };
    bool done[TASK_KINDS] = { false };
    bool shared = false;
    bool unheld = false;
    EACH(it, a->tasks) {
        const struct task *task = *it;
        if (task->status == TASK_DONE || task->status == TASK_UNCHANGED)
            guarded[task->kind]++;
        else if (task->status == TASK_LEFT)
            (awaits_install(a, task) ? waiting : left)[task->kind]++;
        if (task->status != TASK_DONE)
            continue;
        done[task->kind] = true;
        unheld |= task->kind == TASK_SKILL && !task->hooks;
        shared |= task->kind != TASK_HOOK && task->scope == SCOPE_PROJECT;
    }

    screen_print(screen, STYLE_BOLD, "\nBehind the gate: %s.", counted(a, guarded));
    if (has_subjects(waiting))
        screen_print(screen, STYLE_WARNING, " Waiting for `pinlatch install`: %s.",
                     counted(a, waiting));
    if (has_subjects(left))
        screen_print(screen, STYLE_WARNING, " Not behind it: %s.", counted(a, left));
    screen_end_line(screen);

    advise(screen, done[TASK_SERVER] || done[TASK_SKILL],
           "Each reaches only what you approved. `pinlatch approve NAME` grants more.");
    advise(screen, (done[TASK_SERVER] || done[TASK_SKILL]) && a->request->review.yes,
           "`pinlatch show NAME` prints all that one tells the model, which --yes has not shown.");
    advise(screen, done[TASK_SKILL],
           "A skill's scripts run with `pinlatch run NAME SCRIPT -- ARG…`.");
    struct strv hooks = hook_outcome(a);
    EACH(line, hooks)
        advise(screen, true, *line);
    advise(screen, unheld,
           "Only a client with the hook is held to a skill's pin; give others `pinlatch serve "
           "--skills`.");
    const char *pins = a->request->places->only_pins;
    if (shared && pins && strcmp(pins, path_join(a->arena, a->root, ".pinlatch")) != 0)
        advise(screen, true,
               str_format(a->arena,
                          "The pins are in %s, where a teammate's pinlatch does not look.",
                          adopt_short_path(a, pins)));
    else if (shared &&
             !a->request->local) /* advise() would give the teammate this user's --state */
        screen_print(screen, STYLE_PLAIN, "%s\n",
                     "Commit .pinlatch with the configs; a teammate then runs `pinlatch install`.");
    advise(screen, done[TASK_SERVER] || done[TASK_PLUGIN] || done[TASK_HOOK],
           "Restart your clients. `pinlatch init --undo` puts their configs back.");
}

/* After a roster, only what its tables have not said. */
static bool is_news(const struct adoption *a, const struct task *task)
{
    if (!a->has_begun || a->request->dry_run || task->status >= TASK_SKIPPED)
        return true;
    if (task->kind == TASK_HOOK && task->status == TASK_DONE)
        return false; /* the last lines say it */
    return task->needs_attention || (task->advice && (!task->row || task->row->about));
}

void adopt_show_outcome(struct adoption *a)
{
    struct screen screen = narrow_screen(a, stdout);
    struct listing listing = { 0 };
    EACH(it, a->tasks) {
        const struct task *task = *it;
        if (!is_news(a, task))
            continue;
        if (a->has_begun && !listing.last)
            screen_end_line(&screen);
        listing.is_ragged = a->has_begun && !a->request->dry_run;
        start_line(a, &screen, task, &listing);
        screen_print(&screen, task->status == TASK_LEFT ? STYLE_WARNING : STYLE_PLAIN, "%s",
                     status_words(a, task));
        if (task->pin && task->status < TASK_SKIPPED && !a->request->undo &&
            strcmp(task->pin, task->name) != 0) {
            screen_print(&screen, STYLE_PLAIN, " as ");
            screen_quote(&screen, STYLE_PLAIN, str_of(task->pin));
        }
        if (task->reason || task->advice) {
            screen_print(&screen, STYLE_PLAIN, task->reason ? ": " : "; ");
            const char *words = task->reason ? task->reason : task->advice;
            screen_quote(&screen, STYLE_PLAIN, str_of(suggestions_completed(a->arena, words)));
        }
        screen_end_line(&screen);
        EACH(step, task->steps) {
            if (task->status != TASK_WAITING || step->kind == STEP_OPENED)
                continue;
            show_value(a, &screen, step, false, a->request->undo ? step->now : step->was);
            show_value(a, &screen, step, true, a->request->undo ? step->was : step->now);
        }
    }
    if (!a->tasks.len && a->request->undo)
        screen_print(&screen, STYLE_PLAIN, "No entry is wrapped, here or in your own configs.\n");
    else if (!a->tasks.len)
        screen_print(
            &screen, STYLE_PLAIN,
            "Found no servers and no skills. `pinlatch add NAME -- COMMAND` pins one by hand.\n");
    else if (a->request->dry_run)
        screen_print(&screen, STYLE_PLAIN, "Nothing was started, and nothing has changed.\n");
    else if (!a->request->undo)
        show_next_steps(a, &screen);
    else if (adopt_count(a, TASK_DONE))
        screen_print(
            &screen, STYLE_PLAIN,
            "Restart your clients. The pins are kept; `pinlatch remove NAME` deletes one.\n");
    show_notes(a, &screen);
    terminal_print(&screen, stdout);
}

static void write_task(const struct adoption *a, struct json_writer *w, const struct task *task)
{
    json_open(w, NULL, '{');
    json_put_text(w, "name", task->name);
    json_put_text(w, "client", task->client->name);
    json_put_text(w, "scope", task->scope == SCOPE_USER ? "user" : "project");
    json_put_text(w, "path", task->path);
    json_put_text(w, "status", status_name(a, task));
    json_put_text(w, "pin", task->status < TASK_SKIPPED ? task->pin : NULL);
    json_put_text(w, "reason", task->reason);
    json_put_text(w, "note", task->advice);
    json_open(w, "edits", '[');
    EACH(step, task->steps) {
        if (step->kind == STEP_OPENED || task->status > TASK_DONE)
            continue;
        json_open(w, NULL, '{');
        json_put_list(w, "keys", &step->keys);
        json_put_str(w, "before", a->request->undo ? step->now : step->was);
        json_put_str(w, "after", a->request->undo ? step->was : step->now);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_close(w, '}');
}

void adopt_write_outcome(const struct adoption *a)
{
    struct json_writer w = json_indented(a->arena);
    json_open(&w, NULL, '{');
    for (enum task_kind kind = 0; kind < TASK_KINDS; kind++) {
        json_open(&w, kind_names[kind], '[');
        EACH(task, a->tasks)
            if ((*task)->kind == kind)
                write_task(a, &w, *task);
        json_close(&w, ']');
    }
    struct strv notes = strv_copy(a->arena, &a->notes);
    if (a->stops_teammates)
        strv_add(a->arena, &notes, STOPS_TEAMMATES);
    json_put_list(&w, "notes", &notes);
    json_put_list(&w, "errors", &a->errors);
    json_close(&w, '}');
    print_json(&w);
}
