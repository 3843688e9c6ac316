/* A review at a terminal: its questions, and what is printed at its end. */
#include "app/cli/login.h" /* GOING: use login_run */
#include "app/report/review.h"
#include "app/report/terminal.h"
#include "app/review/findings.h"
#include "base/path.h"
#include "base/text.h"

static void show(const struct review *r, enum review_view view)
{
    const struct proposal *p = &r->proposal;
    bool is_text = r->request->output.format == FORMAT_TEXT;

    /* Questions, and what they are about, stay out of JSON output. */
    FILE *stream = is_text ? r->request->output.stream : stderr;
    struct screen screen = terminal_screen(r->arena, stream);
    switch (view) {
    case VIEW_LAUNCH:
        EACH(change, r->new_code)
            review_show_change(&screen, change);
        screen_print(&screen, STYLE_BOLD, "%s: ", r->subject.name);
        screen_print(&screen, STYLE_PLAIN,
                     "to see what it offers, pinlatch has to %s it like this:\n",
                     p->pin->source.kind == SOURCE_URL ? "call" : "start");
        review_show_launch(&screen, p->pin);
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

static bool confirm(const struct review *r, enum review_question question, const char *host)
{
    const char *name = r->subject.name;
    switch (question) {
    case QUESTION_HOST:
        return terminal_confirm(
            str_format(r->arena, "%s tried to reach %s. Grant it?", name, host));
    case QUESTION_START:
        return terminal_confirm(r->proposal.pin->source.kind == SOURCE_URL ? "Call it?"
                                                                           : "Start it?");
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
    return login_to(&(struct invocation){ .arena = r->arena }, &r->subject, r->proposal.pin, err);
}

const struct reviewer terminal_reviewer = { terminal_is_there, show,   confirm,
                                            resolve,           log_in, terminal_progress };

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

    bool is_server = p->pin->kind == SUBJECT_SERVER;
    if (r->request->output.explains_start && is_server)
        screen_print(screen, STYLE_PLAIN, "In your client, start it with: pinlatch serve %s\n",
                     name);
    else if (r->request->output.explains_start)
        screen_print(screen, STYLE_PLAIN, "Run its scripts with: pinlatch run %s SCRIPT -- ARG…\n",
                     name);
    else if (is_server && p->state.accepted && !pin_same_launch(p->state.accepted, p->pin))
        screen_print(screen, STYLE_PLAIN, "If it is running, restart it in your client.\n");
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
    if (r->outcome == REVIEW_BLOCKED) {
        struct error refusal;
        error_refuse(&refusal, "%s: not approved: %s; mend that, or run this again with --waive",
                     r->subject.name, finding_text(r->arena, findings_first_open(p, false)));
        terminal_error(&refusal);
    }
}
