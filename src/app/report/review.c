#include "app/report/review.h"

#include "app/report/terminal.h"
#include "base/path.h"
#include "base/text.h"

#define BRIEF_CHANGES_MAX 40
#define OFFERS_MAX 20 /* of each sort; JSON has all */

static void show_heading(struct screen *screen, enum style style, const char *heading)
{
    screen_end_line(screen);
    screen_print(screen, style, "%s\n", heading);
}

/* Starts a section before its first line: shows `*heading`, unless that has been done. */
static void show_heading_once(struct screen *screen, enum style style, const char **heading)
{
    if (*heading)
        show_heading(screen, style, *heading);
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

/* The open findings of one level: those that are new, or if nothing differs, also those that still
 * hold an item back. */
static void show_level(struct screen *screen, const struct proposal *p, enum lint_level level,
                       const char *heading)
{
    AUTO_ARENA struct arena scratch = { 0 };
    enum style style = level == LINT_QUARANTINE ? STYLE_WARNING : STYLE_BOLD;
    EACH(finding, p->findings) {
        if (!finding->is_open || (!finding->is_new && (p->differs || level == LINT_NOTE)) ||
            finding->lint.level != level)
            continue;
        show_heading_once(screen, style, &heading);
        show_finding(screen, style, level == LINT_QUARANTINE ? '!' : '*', finding);
        if (level == LINT_QUARANTINE) {
            struct buf text = { .arena = &scratch };
            buf_puts(&text, "--waive ");
            text_shell_quote(&text, finding->lint.id);
            if (finding->item.definition) {
                const char *label = item_label(&scratch, finding->item.kind, finding->item.name);
                if (!finding->in_signature) {
                    buf_puts(&text, ", --bare ");
                    text_shell_quote(&text, label);
                }
                buf_puts(&text, " or --withhold ");
                text_shell_quote(&text, label);
            }
            screen_print(screen, STYLE_FAINT, "      to settle it: ");
            screen_quote_line(screen, STYLE_PLAIN, text_escaped(&scratch, buf_str(&text)));
        }
    }
}

static void show_problems(struct screen *screen, const struct proposal *p, bool notes)
{
    show_level(screen, p, LINT_QUARANTINE,
               p->pin->kind == SUBJECT_SKILL ? "Cannot be approved as it is"
                                             : "Quarantined: left out until you settle it");
    const char *heading = "Waived by this approval";
    EACH(finding, p->findings) {
        if (!finding->is_newly_waived)
            continue;
        show_heading_once(screen, STYLE_WARNING, &heading);
        show_finding(screen, STYLE_WARNING, '!', finding);
    }
    if (notes)
        show_level(screen, p, LINT_NOTE, "Notes");

    if (p->problems.len)
        show_heading(screen, STYLE_WARNING, "Cannot be pinned, and so withheld");
    EACH(problem, p->problems) {
        screen_print(screen, STYLE_WARNING, "  ! ");
        screen_quote_line(screen, STYLE_PLAIN, *problem);
    }
}

static void show_headline(struct screen *screen, const struct proposal *p)
{
    AUTO_ARENA struct arena scratch = { 0 };
    size_t count = p->changes.len + p->seen_items.len;
    screen_print(screen, STYLE_BOLD, "%s: ", p->subject->name);
    if (!p->state.accepted)
        screen_print(screen, STYLE_PLAIN, "%s%s\n", pin_counts(&scratch, p->pin),
                     p->state.file ? "; this pin is not accepted on this machine" : "");
    else if (p->state.acceptance != ACCEPTED)
        screen_print(screen, STYLE_PLAIN,
                     "the pin file is not accepted on this machine; %zu "
                     "change%s from the last that was\n",
                     count, count == 1 ? "" : "s");
    else if (count)
        screen_print(screen, STYLE_PLAIN, "%zu change%s\n", count, count == 1 ? "" : "s");
    else
        screen_print(screen, STYLE_PLAIN, "unchanged (%s)\n", pin_counts(&scratch, p->pin));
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
        screen_print(screen, STYLE_FAINT, " (%zu time%s)\n", count, count == 1 ? "" : "s");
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
    if (has_question)
        screen_print(
            screen, STYLE_PLAIN,
            "What is sensitive is granted only by its own flag, or by a yes at the terminal.\n");
}

void review_show(struct screen *screen, const struct proposal *p)
{
    show_headline(screen, p);
    if (!p->state.accepted) {
        /* With no earlier pin all is new, so there is no widening to single out. */
        show_heading(screen, STYLE_WARNING, "Runs and reaches");
        pin_show_launch(screen, p->subject, p->pin);
        EACH(change, p->changes)
            if (change->kind == CHANGE_OF_SETTING && !str_is(change->name, "sandbox"))
                change_show(screen, change);
        show_problems(screen, p, true);
        show_heading(screen, STYLE_BOLD, "Tells the model");
        if (p->pin->kind == SUBJECT_SKILL)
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
        show_heading(screen, STYLE_BOLD, "Changes");
    for (int widening = 1; widening >= 0; widening--)
        EACH(change, p->changes)
            if (!!change->widens.len == widening)
                change_show(screen, change);
    if (p->seen_items.len)
        show_heading(screen, STYLE_WARNING,
                     "Also seen in mid-session, and not part of this approval");
    EACH(change, p->seen_items)
        change_show(screen, change);

    if (p->unobserved) {
        show_heading(
            screen, STYLE_WARNING,
            "The new code would not run in a preview, so its definitions were not compared");
        screen_row(screen, STYLE_PLAIN, "because", p->unobserved);
    }
    show_offers(screen, p);
}

void review_show_briefly(struct screen *screen, const struct proposal *p)
{
    AUTO_ARENA struct arena scratch = { 0 };
    size_t shown = 0;
    show_headline(screen, p);
    if (!p->state.accepted)
        pin_show_launch(screen, p->subject, p->pin);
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

static void write_findings(struct json_writer *w, const char *key, const struct proposal *p,
                           bool waived)
{
    json_open(w, key, '[');
    EACH(finding, p->findings) {
        if (!(waived ? finding->is_newly_waived : finding->is_open))
            continue;
        json_open(w, NULL, '{');
        json_put_text(w, "id", finding->lint.id);
        json_put_text(w, "rule", finding->lint.rule);
        json_put_text(w, "level", lint_level_name(finding->lint.level));
        json_put_bool(w, "new", finding->is_new);
        if (finding->item.definition) {
            json_put_text(w, "item",
                          item_label(w->out.arena, finding->item.kind, finding->item.name));
            json_put_text(w, "field", finding->lint.field);
        } else {
            json_put_text(w, "file", finding->lint.field);
            json_put_int(w, "line", (int64_t)finding->lint.line);
        }
        if (finding->capability)
            json_put_text(w, "capability", finding->capability);
        json_put_str(w, "text", finding->lint.text);
        json_close(w, '}');
    }
    json_close(w, ']');
}

static const char *status_of(const struct review *r)
{
    const struct proposal *p = &r->proposal;
    if (r->outcome == REVIEW_BLOCKED)
        return "refused";
    if (r->outcome == REVIEW_UNLISTED)
        return "error";
    if (!p->differs)
        return "unchanged";
    if (r->outcome == REVIEW_APPROVED)
        return "approved";
    if (!p->state.file)
        return "new";
    return p->state.acceptance == ACCEPTED ? "changed" : "not-accepted";
}

static void write_offers(struct json_writer *w, const struct proposal *p)
{
    struct strv hosts = { 0 };
    json_open(w, "denied", '[');
    EACH(offer, p->offers) {
        json_open(w, NULL, '{');
        json_put_text(w, "grant", grant_kind_name(offer->denial.kind));
        json_put_text(w, "value", offer->denial.value);
        json_put_int(w, "count", (int64_t)offer->denial.count);
        json_put_bool(w, "sensitive", offer->denial.sensitive);
        json_close(w, '}');
        EACH(denial, offer->mends)
            if (denial->kind == GRANT_NET)
                strv_add(w->out.arena, &hosts, denial->value);
    }
    json_close(w, ']');
    strv_sort(&hosts);
    json_put_list(w, "denied_hosts", &hosts);
}

/* The keys only ever grow. */
void review_write(struct json_writer *w, const struct review *r)
{
    const struct proposal *p = &r->proposal;
    json_open(w, NULL, '{');
    json_put_text(w, "name", p->subject->name);
    json_put_text(w, "status", status_of(r));
    json_put_text(w, "review", p->differs ? p->id.text : NULL);
    json_put_text(w, "path", p->subject->pin_path);
    json_put_bool(w, "local", p->local);
    json_open(w, "changes", '[');
    for (int widening = 1; widening >= 0; widening--)
        EACH(change, p->changes)
            if (!!change->widens.len == widening)
                change_write(w, change, true);
    EACH(change, p->seen_items)
        change_write(w, change, false);
    json_close(w, ']');
    if (p->pin->kind == SUBJECT_SKILL)
        scan_result_write(w, "skill", &p->pin->skill.scan);
    grants_write(w, "grants", &p->pin->grants);
    write_findings(w, "findings", p, false);
    write_findings(w, "waived", p, true);
    json_put_list(w, "problems", &p->problems);
    write_offers(w, p);
    if (r->outcome == REVIEW_UNLISTED)
        json_put_text(w, "error", p->unobserved);
    if (p->unobserved)
        json_put_text(w, "unobserved", p->unobserved);
    json_close(w, '}');
}

static void show_view(const struct review *r, enum review_view view)
{
    const struct proposal *p = &r->proposal;
    bool is_text = r->request->output.format == FORMAT_TEXT;

    /* Questions, and what they are about, stay out of JSON output. */
    FILE *stream = is_text ? r->request->output.stream : stderr;
    struct screen screen = terminal_screen(r->arena, stream);
    switch (view) {
    case VIEW_LAUNCH:
        EACH(change, r->new_code)
            change_show(&screen, change);
        screen_print(&screen, STYLE_BOLD, "%s: ", r->subject.name);
        screen_print(&screen, STYLE_PLAIN,
                     "to see what it offers, pinlatch has to %s it like this:\n",
                     pin_is_remote(p->pin) ? "call" : "start");
        pin_show_launch(&screen, p->subject, p->pin);
        terminal_page(&screen, stream);
        break;
    case VIEW_CHANGES:
        review_show(&screen, p);
        screen_end_line(&screen);
        terminal_page(&screen, stream);
        break;
    case VIEW_SUMMARY:
        screen_end_line(&screen);
        review_show_briefly(&screen, p);
        if (is_text)
            terminal_print(&screen, stream);
        break;
    case VIEW_SIGNATURE:
        fprintf(stderr, "%s: %s\n", r->subject.name,
                text_escaped(r->arena, str_of(p->state.signing.why)));
        break;
    }
}

static bool confirm_grant(const struct review *r, const struct grant_offer *offer)
{
    struct buf text = { .arena = r->arena };
    buf_printf(&text, "%s %stried to %s.", r->subject.name,
               r->failure ? "did not start, and had " : "", offer_deed(r->arena, offer));
    if (offer->denial.sensitive)
        buf_printf(&text, " That is SENSITIVE: %s.", denial_danger(offer->denial.kind));
    if (offer->grant == GRANT_PROJECT)
        buf_printf(&text, " Grant %s?", offer_flag(r->arena, offer));
    else
        buf_puts(&text, " Grant it?");
    return terminal_confirm(buf_str(&text).ptr);
}

static bool confirm(const struct review *r, enum review_question question,
                    const struct grant_offer *offer)
{
    const char *name = r->subject.name;
    switch (question) {
    case QUESTION_GRANT:
        return confirm_grant(r, offer);
    case QUESTION_START:
        return terminal_confirm(pin_is_remote(r->proposal.pin) ? "Call it?" : "Start it?");
    case QUESTION_LOGIN:
        return terminal_confirm(str_format(r->arena, "%s wants a login. Log in now?", name));
    case QUESTION_APPROVE:
        return terminal_confirm(str_format(r->arena, "Approve %s?", name));
    }
    return false;
}

static enum resolution resolve(const struct review *r, const struct finding *finding)
{
    const char *text = text_escaped(r->arena, str_of(finding_text(r->arena, finding)));
    if (!finding->item.definition) {
        const char *id = text_escaped(r->arena, str_of(finding->lint.id));
        bool waive = terminal_confirm(str_format(r->arena, "  ! %s\nWaive %s?", text, id));
        return waive ? RESOLUTION_WAIVE : RESOLUTION_NONE;
    }
    const char *question = str_format(
        r->arena,
        "  ! %s\n[w]aive this sentence, %swith[h]old the item, or leave it in [Q]uarantine?", text,
        finding->in_signature ? "" : "serve it [b]are, ");
    switch (terminal_choose(question, finding->in_signature ? "wh" : "wbh")) {
    case 'w':
        return RESOLUTION_WAIVE;
    case 'b':
        return RESOLUTION_BARE;
    case 'h':
        return RESOLUTION_WITHHOLD;
    default:
        return RESOLUTION_NONE;
    }
}

static int log_in(const struct review *r, struct error *err)
{
    return login_interactively(&r->subject, r->proposal.pin, NULL, err);
}

const struct reviewer terminal_reviewer = { terminal_is_there, show_view, confirm,
                                            resolve,           log_in,    terminal_progress };

static void show_approval(struct screen *screen, const struct review *r)
{
    const struct proposal *p = &r->proposal;
    const char *name = r->subject.name;
    const char *relative = path_below(r->subject.pin_path, r->subject.places->cwd);

    /* --yes approves whatever has changed, which may be more than was asked for. */
    if (r->consent == CONSENT_YES && p->differs && p->state.accepted)
        review_show(screen, p);
    else if (r->consent != CONSENT_PROMPT || !p->differs)
        review_show_briefly(screen, p);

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
                     text_escaped(r->arena, str_of(needs)));

    bool is_server = p->pin->kind == SUBJECT_SERVER;
    if (r->request->output.explains_start && is_server)
        screen_print(screen, STYLE_PLAIN, "In your client, start it with: pinlatch serve %s\n",
                     name);
    else if (r->request->output.explains_start)
        screen_print(screen, STYLE_PLAIN, "Run its scripts with: pinlatch run %s SCRIPT -- ARG…\n",
                     name);
}

void review_print(const struct review *r)
{
    const struct proposal *p = &r->proposal;
    FILE *stream = r->request->output.stream;
    bool is_text = r->request->output.format == FORMAT_TEXT;
    struct screen screen = terminal_screen(r->arena, stream);

    if (!is_text) {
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
        if (p->differs) {
            screen_end_line(&screen);
            screen_print(&screen, STYLE_PLAIN, "To approve exactly this: ");
            screen_print(&screen, STYLE_BOLD, "pinlatch %s %s --review %s\n",
                         p->state.file ? "approve" : "add", r->subject.name, p->id.text);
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
        fprintf(is_text ? stream : stderr, "%s\n", text_escaped(r->arena, str_of(r->remark)));
    if (r->outcome == REVIEW_UNLISTED)
        terminal_error(r->failure);
    if (r->outcome == REVIEW_BLOCKED) {
        struct error refusal;
        error_refuse(&refusal, "%s: not approved: %s; mend that, or run this again with --waive",
                     r->subject.name, finding_text(r->arena, findings_first_open(p, false)));
        terminal_error(&refusal);
    }
}
