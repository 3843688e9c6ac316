#include "cli/reviewing.h"

#include "approval/code.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/amend.h"
#include "report/review.h"
#include "report/terminal.h"
#include "source/command.h"

int reviewing_begin(struct reviewing *r, struct invocation *in, const struct subject *subject,
                    struct error *err)
{
    bool local = flag_value(in, FLAG_LOCAL);
    bool shared = flag_value(in, FLAG_SHARED);
    *r = (struct reviewing){ .in = in, .subject = *subject, .log = EVIDENCE_CLOSED };
    r->launch = (struct launch){ &r->subject, in->limits, &r->log, terminal_progress };
    if (local && shared)
        return error_set(err, "--local and --shared contradict each other");
    return proposal_begin(in->arena, &r->subject,
                          local    ? PIN_LOCAL
                          : shared ? PIN_SHARED
                                   : PIN_IN_FORCE,
                          &r->proposal, err);
}

void reviewing_end(struct reviewing *r)
{
    evidence_seal(&r->log, r->finished ? "ok" : "failed");
}

static int open_log(struct reviewing *r, struct error *err)
{
    if (r->log.chain.fd < 0 && evidence_open(&r->log, &r->subject, r->in->command->name, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    return 0;
}

static int gather(struct reviewing *r, bool repair, struct error *err)
{
    struct gathering how = { flag_value(r->in, FLAG_UPDATE), repair };
    if (open_log(r, err) < 0)
        return -1;
    if (code_gather(r->in->arena, &r->launch, how, r->proposal.pin, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    return 0;
}

static int propose_afresh(struct reviewing *r, bool confirmed, struct error *err)
{
    struct observing observing = { confirmed, flag_value(r->in, FLAG_DISMISS) };
    return propose_observed(r->in->arena, &r->launch, observing, &r->proposal, err);
}

/* --withhold can only be applied once it is known what there is. */
static int settle(struct reviewing *r, struct error *err)
{
    if (amend_withheld(r->in, r->proposal.pin, err) < 0)
        return -1;
    propose_unchanged(r->in->arena, &r->proposal);
    return 0;
}

int reviewing_look(struct reviewing *r, struct error *err)
{
    struct proposal *p = &r->proposal;
    bool may_start = p->state.acceptance == ACCEPTED || !p->state.file;
    /* Grants that were typed for a new pin are confirmed. Those that we propose are not. */
    bool confirmed = !p->state.file && (amend_grants_reach(r->in) || p->pin->settings.no_sandbox);
    if ((may_start && (gather(r, false, err) < 0 || propose_afresh(r, confirmed, err) < 0)) ||
        settle(r, err) < 0 || (p->differs && proposal_keep(&r->subject, p->document, err) < 0))
        return -1;
    if (p->differs)
        store_collect(&r->in->places);
    r->finished = true;
    return 0;
}

static void print_review_json(const struct reviewing *r, const char *status)
{
    struct json_writer w = json_indented(r->in->arena);
    review_write(&w, &r->proposal, status);
    print_json(&w);
}

int reviewing_report(struct reviewing *r)
{
    const struct proposal *p = &r->proposal;
    struct screen screen = terminal_screen(r->in->arena, stdout);
    if (r->in->format == FORMAT_JSON) {
        print_review_json(r, review_status(p));
    } else {
        review_show(&screen, p);
        if (p->differs) {
            screen_end_line(&screen);
            screen_print(&screen, STYLE_PLAIN, "To approve exactly this: ");
            screen_print(&screen, STYLE_BOLD, "pinlatch %s %s --review %s\n",
                         p->state.file ? "approve" : "add", r->subject.name, p->id.text);
        }
        terminal_page(&screen, stdout);
    }
    return p->differs ? STATUS_FINDING : STATUS_CLEAN;
}

/* Questions and what they are about stay out of JSON output. */
static FILE *talk_to(const struct reviewing *r)
{
    return r->in->format == FORMAT_TEXT ? stdout : stderr;
}

static int declined(const struct reviewing *r, struct error *err)
{
    return error_refuse(err, "%s: not approved; nothing has changed", r->subject.name);
}

static int confirm_launch(struct reviewing *r, struct error *err)
{
    struct screen screen = terminal_screen(r->in->arena, talk_to(r));
    if (proposal_launch_is_honoured(&r->proposal))
        return 0;
    if (r->proposal.state.acceptance == ACCEPTED) {
        change_list changes = { 0 };
        code_changes(r->in->arena, &r->in->places, r->proposal.state.accepted, r->proposal.pin,
                     &changes);
        EACH(change, changes)
            review_show_change(&screen, change);
    }
    screen_print(&screen, STYLE_BOLD, "%s: ", r->subject.name);
    screen_print(&screen, STYLE_PLAIN,
                 "to see what it offers, pinlatch has to start it like this:\n");
    review_show_launch(&screen, r->proposal.pin);
    terminal_page(&screen, talk_to(r));
    return terminal_confirm("Start it?") ? 0 : declined(r, err);
}

/* Only a person's answer grants a host that was merely tried. */
static int offer_denied_hosts(struct reviewing *r, struct error *err)
{
    struct arena *arena = r->in->arena;
    struct grants *grants = &r->proposal.pin->grants;
    struct strv tried =
        flag_value(r->in, FLAG_DISMISS) ? (struct strv){ 0 } : denied_read(arena, &r->subject);
    EACH(host, tried) {
        if (grants_cover(grants, GRANT_NET, *host))
            continue;
        if (!terminal_confirm(
                str_format(arena, "%s tried to reach %s. Grant it?", r->subject.name, *host)))
            denied_forget(&r->subject, *host);
        else if (grants_add(arena, grants, GRANT_NET, *host, err) < 0)
            return -1;
    }
    return 0;
}

/* Nothing is fetched for a pin that is not accepted until its launch is confirmed. For one that is,
 * new code is shown before it is started. */
static int look_again(struct reviewing *r, bool ask, struct error *err)
{
    bool accepted = r->proposal.state.acceptance == ACCEPTED;
    if ((ask && offer_denied_hosts(r, err) < 0) || (accepted && gather(r, true, err) < 0) ||
        (ask && confirm_launch(r, err) < 0) || (!accepted && gather(r, true, err) < 0))
        return -1;
    return propose_afresh(r, true, err);
}

static int secure(struct reviewing *r, struct error *err)
{
    if ((flag_value(r->in, FLAG_CODE) || flag_value(r->in, FLAG_INSTALL_SCRIPTS)) &&
        !r->in->tail.len)
        return error_set(err, "%s: --review pins the code that was shown, so no flag may change it",
                         r->subject.name);
    if (open_log(r, err) < 0)
        return -1;
    if (code_secure(r->in->arena, &r->launch, r->proposal.pin, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    return 0;
}

static int confirm_review(struct reviewing *r, struct error *err)
{
    struct screen screen = terminal_screen(r->in->arena, talk_to(r));
    if (!r->proposal.differs)
        return 0;
    review_show(&screen, &r->proposal);
    screen_end_line(&screen);
    terminal_page(&screen, talk_to(r));
    return terminal_confirm(str_format(r->in->arena, "Approve %s?", r->subject.name))
               ? 0
               : declined(r, err);
}

static void report_approval(const struct reviewing *r, bool was_shown)
{
    const struct proposal *p = &r->proposal;
    const struct places *places = &r->in->places;
    struct screen screen = terminal_screen(r->in->arena, stdout);
    const char *relative = path_below(r->subject.pin_path, places->cwd);
    if (r->in->format == FORMAT_JSON) {
        print_review_json(r, p->differs ? "approved" : "unchanged");
        return;
    }
    if (!was_shown || !p->differs)
        review_show_briefly(&screen, p);
    if (p->differs && p->local)
        screen_print(&screen, STYLE_PLAIN, "Approved %s for this machine only.\n", r->subject.name);
    else if (p->differs)
        screen_print(&screen, STYLE_PLAIN, "Approved %s, in %s\n", r->subject.name,
                     text_escaped(r->in->arena, str_of(relative ? relative : r->subject.pin_path)));
    if (!p->state.file)
        screen_print(&screen, STYLE_PLAIN, "In your client, start it with: pinlatch serve %s\n",
                     r->subject.name);
    else if (p->state.accepted && !pin_same_launch(p->state.accepted, p->pin))
        screen_print(&screen, STYLE_PLAIN, "If it is running, restart it in your client.\n");
    terminal_print(&screen, stdout);
}

/* A command that is given again beside --review has to be the one that was reviewed. */
static int recall(struct reviewing *r, const char *id, struct error *err)
{
    struct proposal *p = &r->proposal;
    const struct pin *typed = p->pin;
    if (proposal_recall(r->in->arena, id, p, err) < 0)
        return -1;
    if (r->in->tail.len &&
        strcmp(pin_command_line(r->in->arena, typed), pin_command_line(r->in->arena, p->pin)) != 0)
        return error_refuse(err, "%s: the review %s is of another command", r->subject.name, id);
    return r->in->tail.len ? 0 : amend_pin(r->in, &r->subject, p->pin, err);
}

int reviewing_approve(struct reviewing *r, struct error *err)
{
    const char *id = flag_value(r->in, FLAG_REVIEW);
    bool ask = !id && !flag_value(r->in, FLAG_YES);
    struct proposal *p = &r->proposal;
    if (id ? recall(r, id, err) < 0
           : p->state.file && amend_pin(r->in, &r->subject, p->pin, err) < 0)
        return -1;
    if (source_check_credentials(r->in->arena, p->pin, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    if (ask && !terminal_is_there())
        return error_set(err,
                         "%s: there is no terminal to ask at; pass --yes, or --review with the "
                         "id from `pinlatch %s`",
                         r->subject.name,
                         p->state.file ? str_format(r->in->arena, "diff %s", r->subject.name)
                                       : "add --dry-run");
    if ((id ? secure(r, err) : look_again(r, ask, err)) < 0 || settle(r, err) < 0 ||
        (ask && confirm_review(r, err) < 0) ||
        proposal_commit(p, &r->log,
                        id    ? "review"
                        : ask ? "prompt"
                              : "yes",
                        err) < 0)
        return -1;
    if (flag_value(r->in, FLAG_DISMISS))
        EACH(host, p->denied)
            denied_forget(&r->subject, *host);
    r->finished = true;
    report_approval(r, ask);
    return p->problems.len ? STATUS_FINDING : STATUS_CLEAN;
}
