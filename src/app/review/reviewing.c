#include "app/review/reviewing.h"

#include <errno.h>

#include "app/report/findings.h"
#include "app/report/review.h"
#include "app/report/terminal.h"
#include "app/review/amend.h"
#include "app/review/code.h"
#include "app/review/findings.h"
#include "app/review/questions.h"
#include "app/review/signing.h"
#include "app/review/skill.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/source/command.h"

int reviewing_choose_subjects(const struct invocation *in, subject_list *out, struct error *err)
{
    if (!in->operands.len)
        return subjects_list(in->arena, &in->places, out, err);
    EACH(name, in->operands) {
        struct subject subject;
        if (subject_find(in->arena, &in->places, *name, &subject, err) < 0)
            return -1;
        VEC_ADD(in->arena, out, subject);
    }
    return 0;
}

int reviewing_begin(struct reviewing *r, struct invocation *in, const struct subject *subject,
                    struct error *err)
{
    bool local = flag_value(in, FLAG_LOCAL);
    bool shared = flag_value(in, FLAG_SHARED);
    *r = (struct reviewing){ .in = in, .subject = *subject, .log = EVIDENCE_CLOSED };
    r->launch = (struct launch){ &r->subject, in->limits, &r->log, terminal_progress };
    bool dev = flag_value(in, FLAG_DEV);
    if ((local || dev) && shared)
        return error_set(err, "--%s and --shared contradict each other", dev ? "dev" : "local");
    return proposal_begin(in->arena, &r->subject,
                          dev      ? PIN_DEV
                          : local  ? PIN_LOCAL
                          : shared ? PIN_SHARED
                                   : PIN_IN_FORCE,
                          &r->proposal, err);
}

void reviewing_end(struct reviewing *r)
{
    evidence_seal(&r->log, r->finished ? "ok" : "failed");
}

