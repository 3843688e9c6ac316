/* A review as text: its verdict, its findings, its changes, and how it has ended. */
#include "app/report/review.h"

#include "app/plugin/plugin.h"
#include "app/report/markdown.h"
#include "app/report/terminal.h"
#include "app/report/verdict.h"
#include "app/review/notes.h"
#include "base/path.h"
#include "base/text.h"
#include "core/client/table.h"
#include "core/finding/skill_file.h"
#include "trusted/state/endings.h"

#define BRIEF_CHANGES_MAX 40
#define CODE_CHANGES_MAX 15 /* of packages, and of files */
#define OFFERS_MAX 20       /* of each sort; JSON has all */

/* Starts a section before its first line: shows `*heading`, unless that has been done. */
static void show_heading_once(struct screen *screen, enum style style, const char **heading)
{
    if (*heading)
        screen_heading(screen, style, *heading);
    *heading = NULL;
}

static void show_finding(struct screen *screen, enum style style, char mark,
                         const struct finding *finding)
{
    AUTO_ARENA struct arena scratch = { 0 };
    screen_print(screen, style, "  %c ", mark);
    screen_quote_line(screen, STYLE_PLAIN,
                      text_escaped(&scratch, str_of(finding_text(&scratch, finding))));
    screen_print(screen, STYLE_FAINT, "      %s\n", finding->lint.why);
}

/* The flags that would settle a finding, the one that loses least first. */
static void show_remedies(struct screen *screen, const struct finding *finding)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct buf text = { .arena = &scratch };
    const struct item *item = &finding->item;
    const char *label = item->definition ? item_label(&scratch, item->kind, item->name) : NULL;
    if (label && !finding->in_signature)
        buf_printf(&text, "--bare %s, ", shell_quoted(&scratch, label));
    buf_printf(&text, "--waive %s", shell_quoted(&scratch, finding->lint.id));
    if (label)
        buf_printf(&text, " or --withhold %s", shell_quoted(&scratch, label));
    screen_print(screen, STYLE_FAINT, "      to settle it: ");
    screen_quote_line(screen, STYLE_PLAIN, text_escaped(&scratch, buf_str(&text)));
}

static void show_notes(struct screen *screen, const struct proposal *p)
{
    struct notes notes = proposal_notes(p);
    if (notes.len)
        screen_heading(screen, STYLE_BOLD, "Notes");
    for (size_t i = 0; i < notes.len; i++)
        show_finding(screen, STYLE_BOLD, '*', notes.at[i]);
    if (notes.others)
        screen_print(screen, STYLE_PLAIN, "    and %zu more, which --format json lists\n",
                     notes.others);
}

static void show_problems(struct screen *screen, const struct proposal *p, bool notes)
{
    const char *heading = pin_is_folder(p->pin) ? "Cannot be approved as it is"
                                                : "Quarantined: left out until you settle it";
    EACH(finding, p->findings) {
        if (!finding_is_due(p, finding) && !finding_blocks(p, finding))
            continue;
        show_heading_once(screen, STYLE_WARNING, &heading);
        show_finding(screen, STYLE_WARNING, '!', finding);
        show_remedies(screen, finding);
    }

    heading = "Waived by this approval";
    EACH(finding, p->findings) {
        if (!finding->is_newly_waived)
            continue;
        show_heading_once(screen, STYLE_WARNING, &heading);
        show_finding(screen, STYLE_WARNING, '!', finding);
    }
    if (notes)
        show_notes(screen, p);

    AUTO_ARENA struct arena scratch = { 0 };
    const char *caution = p->differs ? blank_schema_caution(&scratch, p->pin) : NULL;
    if (caution) {
        screen_heading(screen, STYLE_WARNING, "Will not work as it is");
        screen_print(screen, STYLE_WARNING, "  ! ");
        screen_quote_line(screen, STYLE_PLAIN, message_shown(&scratch, caution));
    }

    if (p->problems.len)
        screen_heading(screen, STYLE_WARNING, "Cannot be pinned, and so withheld");
    EACH(problem, p->problems) {
        screen_print(screen, STYLE_WARNING, "  ! ");
        screen_quote_line(screen, STYLE_PLAIN, *problem);
    }
}

