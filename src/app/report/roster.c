/* A row is brief, and may be cut. What a reader must not miss stands under it in full: a missing
 * sandbox, install scripts, a sensitive grant, and whatever widens. */
#include "app/report/roster.h"

#include "app/plugin/plugin.h"
#include "app/report/review.h"
#include "app/report/table.h"
#include "app/report/terminal.h"
#include "app/report/verdict.h"
#include "app/review/amend.h"
#include "app/review/notes.h"
#include "base/text.h"
#include "core/pin/denial.h"
#include "core/source/version.h"

#define SENTENCES_MAX 3 /* of all rows together */
#define WIDENINGS_MAX 4 /* of one row */
#define ANSWER_MAX 512

/* Cells */

static const char *grant_briefly(struct arena *arena, const struct grant *grant)
{
    struct str text = str_of(grant->text);
    if (str_is(text, CALLER_FOLDER))
        text = STR("the current folder");
    else if (str_is(text, "${workspace}"))
        text = STR("./");
    else if (str_starts(text, "${workspace}/"))
        text = str_of(str_format(arena, ".%s", strchr(grant->text, '/')));
    switch (grant->kind) {
    case GRANT_READ:
    case GRANT_WRITE:
        return str_format(arena, "%s %s", grant_kind_name(grant->kind), text.ptr);
    case GRANT_PROJECT:
        return str_format(arena, "%s the project", grant->text);
    case GRANT_NET:
        if (str_starts(text, "any:"))
            return str_format(arena, "any host%s", str_is(text, "any:443") ? "" : text.ptr + 3);
        return str_dup(arena, str_head(text, text.len - (str_ends(text, ":443") ? 4 : 0)));
    case GRANT_SECRET:
        return str_format(arena, "%s with $%s unseen", grant->host->host, grant->secret->variable);
    case GRANT_ENV:
        return str_format(arena, "$%s", grant->text);
    default:
        return grant_label(arena, grant->kind, grant->text);
    }
}

/* What matters most comes first, since the end of the list may be cut. */
static int rank_of(enum grant_kind kind)
{
    static const int ranks[GRANT_KINDS] = {
        [GRANT_WRITE] = -3, [GRANT_PROJECT] = -3, [GRANT_NET] = -2, [GRANT_SECRET] = -2,
        [GRANT_READ] = -1,  [GRANT_ENV] = 1,      [GRANT_EXEC] = 2
    };
    return ranks[kind];
}

static void add_reach(struct table *table, const struct pin *pin)
{
    struct strv parts = { 0 };
    if (plugin_reaches_everything(pin)) {
        table_cell(table, STYLE_WARNING, "all that you can");
        return;
    }
    if (pin_is_remote(pin))
        strv_add(table->arena, &parts, "remote");
    for (int rank = rank_of(GRANT_WRITE); rank <= rank_of(GRANT_EXEC); rank++)
        EACH_GRANT(grant, pin->grants)
            if (rank_of(grant->kind) == rank)
                strv_add(table->arena, &parts, grant_briefly(table->arena, grant));
    EACH(server, pin->plugin.servers) {
        if (pin_is_remote(*server))
            strv_add_once(table->arena, &parts, "remote");
        EACH_GRANT(grant, (*server)->grants)
            strv_add_once(table->arena, &parts, grant_briefly(table->arena, grant));
    }
    if (parts.len)
        table_list(table, STYLE_PLAIN, parts);
    else
        table_cell(table, STYLE_FAINT, "nothing");
}

/* A subject with no command is a folder, and a fresh one has yet to be scanned for its needs. */
static bool is_folder(const struct pin *pin)
{
    return !pin->source.command.len && !pin_is_remote(pin) && pin->code.roots.len;
}

static const char *what_runs(struct arena *arena, const struct pin *pin)
{
    const char *text = is_folder(pin) ? pin->code.roots.at->path : source_line(arena, &pin->source);
    if (pin->source.command.len)
        text = strv_join(arena, &pin->source.command, " ");
    if (pin->kind == SUBJECT_PLUGIN)
        text = pin_counts(arena, pin);
    if (pin->source.origin.commit)
        text = origin_text(arena, &pin->source.origin);
    return str_replace(arena, str_of(text), "${workspace}", ".");
}