int reviewing_open_log(struct reviewing *r, struct error *err)
{
    if (r->log.chain.fd < 0 && evidence_open(&r->log, &r->subject, r->in->command->name, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    return 0;
}

int reviewing_check_policy(const struct reviewing *r, const struct pin *pin, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct policy policy;
    if (policy_read(&scratch, &r->in->places, &policy, err) < 0 ||
        policy_check(&policy, &r->subject, pin, r->proposal.local, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    return 0;
}

int reviewing_refuse_forbidden(const struct reviewing *r, struct error *err)
{
    const char *why = r->proposal.state.forbidden;
    return why ? error_refuse(err, "%s: %s", r->subject.name, why) : 0;
}

static int gather_skill(struct reviewing *r, bool repair, struct error *err)
{
    const struct invocation *in = r->in;
    const char *update = flag_value(in, FLAG_UPDATE);
    struct pin *pin = r->proposal.pin;
    bool may_widen = !pin->settings.dev_until;
    struct skill_gathering how = {
        .fetch = in->command != &check_command,
        .repair = repair,
        .update = update,
        .scripts = flag_value(in, FLAG_INSTALL_SCRIPTS),
        .propose_folder = may_widen && !flag_value(in, FLAG_READ) && !flag_value(in, FLAG_WRITE),
        .propose_hosts = may_widen && !flag_value(in, FLAG_NET),
        .propose_exec = may_widen && amend_may_propose_exec(in),
    };
    if (update && *update)
        return error_set(err,
                         "%s: a skill has no version; --update alone resolves its packages again",
                         pin->name);
    if (code_gather(in->arena, &r->launch, (struct gathering){ .repair = repair }, pin, err) < 0)
        return error_prefix(err, "%s", pin->name);
    if (amend_packages(in, &in->places, pin, err) < 0 || reviewing_check_policy(r, pin, err) < 0)
        return -1;
    if (skill_gather(in->arena, &r->launch, how, &r->proposal, err) < 0)
        return error_prefix(err, "%s", pin->name);
    amend_revoke_again(in, &r->subject, pin);
    return reviewing_check_policy(r, pin, err);
}

static int gather(struct reviewing *r, bool repair, struct error *err)
{
    struct gathering how = { flag_value(r->in, FLAG_UPDATE), repair };
    if (reviewing_check_policy(r, r->proposal.pin, err) < 0 || reviewing_open_log(r, err) < 0)
        return -1;
    if (r->proposal.pin->kind == SUBJECT_SKILL)
        return gather_skill(r, repair, err);
    if (code_gather(r->in->arena, &r->launch, how, r->proposal.pin, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    return 0;
}

static int propose_afresh(struct reviewing *r, bool confirmed, struct error *err)
{
    struct observing observing = { confirmed, flag_value(r->in, FLAG_DISMISS) };
    if (r->proposal.pin->kind == SUBJECT_SKILL)
        return 0; /* nothing of a skill is run for a review */
    return propose_observed(r->in->arena, &r->launch, observing, &r->proposal, err);
}

/* Flags that name an item or a finding can only be applied once it is known what there is. */
static int settle(struct reviewing *r, struct error *err)
{
    struct lint_allowlist allowed = { 0 };
    struct proposal *p = &r->proposal;
    EACH(use, r->in->flags)
        if (use->flag == FLAG_ALLOW_HOST || use->flag == FLAG_ALLOW_SHAPE)
            strv_add(r->in->arena, use->flag == FLAG_ALLOW_HOST ? &allowed.hosts : &allowed.shapes,
                     use->value);
    p->releases = r->in->command == &approve_command && !flag_value(r->in, FLAG_REVIEW);
    if (amend_items(r->in, &r->subject, p->pin, err) < 0 ||
        findings_collect(r->in->arena, &allowed, p, err) < 0 || amend_waived(r->in, p, err) < 0)
        return -1;
    propose_unchanged(r->in->arena, p);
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

/* Nothing is fetched for a pin that is not accepted until its launch is confirmed. For one that is,
 * new code is shown before it is started. */
static int look_again(struct reviewing *r, bool ask, struct error *err)
{
    bool accepted = r->proposal.state.acceptance == ACCEPTED;
    if ((ask && ask_about_denied_hosts(r, err) < 0) || (accepted && gather(r, true, err) < 0) ||
        (ask && ask_to_start(r, err) < 0) || (!accepted && gather(r, true, err) < 0))
        return -1;
    if (propose_afresh(r, true, err) == 0)
        return 0;
    return ask && err->reason == ERR_LOGIN_REQUIRED && ask_to_log_in(r, err) == 0
               ? propose_afresh(r, true, err)
               : -1;
}

/* Whether `add --review` was given the command, folder or URL again, and with it the same flags. */
static bool repeats_draft(const struct reviewing *r)
{
    return !r->proposal.state.file &&
           (r->in->tail.len || flag_value(r->in, FLAG_SKILL) || flag_value(r->in, FLAG_URL));
}

static int secure(struct reviewing *r, struct error *err)
{
    const struct pin *pin = r->proposal.pin;
    bool changes_code = flag_value(r->in, FLAG_CODE) || flag_value(r->in, FLAG_INSTALL_SCRIPTS) ||
                        flag_value(r->in, FLAG_WITH) || flag_value(r->in, FLAG_WITHOUT) ||
                        flag_value(r->in, FLAG_NO_PACKAGES);
    if (changes_code && !repeats_draft(r))
        return error_set(err, "%s: --review pins the code that was shown, so no flag may change it",
                         r->subject.name);
    if (reviewing_open_log(r, err) < 0)
        return -1;
    if (code_secure(r->in->arena, &r->launch, pin, err) < 0 ||
        (pin->kind == SUBJECT_SKILL && skill_secure(r->in->arena, &r->launch, pin, err) < 0))
        return error_prefix(err, "%s", r->subject.name);
    return 0;
}

static void report_approval(const struct reviewing *r, bool was_shown)
{
    const struct proposal *p = &r->proposal;
    const struct places *places = &r->in->places;
    struct screen screen = terminal_screen(r->in->arena, stdout);
    const char *relative = path_below(r->subject.pin_path, places->cwd);
    bool is_added = !p->state.file && r->in->command != &init_command;
    if (r->in->format == FORMAT_JSON) {
        print_review_json(r, p->differs ? "approved" : "unchanged");
        return;
    }
    /* --yes takes whatever has changed, which may be more than was asked for. */
    if (!was_shown && p->differs && p->state.accepted && !flag_value(r->in, FLAG_REVIEW))
        review_show(&screen, p);
    else if (!was_shown || !p->differs)
        review_show_briefly(&screen, p);
    if (p->differs && p->local)
        screen_print(&screen, STYLE_PLAIN, "Approved %s for this machine only.\n", r->subject.name);
    else if (p->differs)
        screen_print(&screen, STYLE_PLAIN, "Approved %s, in %s\n", r->subject.name,
                     text_escaped(r->in->arena, str_of(relative ? relative : r->subject.pin_path)));
    if (is_added && p->pin->kind == SUBJECT_SKILL)
        screen_print(&screen, STYLE_PLAIN, "Run its scripts with: pinlatch run %s SCRIPT -- ARG…\n",
                     r->subject.name);
    else if (is_added)
        screen_print(&screen, STYLE_PLAIN, "In your client, start it with: pinlatch serve %s\n",
                     r->subject.name);
    else if (p->state.accepted && p->pin->kind == SUBJECT_SERVER &&
             !pin_same_launch(p->state.accepted, p->pin))
        screen_print(&screen, STYLE_PLAIN, "If it is running, restart it in your client.\n");
    terminal_print(&screen, stdout);
}

/* Neither --yes nor --review waives anything. */
static int report_findings(const struct reviewing *r)
{
    const struct proposal *p = &r->proposal;
    struct screen screen = terminal_screen(r->in->arena, stdout);
    struct error refusal;
    if (r->in->format == FORMAT_JSON) {
        print_review_json(r, "refused");
    } else {
        review_show_briefly(&screen, p);
        terminal_print(&screen, stdout);
    }
    error_refuse(&refusal, "%s: not approved: %s; mend that, or run this again with --waive",
                 r->subject.name, finding_text(r->in->arena, findings_first_open(p, false)));
    terminal_error(&refusal);
    return STATUS_FINDING;
}

/* A command that is given again beside --review has to be the one that was reviewed. */
static int recall(struct reviewing *r, const char *id, struct error *err)
{
    struct proposal *p = &r->proposal;
    const struct pin *typed = p->pin;
    if (proposal_recall(r->in->arena, id, p, err) < 0)
        return -1;
    if ((r->in->tail.len || typed->source.url) && repeats_draft(r) &&
        strcmp(source_line(r->in->arena, &typed->source),
               source_line(r->in->arena, &p->pin->source)) != 0)
        return error_refuse(err, "%s: the review %s is of another %s", r->subject.name, id,
                            typed->source.url ? "URL" : "command");
    if (typed->kind == SUBJECT_SKILL &&
        (p->pin->kind != SUBJECT_SKILL ||
         strcmp(pin_skill_root(typed)->path, pin_skill_root(p->pin)->path) != 0))
        return error_refuse(err, "%s: the review %s is of another folder", r->subject.name, id);
    return repeats_draft(r) ? 0 : amend_pin(r->in, &r->subject, p->pin, err);
}

/* The signature is made first, so that a key which fails changes nothing. */
static int commit(struct reviewing *r, const char *how, bool was_shown, struct error *err)
{
    const struct proposal *p = &r->proposal;
    struct signature signature = { 0 };
    const char *remark = NULL;
    if (reviewing_check_policy(r, p->pin, err) < 0 || signing_prepare(r, &signature, err) < 0 ||
        proposal_commit(p, &r->log, how, err) < 0 ||
        signing_finish(r, &signature, &remark, err) < 0)
        return -1;
    if (flag_value(r->in, FLAG_DISMISS))
        EACH(host, p->denied)
            denied_forget(&r->subject, *host);
    r->finished = true;
    report_approval(r, was_shown);
    if (remark)
        fprintf(r->in->format == FORMAT_TEXT ? stdout : stderr, "%s\n",
                text_escaped(r->in->arena, str_of(remark)));
    return p->problems.len || findings_first_open(p, true) ? STATUS_FINDING : STATUS_CLEAN;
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
    if (reviewing_check_policy(r, p->pin, err) < 0 || signing_check_flags(r, err) < 0)
        return -1;
    if (ask && !terminal_is_there())
        return error_set(err,
                         "%s: there is no terminal to ask at; pass --yes, or --review with the "
                         "id from `pinlatch %s`",
                         r->subject.name,
                         p->state.file ? str_format(r->in->arena, "diff %s", r->subject.name)
                                       : "add --dry-run");
    if ((id ? secure(r, err) : look_again(r, ask, err)) < 0 || settle(r, err) < 0 ||
        amend_check_rules(r->in->arena, p->pin, err) < 0 || (ask && ask_to_approve(r, err) < 0))
        return -1;
    if (p->pin->kind == SUBJECT_SKILL && findings_first_open(p, false))
        return report_findings(r);
    return commit(r, id ? "review" : ask ? "prompt" : "yes", ask, err);
}
