#include "app/report/update.h"

#include "app/report/check.h"
#include "app/report/markdown.h"
#include "app/report/review.h"
#include "app/report/roster.h"
#include "app/report/terminal.h"
#include "app/report/verdict.h"
#include "base/text.h"

#define ROW_LINES 2
#define CELL_PARTS_MAX 2 /* the review below the table has all */

static const char *name_of(const struct update *u)
{
    return u->review.subject.name;
}

static bool is_approved(const struct update *u)
{
    return u->status == UPDATE_REVIEWED && u->review.outcome == REVIEW_APPROVED;
}

/* The sentence under a table. It calls nothing up to date that was not checked. */
static const char *tally(const struct updates *updates)
{
    struct arena *arena = updates->arena;
    size_t approved = 0;
    EACH(u, updates->all)
        approved += is_approved(*u);
    const struct {
        size_t count;
        const char *what;
    } counts[] = {
        { approved, "updated" },
        { updates_count(updates, UPDATE_BEHIND) + updates_count(updates, UPDATE_REVIEWED) -
              approved,
          "outdated" },
        { updates_count(updates, UPDATE_LEFT_OUT), "left out" },
        { updates_count(updates, UPDATE_CURRENT), "up to date" },
        { updates_count(updates, UPDATE_UNKNOWN), "failed" },
        { updates->request.review_ids.len ? 0 : updates_count(updates, UPDATE_NO_RELEASES),
          "with no releases to look up" },
    };
    struct strv parts = { 0 };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i].count)
            strv_add(arena, &parts, str_format(arena, "%zu %s", counts[i].count, counts[i].what));
    if (!parts.len)
        return "There are no pins here.";
    return str_format(arena, "Pins: %s.", strv_join(arena, &parts, ", "));
}

/* A failure has a row, since whoever reads a bot's comment does not see stderr. */
static void add_failure_row(struct table *table, const struct update *u)
{
    table_row(table, 1);
    table_cell(table, STYLE_BOLD, name_of(u));
    table_cell(table, STYLE_WARNING, u->failure.refusal ? "refused" : "no verdict");
}

static void print_table(const struct updates *updates, const struct table *table,
                        struct screen *screen)
{
    if (updates->request.output.format == FORMAT_MARKDOWN) {
        if (table->rows.len > 1)
            markdown_add_table(&screen->out, table);
        buf_printf(&screen->out, "%s\n\n", tally(updates));
        return;
    }
    if (table->rows.len > 1) {
        table_show(table, screen);
        screen_end_line(screen);
    }
    screen_print(screen, STYLE_PLAIN, "%s\n", tally(updates));
}

/* JSON gets each failure here, and batch_end() prints that. */
static struct batch_report begin_report(const struct updates *updates)
{
    struct batch_report report = batch_begin(updates->arena, updates->request.output.format);
    EACH(u, updates->all)
        if ((*u)->status == UPDATE_UNKNOWN)
            batch_add_unchecked(&report, &(*u)->review.subject, &(*u)->failure);
    return report;
}

static void show_command(struct screen *screen, enum format format, const char *lead,
                         const char *command)
{
    screen_print(screen, STYLE_PLAIN, "%s: ", lead);
    if (format == FORMAT_MARKDOWN)
        screen_print(screen, STYLE_BOLD, "`%s`\n", command);
    else
        screen_print(screen, STYLE_BOLD, "%s\n", message_shown(screen->out.arena, command));
}

static struct screen screen_for(const struct updates *updates, FILE *stream)
{
    struct screen screen = terminal_screen(updates->arena, stream);
    screen.full = updates->request.output.full;
    screen.colour &= stream == stderr || updates->request.output.format == FORMAT_TEXT;
    return screen;
}