static void add_findings(struct table *table, const struct roster_row *row)
{
    const struct proposal *p = &row->review.proposal;
    struct arena *arena = table->arena;
    struct notes notes = proposal_notes(p);
    struct strv parts = { 0 };
    size_t held = 0;
    size_t waived = 0;
    bool is_blocked = false;
    EACH(item, p->pin->words.catalog)
        held += item->quarantined;
    EACH(finding, p->findings) {
        waived += finding->is_newly_waived && !row->precedent;
        is_blocked |=
            finding->is_open && finding->lint.level == LINT_QUARANTINE && !finding->item.definition;
    }

    if (row->precedent)
        strv_add(arena, &parts, "already approved");
    else if (row->twin)
        strv_add(arena, &parts, str_format(arena, "same as %zu", row->twin->number));
    else if (p->state.accepted)
        strv_add(arena, &parts, str_format(arena, "%zu changed", p->changes.len));
    if (is_blocked)
        strv_add(arena, &parts, "quarantined");
    if (held)
        strv_add(arena, &parts, str_format(arena, "%zu quarantined", held));
    if (p->problems.len)
        strv_add(arena, &parts, "incomplete");
    if (waived)
        strv_add(arena, &parts, str_format(arena, "%zu waived", waived));
    size_t noted = row->twin ? 0 : notes.len + notes.others;
    if (noted)
        strv_add(arena, &parts, str_format(arena, "%zu note%s", noted, plural(noted)));
    if (!parts.len)
        table_cell(table, STYLE_FAINT, "none");
    else
        table_list(table, findings_first_open(p, true) || waived ? STYLE_WARNING : STYLE_PLAIN,
                   parts);
}

/* The lines under a row */

static void warn(struct table *table, size_t lines, const char *text)
{
    table_note(table, STYLE_WARNING, lines, str_format(table->arena, "! %s", text));
}

/* `known` has the grants that an earlier table has shown. */
static void warn_of_grants(struct table *table, const struct review *r, const struct grants *known)
{
    struct arena *arena = table->arena;
    EACH_GRANT(grant, r->proposal.pin->grants) {
        if (grants_cover(known, grant->kind, grant->text))
            continue;
        if (grant->value && is_loader_variable(str_of(grant->name)))
            warn(table, TABLE_UNCUT, str_format(arena, "%s can load other code", grant->text));
        if (!grant_is_sensitive(arena, &r->subject, grant))
            continue;
        warn(table, TABLE_UNCUT, grant_briefly(arena, grant));
        table_note(table, STYLE_WARNING, TABLE_UNCUT,
                   str_format(arena, "  sensitive: %s", denial_danger(grant->kind)));
    }
}

static void warn_of_plan(struct table *table, const struct review *r)
{
    const struct proposal *p = &r->proposal;
    const struct pin *pin = p->pin;
    bool has_scripts = pin->code.frozen.scripts;
    size_t widenings = 0;
    for (enum runtime kind = 0; kind < RUNTIMES; kind++)
        has_scripts |= pin->skill.packages[kind].frozen.scripts;
    if (pin->settings.no_sandbox)
        warn(table, TABLE_UNCUT, "it has no sandbox");
    const char *remark = draft_remark(&r->subject, pin);
    if (remark)
        warn(table, TABLE_UNCUT, remark);
    if (source_repository(&pin->source))
        warn(table, TABLE_UNCUT,
             "its repository's own build runs as it is installed, in a sandbox");
    EACH(server, pin->plugin.servers)
        table_note(
            table, STYLE_PLAIN, TABLE_UNCUT,
            str_format(table->arena, "%s: %s", (*server)->name, what_runs(table->arena, *server)));
    /* A long command is cut, and its repository may be on the user's private network. */
    const struct repository *repository = source_repository(&pin->source);
    if (repository)
        table_note(table, STYLE_PLAIN, TABLE_UNCUT,
                   str_format(table->arena, "fetched from %s", repository->url));
    if (has_scripts)
        warn(table, TABLE_UNCUT, "its packages run code of their own as they are installed");
    if (p->state.signing.why)
        warn(table, TABLE_UNCUT, p->state.signing.why);
    warn_of_grants(table, r, &(struct grants){ 0 });
    EACH(change, p->changes)
        if (p->state.accepted && change->widens.len && ++widenings <= WIDENINGS_MAX)
            warn(table, 2,
                 str_format(table->arena, "widens: %s", change_summary(table->arena, change)));
    if (widenings > WIDENINGS_MAX)
        warn(table, 1, str_format(table->arena, "%zu more widen", widenings - WIDENINGS_MAX));
}