const char *review_headline(struct arena *arena, const struct proposal *p)
{
    size_t count = p->changes.len + p->seen_items.len;
    const char *changes = str_format(arena, "%zu change%s", count, plural(count));
    if (!p->state.accepted)
        return str_format(arena, "%s%s", pin_counts(arena, p->pin),
                          p->state.file ? "; this pin is not accepted on this machine" : "");
    if (p->state.acceptance != ACCEPTED)
        return str_format(arena,
                          "the pin file is not accepted on this machine; %s from the last that was",
                          changes);
    return count ? changes : str_format(arena, "unchanged (%s)", pin_counts(arena, p->pin));
}

static void show_headline(struct screen *screen, const struct proposal *p, bool with_verdict)
{
    AUTO_ARENA struct arena scratch = { 0 };
    screen_print(screen, STYLE_BOLD, "%s: ", p->subject->name);
    screen_print(screen, STYLE_PLAIN, "%s\n", review_headline(&scratch, p));
    if (with_verdict && p->differs) {
        struct verdict verdict = verdict_of(&scratch, p);
        verdict_show(screen, &verdict);
    }
}

/* Whether a change is one of the many that an upgrade brings, and that the verdict sums up. All of
 * a skill's files but its scripts are words, since the model may be told to read any of them. */
static bool is_of_code(const struct proposal *p, const struct change *change)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (change->kind == CHANGE_OF_FILE && pin_is_folder(p->pin))
        return language_by_name(str_dup(&scratch, change->name));
    return change->kind == CHANGE_OF_FILE || change->kind == CHANGE_OF_PACKAGE;
}

/* Returns whether anything was left out. What is new comes first, in case the list is cut. */
static bool show_code_of_kind(struct screen *screen, const struct proposal *p,
                              const change_list *changes, enum change_kind kind)
{
    static const enum change_action order[] = { CHANGE_ADDED, CHANGE_CHANGED, CHANGE_REMOVED };
    bool has_lines = false;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        EACH(change, *changes) {
            if (change->kind != kind || change->action != order[i] || !is_of_code(p, change))
                continue;
            if (!screen->full && ++count > CODE_CHANGES_MAX)
                continue;
            bool is_folded = !screen->full && kind == CHANGE_OF_FILE && change->after;
            has_lines |= is_folded;
            (is_folded ? change_show_size : change_show)(screen, change);
        }
    }
    if (count > CODE_CHANGES_MAX)
        screen_print(screen, STYLE_PLAIN, "    and %zu more\n", count - CODE_CHANGES_MAX);
    return has_lines || count > CODE_CHANGES_MAX;
}

/* What widens, then the other words and settings, and last the packages and files. */
static void show_changes(struct screen *screen, const struct proposal *p,
                         const change_list *changes)
{
    for (int widening = 1; widening >= 0; widening--)
        EACH(change, *changes)
            if (!!change->widens.len == widening && !is_of_code(p, change))
                change_show(screen, change);
    bool is_cut = show_code_of_kind(screen, p, changes, CHANGE_OF_PACKAGE);
    is_cut |= show_code_of_kind(screen, p, changes, CHANGE_OF_FILE);
    if (is_cut)
        screen_print(screen, STYLE_FAINT,
                     "  --full shows every package and file, and the lines of code.\n");
}