enum status outdated_print(const struct updates *updates)
{
    struct batch_report report = begin_report(updates);
    struct table table = table_begin(updates->arena, WORDS("NAME", "PINNED", "NEWEST", "PACKAGE"));
    EACH(each, updates->all) {
        const struct update *u = *each;
        if (u->status == UPDATE_UNKNOWN)
            add_failure_row(&table, u);
        if (u->status != UPDATE_BEHIND)
            continue;
        report.any_finding = true;
        table_row(&table, ROW_LINES);
        table_cell(&table, STYLE_BOLD, name_of(u));
        bool is_revoked = u->review.proposal.state.is_revoked;
        table_cell(&table, is_revoked ? STYLE_WARNING : STYLE_PLAIN,
                   str_format(updates->arena, "%s%s", u->held, is_revoked ? " (revoked)" : ""));
        table_cell(&table, STYLE_ADDED, u->newest);
        table_cell(&table, STYLE_PLAIN, u->package);

        json_open(&report.json, NULL, '{');
        json_put_text(&report.json, "name", name_of(u));
        json_put_text(&report.json, "status", "outdated");
        json_put_text(&report.json, "path", u->review.subject.pin_path);
        json_put_text(&report.json, "source",
                      u->review.proposal.pin->source.origin.commit
                          ? "git"
                          : source_kind_name(u->review.proposal.pin->source.kind));
        json_put_text(&report.json, "package", u->package);
        json_put_text(&report.json, "version", u->held);
        json_put_text(&report.json, "newest", u->newest);
        json_close(&report.json, '}');
    }

    if (report.format != FORMAT_JSON) {
        struct screen screen = screen_for(updates, stdout);
        print_table(updates, &table, &screen);
        if (updates_count(updates, UPDATE_BEHIND))
            show_command(&screen, report.format, "To review the updates", "pinlatch diff --update");
        terminal_print(&screen, stdout);
    }
    return batch_end(&report, NULL);
}

static struct strv first_few(struct arena *arena, struct strv parts)
{
    struct strv few = { 0 };
    for (size_t i = 0; i < LESSER(parts.len, CELL_PARTS_MAX); i++)
        strv_add(arena, &few, parts.at[i]);
    if (parts.len > few.len)
        strv_add(arena, &few, str_format(arena, "and %zu more", parts.len - few.len));
    return few;
}

static void add_review_row(struct table *table, const struct update *u)
{
    struct arena *arena = table->arena;
    struct verdict v = verdict_of(arena, &u->review.proposal);
    verdict_rows rows = verdict_rows_of(arena, &v);
    struct strv code = { 0 };
    if (v.scripts.len)
        strv_add(arena, &code,
                 str_format(arena, "%zu install script%s", v.scripts.len, plural(v.scripts.len)));
    if (v.republished.len)
        strv_add(arena, &code, str_format(arena, "%zu republished", v.republished.len));
    if (v.sightings.gap)
        strv_add(arena, &code, "not scanned");
    for (enum capability capability = 0; capability < CAPABILITIES; capability++)
        EACH(use, v.sightings.uses)
            if (use->capability == capability)
                strv_add_once(arena, &code, capability_name(capability));
    if (v.dependencies.len)
        strv_add(
            arena, &code,
            str_format(arena, "%zu package%s", v.dependencies.len, plural(v.dependencies.len)));
    bool has_code = code.len;
    if (!has_code)
        strv_add(arena, &code, "nothing");

    table_row(table, ROW_LINES);
    table_cell(table, STYLE_BOLD, name_of(u));
    table_cell(table, STYLE_PLAIN,
               str_format(arena, "%s -> %s", str_of(v.version_before).ptr, str_of(v.version).ptr));
    if (v.words_unknown)
        table_cell(table, STYLE_WARNING, "not known: it would not run in a preview");
    else
        table_list(table, v.widens.len ? STYLE_WARNING : STYLE_PLAIN,
                   first_few(arena, verdict_parts(&rows, "widens")));
    table_list(table, has_code ? STYLE_WARNING : STYLE_PLAIN, code);
    table_list(table, v.held.len ? STYLE_WARNING : STYLE_PLAIN,
               first_few(arena, verdict_parts(&rows, "findings")));
}