/* The tables */

static void start_row(struct table *table, const struct roster_row *row, size_t lines)
{
    table_row(table, lines);
    table_cell(table, STYLE_FAINT, str_format(table->arena, "%2zu", row->number));
    table_cell(table, STYLE_BOLD, row->name);
}

static bool is_unscanned(const struct roster_row *row)
{
    const struct proposal *p = &row->review.proposal;
    bool has_grant = false;
    EACH_GRANT(grant, p->pin->grants)
        has_grant = true;
    return p->pin->kind == SUBJECT_SKILL && !p->state.file && !has_grant &&
           !p->pin->settings.no_sandbox;
}

/* Nothing of these runs, and their reach is not known yet, so they share one row. */
static void add_unscanned(struct table *table, const struct roster *roster)
{
    struct strv names = { 0 };
    EACH(row, roster->rows)
        if ((*row)->number && is_unscanned(*row))
            strv_add(table->arena, &names,
                     str_format(table->arena, "%zu %s", (*row)->number, (*row)->name));
    if (names.len)
        table_note(table, STYLE_PLAIN, TABLE_UNCUT,
                   str_format(table->arena, "To be scanned, and not run: %s",
                              strv_join(table->arena, &names, ", ")));
}

static void add_plan(struct table *table, const struct roster_row *row)
{
    const struct proposal *p = &row->review.proposal;
    if (is_unscanned(row))
        return;
    start_row(table, row, 2);
    table_cell(table, STYLE_PLAIN, what_runs(table->arena, p->pin));
    add_reach(table, p->pin);
    if (row->precedent)
        table_note(table, STYLE_FAINT, 1, "already approved");
    warn_of_plan(table, &row->review);
}

static void add_result(struct table *table, const struct roster_row *row)
{
    const struct proposal *p = &row->review.proposal;
    struct arena *arena = table->arena;
    if (row->about || row->state == ROW_FAILED) {
        start_row(table, row, row->about ? 2 : 1);
        table_cell(table, row->about ? STYLE_PLAIN : STYLE_REMOVED,
                   row->about ? row->about
                              : str_format(arena, "failed: %s",
                                           error_without_name(&row->error, row->name)));
        return;
    }
    bool is_announced = true;
    EACH_GRANT(grant, p->pin->grants)
        is_announced &= grants_cover(&row->announced, grant->kind, grant->text);
    const char *version = pin_version(arena, p->pin);
    if (!version && p->pin->words.version.len)
        version = str_dup(arena, text_clip(p->pin->words.version, 16));
    size_t tools = catalog_count(&p->pin->words.catalog, ITEM_TOOL);

    struct release_age age = { 0 };
    const char *no_age =
        release_age_of(arena, row->review.subject.places, p->pin, &age) ? "unknown" : "-";

    start_row(table, row, is_announced ? 1 : 2);
    table_cell(table, version ? STYLE_PLAIN : STYLE_FAINT, version ? version : "-");
    table_cell(table, age.text ? STYLE_PLAIN : STYLE_FAINT, age.text ? age.text : no_age);
    table_cell(table, STYLE_PLAIN,
               is_folder(p->pin) ? subject_kind_name(p->pin->kind)
                                 : str_format(arena, "%zu", tools));
    add_reach(table, p->pin);
    add_findings(table, row);
    warn_of_grants(table, &row->review, &row->announced);
    struct strv cautions = release_cautions(arena, &age);
    if (cautions.len)
        warn(table, 1, strv_join(arena, &cautions, "; "));
    if (plugin_caution(arena, p->pin))
        warn(table, 2, plugin_caution(arena, p->pin));
    const char *blank = blank_schema_caution(arena, p->pin);
    if (blank)
        warn(table, TABLE_UNCUT, blank);
    if (row->remark)
        warn(table, 1, row->remark);
}