/* The line to paste grants nothing that has not been shown, and nothing that is sensitive. */
static void show_offers(struct screen *screen, const struct proposal *p)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *heading = "Tried, and was denied";
    offer_list shown = { 0 };
    size_t counts[2] = { 0 };
    bool has_question = false;
    EACH(offer, p->offers) {
        const char *caveat = offer_caveat(&scratch, offer);
        size_t count = offer->denial.count;
        if (++counts[!caveat] > OFFERS_MAX)
            continue;
        VEC_ADD(&scratch, &shown, *offer);
        has_question |= offer->denial.sensitive && !offer->obstacle;
        show_heading_once(screen, STYLE_WARNING, &heading);
        screen_print(screen, STYLE_WARNING, "  %c ", offer->denial.sensitive ? '!' : '-');
        screen_quote(screen, STYLE_PLAIN, str_of(offer_deed(&scratch, offer)));
        screen_print(screen, STYLE_FAINT, " (%zu time%s)\n", count, plural(count));
        if (caveat)
            screen_print(screen, STYLE_WARNING, "      %s\n", caveat);
    }
    if (shown.len < p->offers.len)
        screen_print(screen, STYLE_PLAIN, "    and %zu more\n", p->offers.len - shown.len);

    const char *flags = offers_flags(&scratch, &shown);
    if (*flags) {
        screen_print(screen, STYLE_PLAIN,
                     "To grant %s: ", counts[0] ? "those that are not marked above" : "that");
        screen_print(screen, STYLE_BOLD, "pinlatch approve %s %s\n", p->subject->name, flags);
    }
    if (!p->local && offers_are_personal(p->subject, &shown))
        screen_print(screen, STYLE_PLAIN, "  (" PERSONAL_ADVICE ")\n");
    if (has_question)
        screen_print(
            screen, STYLE_PLAIN,
            "What is sensitive needs its own flag, or a yes at a terminal: pinlatch approve %s\n",
            p->subject->name);
}

/* A review of a pin that is not accepted is of the file, and says so if the folder is otherwise. */
static void show_stray_code(struct screen *screen, const struct proposal *p)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (!p->stray.folder)
        return;
    screen_heading(screen, STYLE_WARNING, "The code here is not what the pin names");
    screen_row(screen, STYLE_PLAIN, "in", text_escaped(&scratch, str_of(p->stray.folder)));
    if (p->stray.only_endings)
        screen_row(screen, STYLE_PLAIN, "because", ENDINGS_ADVICE);
    else
        screen_print(screen, STYLE_PLAIN, "To review what is here: pinlatch approve %s\n",
                     p->subject->name);
}

void review_show(struct screen *screen, const struct proposal *p)
{
    show_headline(screen, p, true);
    review_show_details(screen, p);
}

void review_show_details(struct screen *screen, const struct proposal *p)
{
    show_stray_code(screen, p);
    if (!p->state.accepted) {
        /* With no earlier pin all is new, so there is no widening to single out. */
        screen_heading(screen, STYLE_WARNING, "Runs and reaches");
        pin_show_launch(screen, p->subject, p->pin);
        EACH(change, p->changes)
            if (change->kind == CHANGE_OF_SETTING && !str_is(change->name, "sandbox"))
                change_show(screen, change);
        show_problems(screen, p, true);
        screen_heading(screen, STYLE_BOLD, "Tells the model");
        if (pin_is_folder(p->pin))
            pin_show_skill(screen, p->subject->places, p->pin);
        EACH(change, p->changes)
            if (change->observed)
                change_show(screen, change);
        return;
    }

    AUTO_ARENA struct arena scratch = { 0 };
    const char *heading = "Widens";
    EACH(change, p->changes) {
        EACH(widening, change->widens) {
            show_heading_once(screen, STYLE_WARNING, &heading);
            screen_print(screen, STYLE_WARNING, "  ! ");
            screen_quote(screen, STYLE_BOLD, str_of(change_title(&scratch, change)));
            screen_print(screen, STYLE_PLAIN, ": ");
            screen_quote_line(screen, STYLE_PLAIN, text_escaped(&scratch, str_of(*widening)));
        }
        EACH_GRANT(grant, p->pin->grants)
            if (change->kind == CHANGE_OF_GRANT && change->widens.len &&
                str_is(change->name, grant_label(&scratch, grant->kind, grant->text)))
                grant_show_meaning(screen, p->subject, grant);
    }

    show_problems(screen, p, true);
    if (p->changes.len)
        screen_heading(screen, STYLE_BOLD, "Changes");
    show_changes(screen, p, &p->changes);
    if (p->seen_items.len)
        screen_heading(screen, STYLE_WARNING,
                       "Also seen in mid-session, and not part of this approval");
    EACH(change, p->seen_items)
        change_show(screen, change);

    if (p->unobserved) {
        screen_heading(
            screen, STYLE_WARNING,
            "The new code would not run in a preview, so its definitions were not compared");
        screen_row(screen, STYLE_PLAIN, "because",
                   suggestions_completed(screen->out.arena, p->unobserved));
    }
    show_offers(screen, p);
}