static struct table table_of_reviews(const struct updates *updates)
{
    struct table table = table_begin(
        updates->arena, WORDS("NAME", "VERSION", "WIDENS", "NEW IN ITS CODE", "FINDINGS"));
    EACH(u, updates->all) {
        if ((*u)->status == UPDATE_REVIEWED)
            add_review_row(&table, *u);
        else if ((*u)->status == UPDATE_UNKNOWN)
            add_failure_row(&table, *u);
    }
    return table;
}

/* After the table. The user has been shown a review that was approved at a prompt or by its id. */
static void show_review(struct screen *screen, const struct updates *updates,
                        const struct review *r)
{
    if (updates->request.output.format == FORMAT_MARKDOWN) {
        markdown_add_review(&screen->out, r, updates_count(updates, UPDATE_REVIEWED));
    } else if (r->outcome == REVIEW_PROPOSED || r->consent == CONSENT_YES) {
        screen_end_line(screen);
        review_show(screen, &r->proposal);
    }
}

enum status updates_print(const struct updates *updates)
{
    struct batch_report report = begin_report(updates);
    struct screen screen = screen_for(updates, stdout);
    struct buf ids = { .arena = updates->arena };
    bool was_asked = !updates->request.yes && !updates->request.review_ids.len &&
                     updates->request.purpose == REVIEW_APPROVE;
    struct table table = table_of_reviews(updates);
    if (was_asked && report.format == FORMAT_TEXT)
        table.rows.len = 1;
    print_table(updates, &table, &screen);

    EACH(each, updates->all) {
        const struct review *r = &(*each)->review;
        if ((*each)->status != UPDATE_REVIEWED)
            continue;
        report.any_finding |= (*each)->result == STATUS_FINDING;
        if (r->remark)
            fprintf(stderr, "%s\n", message_shown(updates->arena, r->remark));
        if (report.format == FORMAT_JSON)
            review_write(&report.json, r);
        else
            show_review(&screen, updates, r);
        if (r->outcome == REVIEW_PROPOSED && !review_show_obstacle(&screen, r, ""))
            buf_printf(&ids, " --review %s", r->proposal.id.text);
    }
    if (ids.len) {
        screen_end_line(&screen);
        show_command(&screen, report.format, "To approve exactly these",
                     str_format(updates->arena, "pinlatch approve --update%s", buf_str(&ids).ptr));
    }
    if (report.format == FORMAT_TEXT && ids.len)
        terminal_page(&screen, stdout);
    else if (report.format != FORMAT_JSON)
        terminal_print(&screen, stdout);
    return batch_end(&report, NULL);
}

bool updates_confirm(struct updates *updates)
{
    /* Questions, and what they are about, stay out of JSON and Markdown. */
    FILE *stream = updates->request.output.format == FORMAT_TEXT ? stdout : stderr;
    struct screen screen = screen_for(updates, stream);
    struct table table = table_of_reviews(updates);
    table_show(&table, &screen);

    /* The question is the roster's, so that it takes the same answers as in `init`. Its rows are
     * copies, which it only shows. */
    static const struct roster_steps steps = {
        .second_question = "Start the new releases with their grants, and approve them?"
    };
    struct roster roster = { updates->arena, .steps = &steps, .stream = stream };
    EACH(u, updates->all) {
        if ((*u)->status != UPDATE_REVIEWED)
            continue;
        struct roster_row *row = ARENA_NEW(updates->arena, struct roster_row);
        *row = (struct roster_row){ &roster, name_of(*u), .number = ++roster.numbered,
                                    .review = (*u)->review };
        VEC_ADD(updates->arena, &roster.rows, row);
        screen_end_line(&screen);
        review_show(&screen, &(*u)->review.proposal);
    }
    screen_end_line(&screen);
    terminal_page(&screen, stream);
    fputs("A name opens that review in full. -NAME leaves it out, +NAME puts it back.\n", stderr);
    if (!roster_ask(&roster, STAGE_RESULTS))
        return false;

    struct roster_row **row = roster.rows.at;
    EACH(u, updates->all)
        if ((*u)->status == UPDATE_REVIEWED && (*row++)->state == ROW_LEFT_OUT)
            (*u)->status = UPDATE_LEFT_OUT;
    return true;
}