struct sentence {
    const struct roster_row *row;
    const struct finding *finding;
    int weight;
};

static int by_weight(const void *a, const void *b)
{
    const struct sentence *x = a;
    const struct sentence *y = b;
    if (x->weight != y->weight)
        return y->weight - x->weight;
    return (x->row->number > y->row->number) - (x->row->number < y->row->number);
}

typedef VEC(struct sentence) sentence_list;

/* What a pin's author has waived comes first. What is in quarantine gets a question of its own, and
 * stands here only if there will be none. A row's best note comes before any row's second. */
static void gather_sentences(struct arena *arena, const struct roster_row *row, sentence_list *out)
{
    const struct proposal *p = &row->review.proposal;
    struct notes notes = proposal_notes(p);
    EACH(finding, p->findings) {
        bool is_held = finding->is_open && finding->is_new &&
                       finding->lint.level == LINT_QUARANTINE && !row->roster->asks;
        if (is_held || (finding->is_newly_waived && !row->precedent))
            VEC_ADD(arena, out, { row, finding, 1000 });
    }
    for (size_t i = 0; i < notes.len; i++)
        if (notes.at[i]->lint.rule_id != LINT_NAME_COLLISION) /* a name is no sentence */
            VEC_ADD(arena, out, { row, notes.at[i], (int)notes.at[i]->lint.score + (i ? 0 : 100) });
}

static void show_sentences(const struct roster *roster, struct screen *screen)
{
    struct arena *arena = screen->out.arena;
    struct table table = table_begin(arena, WORDS(" #", "Most worth reading"));
    sentence_list sentences = { 0 };
    EACH(row, roster->rows)
        if ((*row)->number && (*row)->state == ROW_WAITING && !(*row)->about && !(*row)->twin)
            gather_sentences(arena, *row, &sentences);
    if (!sentences.len)
        return;
    VEC_SORT(&sentences, by_weight);
    for (size_t i = 0; i < sentences.len; i++) {
        const struct finding *finding = sentences.at[i].finding;
        const struct item *item = &finding->item;
        bool is_note = finding->lint.level == LINT_NOTE;
        if (is_note && i >= SENTENCES_MAX)
            continue;
        const char *place = item->name.len ? str_dup(arena, item->name) : finding->lint.field;
        if (item->definition && !item->name.len)
            place = item_kind_name(item->kind);
        const char *mark = finding->is_newly_waived ? " (waived)" : " (quarantined)";
        const char *text =
            str_replace(arena, finding->lint.text, "\n", " "); /* it may be wrapped */
        table_row(&table, 2);
        table_cell(&table, STYLE_FAINT, str_format(arena, "%2zu", sentences.at[i].row->number));
        table_cell(&table, is_note ? STYLE_PLAIN : STYLE_WARNING,
                   str_format(arena, "%s, %s%s: %s", sentences.at[i].row->name, place,
                              is_note ? "" : mark, text));
    }
    screen_end_line(screen);
    table_show(&table, screen);
}