/* For a review that shows no verdict. */
static void show_age(struct screen *screen, const struct proposal *p)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct release_age age;
    if (!release_age_of(&scratch, p->subject->places, p->pin, &age))
        return;
    struct strv parts = release_age_parts(&scratch, &age);
    screen_row(screen, parts.len > 1 ? STYLE_WARNING : STYLE_PLAIN, "age",
               text_escaped(&scratch, str_of(strv_join(&scratch, &parts, ", "))));
}

static void show_briefly(struct screen *screen, const struct proposal *p, bool with_age)
{
    AUTO_ARENA struct arena scratch = { 0 };
    size_t shown = 0;
    show_headline(screen, p, p->state.accepted);
    if (!p->state.accepted)
        pin_show_launch(screen, p->subject, p->pin);
    if (with_age)
        show_age(screen, p);
    for (int widening = 1; p->state.accepted && widening >= 0; widening--) {
        EACH(change, p->changes) {
            if (!!change->widens.len != widening || ++shown > BRIEF_CHANGES_MAX)
                continue;
            change_show_title(screen, change,
                              text_escaped(&scratch, str_of(change_summary(&scratch, change))));
            screen_end_line(screen);
        }
    }
    if (shown > BRIEF_CHANGES_MAX)
        screen_print(screen, STYLE_PLAIN, "    and %zu more\n", shown - BRIEF_CHANGES_MAX);
    EACH(change, p->seen_items) {
        change_show_title(screen, change, change_title(&scratch, change));
        screen_print(screen, STYLE_PLAIN, ": seen in mid-session\n");
    }
    show_problems(screen, p, false);
}

void review_show_briefly(struct screen *screen, const struct proposal *p)
{
    show_briefly(screen, p, false);
}

void review_show_new_code(struct screen *screen, const struct review *r)
{
    struct verdict verdict = verdict_of_launch(r->arena, &r->proposal, &r->new_code);
    screen_print(screen, STYLE_BOLD, "%s: ", r->subject.name);
    screen_print(screen, STYLE_PLAIN, "its code has changed\n");
    verdict_show(screen, &verdict);
    screen_end_line(screen);
    show_changes(screen, &r->proposal, &r->new_code);
    screen_end_line(screen);
}

static void show_approval(struct screen *screen, const struct review *r)
{
    const struct proposal *p = &r->proposal;
    const char *name = r->subject.name;
    const char *relative = path_below(r->subject.pin_path, r->subject.places->cwd);

    /* --yes approves whatever has changed, which may be more than was asked for. */
    if (r->consent == CONSENT_YES && p->differs && p->state.accepted)
        review_show(screen, p);
    else if (r->consent != CONSENT_PROMPT || !p->differs)
        show_briefly(screen, p, !p->state.accepted || (!p->differs && r->request->update));

    if (p->differs && p->local)
        screen_print(screen, STYLE_PLAIN, "Approved %s for this machine only.\n", name);
    else if (p->differs)
        screen_print(screen, STYLE_PLAIN, "Approved %s, in %s\n", name,
                     text_escaped(r->arena, str_of(relative ? relative : r->subject.pin_path)));
    EACH(file, r->copied)
        screen_print(screen, STYLE_PLAIN, "Copied its data from %s\n",
                     text_escaped(r->arena, str_of(*file)));

    const char *needs = p->state.accepted ? NULL : review_needs(r);
    if (needs)
        screen_print(screen, STYLE_WARNING, "As %s started, %s\n", name,
                     message_shown(r->arena, needs));

    bool is_server = p->pin->kind == SUBJECT_SERVER;
    if (r->request->output.explains_start && is_server)
        screen_print(screen, STYLE_PLAIN, "In your client, start it with: pinlatch serve %s\n",
                     name);
    else if (r->request->output.explains_start && p->pin->kind == SUBJECT_PLUGIN &&
             p->pin->source.origin.commit && client_find(p->pin->plugin.client) == CLAUDE_CODE)
        screen_print(screen, STYLE_PLAIN,
                     "Claude Code loads it from its next session in a trusted folder.\n");
    else if (r->request->output.explains_start && p->pin->kind == SUBJECT_PLUGIN)
        screen_print(screen, STYLE_PLAIN, "%s %s\n",
                     p->pin->plugin.installed ? "`pinlatch init` has its client load"
                                              : "Have your client load the approved copy,",
                     text_escaped(r->arena, str_of(plugin_copy(r->arena, &r->subject))));
    else if (r->request->output.explains_start)
        screen_print(screen, STYLE_PLAIN, "Run its scripts with: pinlatch run %s SCRIPT -- ARG…\n",
                     name);
}

