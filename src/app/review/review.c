/* The review workflow. A proposal starts as the pin in force, or as a draft if there is no pin, and
 * is amended as the request says. From there it takes one of three ways:
 *
 *   preview    `diff`, `check` and `add --dry-run`. Gather the code, observe the server, lint,
 *              and keep the proposal under its review id. Nobody is asked, so nothing is confirmed:
 *              a pin file that is not accepted is neither fetched nor started, and any launch but
 *              the honoured one is sandboxed, with no network, writes or secrets.
 *
 *   afresh     `add` and `approve`. Offer to grant what was denied, gather the code, confirm the
 *              launch, observe the server with its real grants, collect and resolve the findings,
 *              confirm the approval, and commit. --yes stands in for the two confirmations only.
 *
 *   by id      --review. Recall the kept proposal, refuse it if the pin has moved on, see that the
 *              store has exactly its code, collect the findings, and commit. No server is started.
 *
 * The policy is checked before anything is fetched or started, and again before the commit. Only
 * the commit changes what is in force. An open finding leaves a server's item in quarantine, but
 * blocks a skill, which cannot be approved in part. install.c has a fourth way, which takes a pin
 * file as it stands. */
#include "app/review/review.h"

#include "app/plugin/plugin.h"
#include "app/review/amend.h"
#include "app/review/command.h"
#include "app/review/origin.h"
#include "app/review/signing.h"
#include "base/file.h"
#include "base/path.h"
#include "trusted/evidence/events.h"
#include "trusted/source/command.h"
#include "trusted/source/recipes.h"
#include "trusted/state/denied.h"

#define MENDING_ROUNDS_MAX 3

int review_find_subjects(struct arena *arena, const struct places *places, const struct strv *names,
                         subject_list *out, struct error *err)
{
    if (!names->len)
        return subjects_list(arena, places, out, err);
    EACH(name, *names) {
        struct subject subject;
        if (subject_find(arena, places, *name, &subject, err) < 0)
            return -1;
        VEC_ADD(arena, out, subject);
    }
    return 0;
}

int review_begin(struct review *r, struct arena *arena, const struct subject *subject,
                 const struct review_request *request, struct error *err)
{
    *r = (struct review){ arena, request, *subject, .log = EVIDENCE_CLOSED };
    r->launch = (struct launch){ &r->subject, request->limits, &r->log,
                                 .progress = request->reviewer->progress };
    if (proposal_begin(arena, &r->subject, request->pin, &r->proposal, err) < 0)
        return -1;
    r->proposal.reason = request->reason;
    if (request->pin == PIN_NEW)
        return draft_from_request(arena, request, &r->subject, r->proposal.pin, err);
    return 0;
}

void review_end(struct review *r)
{
    bool ok = r->outcome == REVIEW_PROPOSED || r->outcome == REVIEW_APPROVED;
    evidence_seal(&r->log, ok ? "ok" : "failed");
}