void roster_show(const struct roster *roster, enum roster_stage stage, bool can_open)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct screen screen = terminal_screen(&scratch, roster->stream);
    struct table table =
        table_begin(&scratch, stage == STAGE_PLAN ? WORDS(" #", "Name", "Runs", "May reach")
                                                  : WORDS(" #", "Name", "Version", "Age", "Tools",
                                                          "May reach", "Findings"));
    EACH(row, roster->rows) {
        if (!(*row)->number)
            continue;
        if ((*row)->state == ROW_FAILED && (*row)->error.detail && !can_open)
            terminal_error(&(*row)->error);
        (stage == STAGE_PLAN ? add_plan : add_result)(&table, *row);
    }
    if (stage == STAGE_PLAN)
        add_unscanned(&table, roster);
    if (table.rows.len == 1)
        return;
    screen_end_line(&screen);
    table_show(&table, &screen);
    if (stage == STAGE_RESULTS)
        show_sentences(roster, &screen);
    if (can_open) {
        screen_end_line(&screen);
        screen.width = LESSER(screen.width, (size_t)TABLE_WIDTH);
        if (stage == STAGE_RESULTS && roster->consequence)
            screen_quote_line(&screen, STYLE_PLAIN, roster->consequence);
        screen_print(&screen, STYLE_FAINT,
                     "A number opens that row in full. -NUMBER leaves it out, +NUMBER puts it "
                     "back.\n");
    }
    terminal_print(&screen, roster->stream);
}

/* The questions */

static void open_row(const struct roster_row *row)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct proposal *p = &row->review.proposal;
    struct screen screen = terminal_screen(&scratch, row->roster->stream);
    if (row->state == ROW_FAILED) {
        terminal_error(&row->error);
        return;
    }
    screen_end_line(&screen);
    screen.full = true;
    if (p->document) {
        review_show(&screen, p);
    } else {
        screen_print(&screen, STYLE_BOLD, "%s:\n", row->name);
        if (row->about)
            screen_row(&screen, STYLE_PLAIN, "does", row->about);
        else
            pin_show_launch(&screen, p->subject, p->pin);
    }
    if (row->remark)
        screen_row(&screen, STYLE_WARNING, "denied",
                   suggestions_completed(screen.out.arena, row->remark));
    EACH(place, row->found)
        screen_row(&screen, STYLE_PLAIN, "found in", *place);
    screen_end_line(&screen);
    terminal_page(&screen, row->roster->stream);
}

/* `word` is a row's number or name, after a sign or none. */
static void obey(struct roster *roster, struct str word)
{
    AUTO_ARENA struct arena scratch = { 0 };
    int sign = strchr("+-", *word.ptr) ? *word.ptr : 0;
    struct str name = str_from(word, sign != 0);
    struct roster_row *row = NULL;
    EACH(it, roster->rows)
        if ((*it)->number && (str_is(name, str_format(&scratch, "%zu", (*it)->number)) ||
                              (!row && !str_only(name, DIGITS) && str_is(name, (*it)->name))))
            row = *it;
    if (!row) {
        fprintf(stderr, "There is no row %s. Answer y or n, or give a row's number.\n",
                text_escaped(&scratch, name));
    } else if (!sign) {
        open_row(row);
    } else if (row->state == ROW_FAILED) {
        fprintf(stderr, "%s has failed, and is left out.\n", row->name);
    } else {
        row->state = sign == '-' ? ROW_LEFT_OUT : ROW_WAITING;
        fprintf(stderr, "%s is %s.\n", row->name, sign == '-' ? "left out" : "put back");
    }
}

bool roster_ask(struct roster *roster, enum roster_stage stage)
{
    const struct roster_steps *steps = roster->steps;
    for (;;) {
        char line[ANSWER_MAX];
        fprintf(stderr, "%s [y/N] ",
                stage == STAGE_PLAN ? steps->first_question : steps->second_question);
        if (!fgets(line, sizeof(line), stdin)) {
            fputc('\n', stderr);
            return false;
        }
        for (char *c = line; *c; c++)
            if (strchr(",\t\r\n", *c))
                *c = ' ';
        struct str rest = str_trim(str_of(line));
        if (ascii_same(rest, STR("y")) || ascii_same(rest, STR("yes")))
            return true;
        if (!rest.len || ascii_same(rest, STR("n")) || ascii_same(rest, STR("no")))
            return false;
        for (struct str word; str_next(&rest, ' ', &word);)
            if (word.len)
                obey(roster, word);
    }
}

void roster_show_heading(const struct roster_row *row)
{
    fprintf(stderr, "%s has something in quarantine:\n", row->name);
}

void roster_show_wait(void)
{
    fputs("pinlatch: waiting for another `init` or `install` of yours to end\n", stderr);
}