static const char *approving_command(const struct review *r)
{
    const char *name = r->subject.name;
    if (r->proposal.state.file)
        return str_format(r->arena, "pinlatch approve %s --review %s", name, r->proposal.id.text);
    return str_format(r->arena, "pinlatch add %s --review %s", name, r->proposal.id.text);
}

bool review_show_obstacle(struct screen *screen, const struct review *r, const char *flags)
{
    bool is_markdown = r->request->output.format == FORMAT_MARKDOWN;
    const char *label = "No review id can approve this as it is";
    struct buf text = { .arena = r->arena };
    struct strv to_waive = { 0 };
    struct error why = { 0 };
    if (review_foresee(r, &to_waive, &why) < 0) {
        buf_puts(&text, error_without_name(&why, r->subject.name));
    } else if (to_waive.len) {
        label = "To waive the findings above, which lets in what they name, and approve this";
        buf_printf(&text, "%s%s", approving_command(r), flags);
        EACH(id, to_waive)
            buf_printf(&text, " --waive %s", shell_quoted(r->arena, *id));
    } else {
        return false;
    }
    if (is_markdown)
        buf_printf(&screen->out, "%s: %s\n", label, markdown_code(r->arena, buf_str(&text).ptr));
    else
        screen_print(screen, STYLE_PLAIN, "%s: %s\n", label,
                     message_shown(r->arena, buf_str(&text).ptr));
    return true;
}

void review_print(const struct review *r)
{
    const struct proposal *p = &r->proposal;
    FILE *stream = r->request->output.stream;
    bool is_text = r->request->output.format == FORMAT_TEXT;
    struct screen screen = terminal_screen(r->arena, stream);

    screen.full = r->request->output.full;
    if (r->request->output.format == FORMAT_MARKDOWN) {
        markdown_add_review(&screen.out, r, 1);
        if (r->outcome == REVIEW_PROPOSED && p->differs && !p->stray.folder &&
            !review_show_obstacle(&screen, r, ""))
            buf_printf(&screen.out, "To approve exactly this: `%s`\n", approving_command(r));
        terminal_print(&screen, stream);
    } else if (!is_text) {
        struct json_writer w = json_indented(r->arena);
        review_write(&w, r);
        fputs(json_line(&w).ptr, stream);
    } else if (r->outcome == REVIEW_UNLISTED) {
        screen_print(&screen, STYLE_BOLD, "%s: ", r->subject.name);
        screen_print(&screen, STYLE_PLAIN, "could not be listed, so nothing was compared\n");
        show_offers(&screen, p);
        terminal_print(&screen, stream);
    } else if (r->outcome == REVIEW_PROPOSED) {
        review_show(&screen, p);
        bool is_open = p->differs && !p->stray.folder;
        if (is_open)
            screen_end_line(&screen);
        if (is_open && !review_show_obstacle(&screen, r, "")) {
            screen_print(&screen, STYLE_PLAIN, "To approve exactly this: ");
            screen_print(&screen, STYLE_BOLD, "%s\n",
                         message_shown(r->arena, approving_command(r)));
        }
        terminal_page(&screen, stream);
    } else {
        if (r->outcome == REVIEW_APPROVED)
            show_approval(&screen, r);
        else
            review_show_briefly(&screen, p);
        terminal_print(&screen, stream);
    }

    if (r->remark)
        fprintf(is_text ? stream : stderr, "%s\n", message_shown(r->arena, r->remark));
    if (r->outcome == REVIEW_UNLISTED)
        terminal_error(r->failure);
    if (r->outcome == REVIEW_BLOCKED) {
        struct error refusal;
        error_refuse(&refusal, "%s: not approved: %s; mend that, or run this again with --waive",
                     r->subject.name, finding_text(r->arena, findings_first_open(p, false)));
        terminal_error(&refusal);
    }
}
