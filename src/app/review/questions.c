#include "app/review/questions.h"

#include "app/cli/login.h"
#include "app/report/findings.h"
#include "app/report/review.h"
#include "app/report/terminal.h"
#include "app/review/code.h"
#include "app/review/findings.h"
#include "base/text.h"

/* Questions and what they are about stay out of JSON output. */
static FILE *talk_to(const struct reviewing *r)
{
    return r->in->format == FORMAT_TEXT ? stdout : stderr;
}

static int declined(const struct reviewing *r, struct error *err)
{
    error_refuse(err, "%s: not approved; nothing has changed", r->subject.name);
    return error_because(err, ERR_DECLINED);
}

int ask_to_start(struct reviewing *r, struct error *err)
{
    struct screen screen = terminal_screen(r->in->arena, talk_to(r));
    /* A skill is not started, but packages of a pin that is not ours may be fetched and built. */
    bool fetches = r->proposal.state.file && r->proposal.state.acceptance != ACCEPTED &&
                   (r->proposal.pin->skill.packages[RUNTIME_PYTHON].frozen.scripts ||
                    r->proposal.pin->skill.packages[RUNTIME_NODE].frozen.scripts);
    if (r->proposal.pin->kind == SUBJECT_SKILL ? !fetches
                                               : proposal_launch_is_honoured(&r->proposal))
        return 0;
    if (r->proposal.state.acceptance == ACCEPTED) {
        change_list changes = { 0 };
        code_changes(r->in->arena, &r->in->places, r->proposal.state.accepted, r->proposal.pin,
                     &changes);
        EACH(change, changes)
            review_show_change(&screen, change);
    }
    screen_print(&screen, STYLE_BOLD, "%s: ", r->subject.name);
    screen_print(&screen, STYLE_PLAIN, "to see what it offers, pinlatch has to %s it like this:\n",
                 r->proposal.pin->source.url ? "call" : "start");
    review_show_launch(&screen, r->proposal.pin);
    terminal_page(&screen, talk_to(r));
    return terminal_confirm(r->proposal.pin->source.url ? "Call it?" : "Start it?")
               ? 0
               : declined(r, err);
}

int ask_to_log_in(struct reviewing *r, struct error *err)
{
    if (!terminal_confirm(
            str_format(r->in->arena, "%s wants a login. Log in now?", r->subject.name)))
        return -1;
    return login_to(r->in, &r->subject, r->proposal.pin, err);
}

int ask_about_denied_hosts(struct reviewing *r, struct error *err)
{
    struct arena *arena = r->in->arena;
    struct grants *grants = &r->proposal.pin->grants;
    struct strv tried =
        flag_value(r->in, FLAG_DISMISS) ? (struct strv){ 0 } : denied_read(arena, &r->subject);
    EACH(host, tried) {
        if (grants_cover(grants, GRANT_NET, *host))
            continue;
        struct pin *wider = pin_copy(arena, r->proposal.pin);
        if (grants_add(arena, &wider->grants, GRANT_NET, *host, err) < 0)
            return -1;
        if (reviewing_check_policy(r, wider, err) < 0)
            continue; /* a yes could only be refused */
        if (!terminal_confirm(
                str_format(arena, "%s tried to reach %s. Grant it?", r->subject.name, *host)))
            denied_forget(&r->subject, *host);
        else if (grants_add(arena, grants, GRANT_NET, *host, err) < 0)
            return -1;
    }
    return 0;
}

/* Returns false if a skill's finding is left open, since the skill cannot be pinned then. */
static bool ask_about_finding(struct reviewing *r, const struct finding *finding)
{
    struct arena *arena = r->in->arena;
    struct settings *settings = &r->proposal.pin->settings;
    const char *text = text_escaped(arena, str_of(finding_text(arena, finding)));
    if (!finding->item.definition) {
        if (!terminal_confirm(str_format(arena, "  ! %s\nWaive %s?", text,
                                         text_escaped(arena, str_of(finding->lint.id)))))
            return false;
        strv_add(arena, &settings->waived, finding->lint.id);
        return true;
    }
    const char *label = item_label(arena, finding->item.kind, finding->item.name);
    char choice = terminal_choose(
        str_format(
            arena,
            "  ! %s\n[w]aive this sentence, %swith[h]old the item, or leave it in [Q]uarantine?",
            text, finding->in_signature ? "" : "serve it [b]are, "),
        finding->in_signature ? "wh" : "wbh");
    struct strv *list = choice == 'w'   ? &settings->waived
                        : choice == 'b' ? &settings->bare
                                        : &settings->withheld;
    if (choice) {
        strv_add_once(arena, list, choice == 'w' ? finding->lint.id : label);
        strv_sort(list);
    }
    return true;
}

int ask_to_approve(struct reviewing *r, struct error *err)
{
    struct screen screen = terminal_screen(r->in->arena, talk_to(r));
    struct proposal *p = &r->proposal;
    /* An upgrade asks only about what is new. With nothing else to approve, the rest is the reason
     * for being here. */
    bool only_new = p->differs;
    if (p->differs) {
        review_show(&screen, p);
        screen_end_line(&screen);
        terminal_page(&screen, talk_to(r));
    }
    EACH(finding, p->findings) {
        if (!finding->is_open || finding->lint.level != LINT_QUARANTINE ||
            (only_new && !finding->is_new))
            continue;
        if (!ask_about_finding(r, finding))
            return declined(r, err);
        findings_weigh(p);
    }
    strv_sort(&p->pin->settings.waived);
    propose_unchanged(r->in->arena, p);
    return !p->differs || terminal_confirm(str_format(r->in->arena, "Approve %s?", r->subject.name))
               ? 0
               : declined(r, err);
}