int review_open_log(struct review *r, struct error *err)
{
    if (r->log.chain.fd < 0 && evidence_open(&r->log, &r->subject, r->request->run_name, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    return 0;
}

/* What is revoked is left for later, since the review may be about to replace it. */
static int check_rules(const struct review *r, const struct pin *pin, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct policy policy;
    if (policy_read(&scratch, r->subject.places, &policy, err) < 0 ||
        policy_check_rules(&policy, &r->subject, pin, r->proposal.local, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    return 0;
}

static int check_revoked(const struct review *r, const struct pin *pin, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct policy policy;
    if (policy_read(&scratch, r->subject.places, &policy, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    if (policy_check_revoked(&policy, pin, err) == 0)
        return 0;
    revoked_advise(&r->subject, pin, err);
    if (r->log.chain.fd >= 0)
        record_launch_refusal(r->launch.log, err);
    return error_prefix(err, "%s", r->subject.name);
}

int review_check_policy(const struct review *r, const struct pin *pin, struct error *err)
{
    return check_revoked(r, pin, err) < 0 ? -1 : check_rules(r, pin, err);
}

/* For the code that has just been gathered. A folder's packages and servers are still the old ones.
 * So are the definitions, which only another launch or a remote server is likely to change. */
static int check_gathered(const struct review *r, struct error *err)
{
    struct pin known = *r->proposal.pin;
    memset(known.skill.packages, 0, sizeof(known.skill.packages));
    known.plugin.servers.len = 0;
    if (pin_is_remote(&known) || !r->proposal.start ||
        !pin_same_launch(r->proposal.start, r->proposal.pin))
        known.words.catalog.len = 0;
    return check_revoked(r, &known, err);
}

/* For the pin under review, while its scan may still be that of its earlier files. */
static int check_policy_before_scan(const struct review *r, struct error *err)
{
    struct pin unscanned = *r->proposal.pin;
    unscanned.skill.scan.observed.len = 0;
    return check_rules(r, &unscanned, err);
}

int review_refuse_forbidden(const struct review *r, struct error *err)
{
    if (r->proposal.state.forbidden)
        return error_refuse(err, "%s: %s", r->subject.name, r->proposal.state.forbidden);
    return 0;
}

/* Stores the code as it is now, and fetches packages where that is due. */
static int fetch_code(struct review *r, struct error *err)
{
    const struct review_request *request = r->request;
    const struct amendments *amendments = &request->amendments;
    struct pin *pin = r->proposal.pin;
    struct gathering how = { request->update, .approving = request->purpose == REVIEW_APPROVE,
                             .recalls = r->recalls };

    if (check_policy_before_scan(r, err) < 0)
        return -1;
    if (review_open_log(r, err) < 0)
        return -1;
    if (pin->kind == SUBJECT_SKILL && how.update && *how.update && !pin->source.origin.commit)
        return error_set(err,
                         "%s: a skill has no version; --update alone resolves its packages again",
                         pin->name);
    if ((pin->kind == SUBJECT_SKILL && origin_gather(r, err) < 0) ||
        gather_code(r->arena, &r->launch, &how, pin, err) < 0)
        return error_prefix(err, "%s", pin->name);
    if (check_gathered(r, err) < 0)
        return -1;
    if (pin->kind == SUBJECT_SERVER)
        return 0;

    /* A skill's files say which packages and grants it needs, and the policy covers both. */
    how.fetch = request->purpose != REVIEW_CHECK;
    how.scripts = amendments_have(amendments, AMEND_INSTALL_SCRIPTS);
    if (!pin->settings.dev_until) {
        how.propose_folder = !amendments_grant(amendments, GRANT_READ) &&
                             !amendments_grant(amendments, GRANT_WRITE) &&
                             !amendments_grant(amendments, GRANT_PROJECT);
        how.propose_hosts = !amendments_grant(amendments, GRANT_NET);
        how.propose_exec = may_propose_exec(r->subject.places);
    }
    if (amendments_apply_packages(r->arena, amendments, &r->subject, pin, err) < 0)
        return -1;
    if (check_policy_before_scan(r, err) < 0)
        return -1;
    if (gather_skill(r->arena, &r->launch, &how, &r->proposal, err) < 0)
        return error_prefix(err, "%s", pin->name);
    amendments_revoke_again(r->arena, amendments, &r->subject, pin);
    return check_rules(r, pin, err);
}

/* Nothing of a skill is run for a review. An approval has confirmed the launch by now. */
static int observe_server(struct review *r, struct error *err)
{
    struct observing how = { .confirmed = r->request->purpose == REVIEW_APPROVE,
                             .dismiss = r->request->dismiss };
    if (pin_is_folder(r->proposal.pin))
        return plugin_observe_servers(r, how, err);
    return propose_observed(r->arena, &r->launch, how, &r->proposal, err);
}

/* Amendments that name an item or a finding have had to wait until those are known. */
static int complete_proposal(struct review *r, struct error *err)
{
    const struct review_request *request = r->request;
    struct proposal *p = &r->proposal;

    if (amendments_apply_items(r->arena, &request->amendments, &r->subject, p->pin, err) < 0)
        return -1;
    /* A pin file that is not accepted is still shown. */
    if ((!p->state.file || p->state.acceptance == ACCEPTED) && check_revoked(r, p->pin, err) < 0)
        return -1;
    p->releases = request->may_release && !request->review_ids.len;
    if (findings_lint(r->arena, &request->limits, &request->linting, p, err) < 0)
        return -1;
    if (amendments_apply_waivers(r->arena, &request->amendments, p, err) < 0)
        return -1;
    propose_unchanged(r->arena, p);
    propose_scanned(r->arena, &request->limits, p);
    return 0;
}

/* The npm or uv beside a command's npx or uvx is trusted as the user's own tool, and is asked for
 * its settings outside the sandbox. Until the command is confirmed, only PATH can vouch for that
 * tool. */
static int refuse_foreign_runner(const struct review *r, struct error *err)
{
    const struct source *source = &r->proposal.pin->source;
    const char *named;
    if (!source_has_packages(source) || !strpbrk(source->command.at[0], "/$"))
        return 0;
    if (portable_expand(r->arena, &r->subject.machine, source->command.at[0], &named, err) < 0)
        return error_prefix(err, "%s", r->subject.name);

    const char *own =
        path_which(r->arena, path_base(named), machine_variable(&r->subject.machine, "PATH"));
    const char *folder;
    if (own && path_resolve(r->arena, path_parent(r->arena, own), &folder, err) == 0 &&
        strcmp(folder, path_parent(r->arena, named)) == 0)
        return 0;
    return error_refuse(err, "%s: a dry run uses only the %s that is on PATH, which %s is not",
                        r->subject.name, path_base(named), named);
}

/* What the server was denied is often why it cannot be listed, so `diff` still shows that. */
static int preview_denials_alone(struct review *r, const struct error *failure)
{
    struct proposal *p = &r->proposal;
    propose_unchanged(r->arena, p);
    if (r->request->purpose != REVIEW_PREVIEW || !p->offers.len)
        return -1;
    p->unobserved = str_dup(r->arena, str_of(failure->text));
    p->differs = false;
    r->failure = failure;
    r->outcome = REVIEW_UNLISTED;
    return failure->refusal ? STATUS_FINDING : STATUS_ERROR;
}

static int preview(struct review *r, struct error *err)
{
    struct proposal *p = &r->proposal;
    bool is_new = !p->state.file;

    if (r->request->purpose == REVIEW_CHECK && review_refuse_forbidden(r, err) < 0)
        return -1;
    if (is_new && refuse_foreign_runner(r, err) < 0)
        return -1;

    /* A pin file that is not accepted may be a stranger's, and is shown as it stands. */
    if (is_new || p->state.acceptance == ACCEPTED) {
        if (plugin_draft(r, err) < 0 || fetch_code(r, err) < 0)
            return -1;
        if (observe_server(r, err) < 0)
            return is_new ? -1 : preview_denials_alone(r, err);
    } else {
        propose_as_filed(r->arena, &r->request->limits, p);
    }
    if (complete_proposal(r, err) < 0)
        return -1;

    if (p->differs && proposal_keep(&r->subject, p->document, err) < 0)
        return -1;
    r->outcome = REVIEW_PROPOSED;
    return p->differs ? STATUS_FINDING : STATUS_CLEAN;
}

static bool confirm(const struct review *r, enum review_question question)
{
    return r->request->reviewer->confirm(r, question, NULL);
}

static int declined(const struct review *r, struct error *err)
{
    error_refuse(err, "%s: not approved; nothing has changed", r->subject.name);
    return error_because(err, ERR_DECLINED);
}

static int confirm_start(struct review *r, struct error *err)
{
    const struct proposal *p = &r->proposal;
    const struct packages *packages = p->pin->skill.packages;

    /* A skill is not started, but the packages in a stranger's pin may run their install scripts.
     */
    bool runs_unapproved =
        p->state.file && p->state.acceptance != ACCEPTED &&
        (packages[RUNTIME_PYTHON].frozen.scripts || packages[RUNTIME_NODE].frozen.scripts);
    if (p->pin->kind == SUBJECT_SERVER)
        runs_unapproved = !proposal_launch_is_honoured(p);
    if (p->pin->plugin.servers.len) {
        struct digest drafted = pin_digest(p->pin);
        runs_unapproved =
            p->state.acceptance != ACCEPTED || !digest_match(&drafted, &p->state.accepted_digest);
    }
    if (r->consent != CONSENT_PROMPT || !runs_unapproved)
        return 0;
    if (p->state.acceptance == ACCEPTED) {
        r->new_code = code_changes(r->arena, &r->subject, p->state.accepted, p->pin);
        propose_scanned(r->arena, &r->request->limits, &r->proposal);
    }
    r->request->reviewer->show(r, VIEW_LAUNCH);
    return confirm(r, QUESTION_START) ? 0 : declined(r, err);
}

/* A server that will not start may have been denied what it needs, one thing after another. */
static int observe_and_mend(struct review *r, struct error *err)
{
    for (size_t round = 0;; round++) {
        denial_list before = denied_read(r->arena, &r->subject);
        int status = observe_server(r, err);
        denial_list fresh = review_denied_since(r, &before);
        if (status == 0) {
            review_forget_probes(r, &fresh, &before);
            return 0;
        }
        r->failure = err;
        int granted = round < MENDING_ROUNDS_MAX ? review_offer(r, &fresh, err) : 0;
        r->failure = NULL;
        if (granted < 0)
            return -1;
        if (!granted)
            return review_blame_denials(r, &fresh, err);
        if (fetch_code(r, err) < 0) /* a write may have taken a file out of the code */
            return -1;
    }
}

static int look_afresh(struct review *r, struct error *err)
{
    bool accepted = r->proposal.state.acceptance == ACCEPTED;
    denial_list denials = denied_read(r->arena, &r->subject);

    /* What is kept under a new pin's name may be of quite another command. */
    if (r->proposal.state.file && review_offer(r, &denials, err) < 0)
        return -1;

    if (plugin_draft(r, err) < 0)
        return -1;

    /* For an accepted pin, gather first, so that the user sees the new code before it starts. */
    if (accepted && fetch_code(r, err) < 0)
        return -1;
    if (confirm_start(r, err) < 0)
        return -1;

    /* Any other pin may be a stranger's. Fetch nothing for it until the user has agreed. */
    if (!accepted && fetch_code(r, err) < 0)
        return -1;
    if (observe_and_mend(r, err) == 0)
        return 0;

    /* A no leaves the error as it is: it says how to log in later. */
    if (err->reason != ERR_LOGIN_REQUIRED || r->consent != CONSENT_PROMPT ||
        !confirm(r, QUESTION_LOGIN))
        return -1;
    if (r->request->reviewer->log_in(r, err) < 0)
        return -1;
    return observe_server(r, err);
}

/* Whether `add --review` was given the command, folder or URL again, and with it the same flags. */
static bool repeats_draft(const struct review_request *request)
{
    return request->pin == PIN_NEW &&
           (request->command.len || request->skill_folder || request->amendments.url);
}

/* Takes up the kept proposal. A draft that is given again has to be the draft that was reviewed. */
static int recall(struct review *r, struct error *err)
{
    const struct review_request *request = r->request;
    const char *id = request->review_ids.at[request->review_ids.len - 1];
    const struct pin *draft = r->proposal.pin;

    if (proposal_recall(r->arena, id, &r->proposal, err) < 0)
        return -1;
    struct pin *kept = r->proposal.pin;
    const char *other = NULL;
    if (pin_is_folder(draft)) {
        if (kept->kind != draft->kind ||
            (repeats_draft(request) &&
             !str_is(str_of(draft->plugin.folder), kept->plugin.folder)) ||
            strcmp(pin_skill_root(draft)->path, pin_skill_root(kept)->path) != 0)
            other = "folder";
    } else if (repeats_draft(request) && strcmp(source_line(r->arena, &draft->source),
                                                source_line(r->arena, &kept->source)) != 0) {
        other = pin_is_remote(draft) ? "URL" : "command";
    }
    if (other)
        return error_refuse(err, "%s: the review %s is of another %s", r->subject.name, id, other);
    if (repeats_draft(request))
        return 0;
    return amendments_apply(r->arena, &request->amendments, &r->subject, kept, err);
}

int review_resolve_findings(struct review *r, struct error *err)
{
    struct proposal *p = &r->proposal;
    struct settings *settings = &p->pin->settings;

    EACH(finding, p->findings) {
        if (!finding_is_due(p, finding))
            continue;
        const struct item *item = &finding->item;
        enum resolution resolution = r->request->reviewer->resolve(r, finding);
        if (resolution == RESOLUTION_WAIVE) {
            strv_add_once(r->arena, &settings->waived, finding->lint.id);
        } else if (!item->definition) {
            return declined(r, err); /* a skill cannot be pinned with an open finding */
        } else if (resolution != RESOLUTION_NONE) {
            struct strv *list =
                resolution == RESOLUTION_BARE ? &settings->bare : &settings->withheld;
            strv_add_once(r->arena, list, item_label(r->arena, item->kind, item->name));
            strv_sort(list);
        }
        findings_apply_settings(p);
    }
    strv_sort(&settings->waived);
    propose_unchanged(r->arena, p);
    return 0;
}

int review_confirm_approval(struct review *r, struct error *err)
{
    if (r->proposal.differs)
        r->request->reviewer->show(r, VIEW_CHANGES);
    if (review_resolve_findings(r, err) < 0)
        return -1;
    if (r->proposal.differs && !confirm(r, QUESTION_APPROVE))
        return declined(r, err);
    return 0;
}

static int commit(struct review *r, struct error *err)
{
    const struct proposal *p = &r->proposal;

    if (review_check_policy(r, p->pin, err) < 0)
        return -1;

    /* The pin file's signature is made first, so that a key which fails changes nothing. */
    if (!r->signature && reviews_sign(&(review_list){ &r, 1, 1 }, err) < 0)
        return error_prefix(err, "%s: nothing was approved", r->subject.name);
    if (!p->state.accepted &&
        recipes_carry_data(r->arena, &r->subject, p->pin, &r->copied, err) < 0)
        return error_prefix(err, "%s: nothing was approved", r->subject.name);
    if (proposal_commit(p, &r->log, r->consent, err) < 0)
        return -1;
    if (review_update_signature(r, err) < 0)
        return -1;

    if (plugin_publish(&r->subject, p->pin, &r->request->limits, err) < 0)
        return -1;
    if (origin_place(&r->launch, p->pin, err) < 0)
        return error_prefix(err, "%s: approved, but not put in place", r->subject.name);

    review_forget_settled(r);
    r->outcome = REVIEW_APPROVED;
    return p->problems.len || findings_first_open(p, true) ? STATUS_FINDING : STATUS_CLEAN;
}

/* Refuses what is bound to fail, before anything is fetched, started or asked. */
static int check_approvable(const struct review *r, struct error *err)
{
    const struct proposal *p = &r->proposal;
    const char *name = r->subject.name;

    if (source_check_credentials(r->arena, p->pin, err) < 0)
        return error_prefix(err, "%s", name);
    if (check_policy_before_scan(r, err) < 0)
        return -1;
    if (r->request->signing_key && r->subject.plugin)
        return error_set(err,
                         "%s: its plugin's pin is what is signed; run `pinlatch approve %s --sign`",
                         name, r->subject.plugin->name);
    if (r->request->signing_key && p->local)
        return error_set(err,
                         "%s: --sign is for the pin file, and this approval is for one machine; "
                         "use --shared",
                         name);
    if (r->consent == CONSENT_PROMPT && !r->request->reviewer->is_present()) {
        error_set(err, "%s: there is no terminal to ask at", name);
        if (!p->state.file)
            return error_advise(err, "pass --yes, or --review with the id that --dry-run prints");
        return error_advise(err, "pass --yes, or --review with the id from `pinlatch diff %s`",
                            name);
    }
    return 0;
}

int review_foresee(const struct review *r, struct strv *to_waive, struct error *err)
{
    struct review unlogged = *r;
    struct pin *pin = pin_copy(r->arena, r->proposal.pin);
    unlogged.log.chain.fd = -1;
    EACH(finding, r->proposal.findings) {
        if (!finding_blocks(&r->proposal, finding))
            continue;
        strv_add_once(r->arena, to_waive, finding->lint.id);
        strv_add_once(r->arena, &pin->settings.waived, finding->lint.id);
    }
    if (source_check_credentials(r->arena, pin, err) < 0 ||
        check_value_rules(r->arena, pin, err) < 0)
        return -1;
    return review_check_policy(&unlogged, pin, err);
}

int review_take_up(struct review *r, struct error *err)
{
    struct proposal *p = &r->proposal;
    r->consent = CONSENT_REVIEW_ID;
    if (recall(r, err) < 0 || check_approvable(r, err) < 0)
        return -1;
    if (amendments_change_code(&r->request->amendments) && !repeats_draft(r->request))
        return error_set(err, "%s: --review pins the code that was shown, so no flag may change it",
                         r->subject.name);
    if (origin_restore(r, p->pin, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    if (review_open_log(r, err) < 0 || plugin_take_files(r, p->pin, err) < 0)
        return -1;
    if (gather_exactly(r->arena, &r->launch, p->pin, true, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    return 0;
}

static int begin_afresh(struct review *r, struct error *err)
{
    struct proposal *p = &r->proposal;
    r->consent = r->request->yes ? CONSENT_YES : CONSENT_PROMPT;
    /* A draft has its amendments already. */
    if (p->state.file && amend_pin(r->arena, r->request, &r->subject, p->pin, err) < 0)
        return -1;
    return check_approvable(r, err) < 0 ? -1 : look_afresh(r, err);
}

static int approve(struct review *r, struct error *err)
{
    if ((r->request->review_ids.len ? review_take_up : begin_afresh)(r, err) < 0)
        return -1;
    if (review_examine(r, err) < 0)
        return -1;
    if (r->consent == CONSENT_PROMPT && review_confirm_approval(r, err) < 0)
        return -1;
    return review_conclude(r, err);
}

int review_prepare(struct review *r, struct error *err)
{
    r->consent = CONSENT_YES; /* the roster asks, so that these steps do not */
    if (r->proposal.state.file &&
        amendments_apply(r->arena, &r->request->amendments, &r->subject, r->proposal.pin, err) < 0)
        return -1;
    return plugin_draft(r, err) < 0 ? -1 : check_approvable(r, err);
}

int review_look(struct review *r, struct error *err)
{
    if (look_afresh(r, err) < 0)
        return -1;
    propose_unchanged(r->arena, &r->proposal);
    return proposal_keep(&r->subject, r->proposal.document, err);
}

int review_glance(struct review *r, struct error *err)
{
    if (fetch_code(r, err) < 0 || observe_server(r, err) < 0)
        return -1;
    return r->proposal.differs ? proposal_keep(&r->subject, r->proposal.document, err) : 0;
}

int review_examine(struct review *r, struct error *err)
{
    if (complete_proposal(r, err) < 0)
        return -1;
    return check_value_rules(r->arena, r->proposal.pin, err);
}

int review_conclude(struct review *r, struct error *err)
{
    /* Consent that was given beforehand waives nothing. */
    if (pin_is_folder(r->proposal.pin) && findings_first_open(&r->proposal, false)) {
        r->outcome = REVIEW_BLOCKED;
        return STATUS_FINDING;
    }
    return review_open_log(r, err) < 0 ? -1 : commit(r, err);
}

int review_run(struct review *r, struct error *err)
{
    if (r->request->purpose == REVIEW_APPROVE)
        return approve(r, err);
    return preview(r, err);
}

int review_remove(struct arena *arena, const struct places *places, const char *name,
                  struct subject *subject, const char **kept_home, struct error *err)
{
    if (subject_find(arena, places, name, subject, err) < 0) {
        struct error ignored;
        if (err->reason != ERR_NO_PIN || subject_place(arena, places, name, subject, &ignored) < 0)
            return -1;
        /* A pin whose file was deleted by hand is still accepted, and must be removable too. */
        if (pin_is_forgotten(subject))
            return -1;
    }
    AUTO_CLOSE int lock = pin_lock(subject, err);
    if (lock < 0 || pin_remove(arena, subject, kept_home, err) < 0)
        return error_prefix(err, "%s", name);
    record_removal(subject);
    return 0;
}
