/* `install` takes each pin as it stands, where `approve` looks afresh. It starts no subject. */
#include "app/report/findings.h"
#include "app/report/review.h"
#include "app/report/terminal.h"
#include "app/review/code.h"
#include "app/review/findings.h"
#include "app/review/install_needs.h"
#include "app/review/questions.h"
#include "app/review/skill.h"
#include "base/text.h"
#include "trusted/launch/verify.h"
#include "trusted/source/command.h"

struct outcome {
    const char *status; /* "installed", "ready", "not-accepted", "refused" or "error" */
    const char *signer, *review;
    bool local, has_quarantine;
    struct strv needs;
    struct error error;
};

static bool lacks_packages(const struct reviewing *r, const struct pin *pin)
{
    struct error ignored;
    for (enum runtime kind = 0; kind < RUNTIMES; kind++) {
        const struct packages *packages = &pin->skill.packages[kind];
        if (packages_are_frozen(packages) &&
            store_verify(&r->in->places, &r->in->limits, &packages->frozen.tree, &ignored) < 0)
            return true;
    }
    return false;
}

/* Checks the pin's folders against their digests, and stores those that match. Fetches nothing. */
static int check_folders(struct reviewing *r, const struct pin *pin, struct error *err)
{
    struct pin folders = { .name = pin->name,
                           .source.link = pin->source.link,
                           .code.roots = pin->code.roots };
    struct verified verified;
    if (code_verify(r->in->arena, &r->launch, &folders, &verified, err) < 0)
        return error_prefix(err, "%s", pin->name);
    return 0;
}

/* The scan in a pin that is new here is only its author's word, so it is repeated. */
static int fetch(struct reviewing *r, const struct pin *pin, bool is_new, struct error *err)
{
    struct arena *arena = r->in->arena;
    struct verified verified;
    if (reviewing_open_log(r, err) < 0)
        return -1;
    if (code_secure(arena, &r->launch, pin, err) < 0 ||
        (pin->kind == SUBJECT_SKILL && (is_new || lacks_packages(r, pin)) &&
         skill_secure(arena, &r->launch, pin, err) < 0) ||
        code_verify(arena, &r->launch, pin, &verified, err) < 0)
        return error_prefix(err, "%s", pin->name);
    return 0;
}

static int install_honoured(struct reviewing *r, struct outcome *out, struct error *err)
{
    const struct pin_state *state = &r->proposal.state;
    const struct honoured *honoured;
    out->status = "ready";
    out->signer = state->signer;
    out->local = state->local;
    if (flag_value(r->in, FLAG_DRY_RUN) || state->accepted->settings.dev_until)
        return 0;
    if (pin_honour(r->in->arena, &r->subject, &honoured, err) < 0)
        return -1;
    return fetch(r, honoured_pin(honoured), false, err);
}

static bool file_quarantines(const struct proposal *p, const struct item *item)
{
    const struct item *listed = catalog_match(&p->state.file->words.catalog, item);
    return listed && listed->quarantined;
}

/* The linter here may hold back more than the pin's author did, but lets nothing out. */
static int propose(struct reviewing *r, struct error *err)
{
    struct arena *arena = r->in->arena;
    struct proposal *p = &r->proposal;
    struct catalog judged = { 0 };
    if (source_check_credentials(arena, p->pin, err) < 0)
        return error_prefix(err, "%s", r->subject.name);
    if (check_folders(r, p->pin, err) < 0 ||
        findings_collect(arena, &(struct lint_allowlist){ 0 }, p, err) < 0)
        return -1;
    EACH(item, p->judged)
        if (!file_quarantines(p, item))
            VEC_ADD(arena, &judged, *item);
    p->judged = judged;
    EACH(item, p->pin->words.catalog)
        item->quarantined |= file_quarantines(p, item);
    EACH(finding, p->findings)
        if (finding->item.definition && file_quarantines(p, &finding->item))
            finding->is_new = false;
    propose_unchanged(arena, p);
    return 0;
}

static bool was_reviewed(const struct reviewing *r)
{
    EACH(use, r->in->flags)
        if (use->flag == FLAG_REVIEW && strcmp(use->value, r->proposal.id.text) == 0)
            return true;
    return false;
}

static void show(const struct reviewing *r, void (*how)(struct screen *, const struct proposal *))
{
    struct screen screen = terminal_screen(r->in->arena, stdout);
    if (r->in->format != FORMAT_TEXT)
        return;
    screen_end_line(&screen);
    how(&screen, &r->proposal);
    terminal_print(&screen, stdout);
}

/* Sets `how`, as the evidence has it. */
static int get_consent(struct reviewing *r, const char **how, struct error *err)
{
    const char *name = r->subject.name;
    const char *why = r->proposal.state.signing.why;
    *how = was_reviewed(r) ? "review" : flag_value(r->in, FLAG_YES) ? "yes" : NULL;
    if (*how) {
        show(r, review_show_briefly);
        return 0;
    }
    if (flag_value(r->in, FLAG_REVIEW))
        return error_refuse(
            err,
            "%s: no --review is of this pin as it is now; run `pinlatch install --dry-run` again",
            name);
    if (!terminal_is_there())
        return error_set(
            err,
            "%s: %s%sthere is no terminal to ask at; pass --yes, or --review with the id "
            "from `pinlatch install --dry-run`",
            name, why ? why : "", why ? ", and " : "");
    if (why)
        fprintf(stderr, "%s: %s\n", name, text_escaped(r->in->arena, str_of(why)));
    *how = "prompt";
    return ask_to_approve(r, err);
}

static int install_new(struct reviewing *r, struct outcome *out, struct error *err)
{
    struct proposal *p = &r->proposal;
    const char *name = r->subject.name;
    const char *how;
    if (p->state.signing.status == SIGNATURE_BROKEN)
        return error_refuse(err, "%s: %s; restore it, or review it with `pinlatch approve %s`",
                            name, p->state.signing.why, name);
    if (propose(r, err) < 0)
        return -1;
    out->review = str_dup(r->in->arena, str_of(p->id.text));
    if (flag_value(r->in, FLAG_DRY_RUN)) {
        show(r, review_show);
        out->status = "not-accepted";
        return 0;
    }
    if (get_consent(r, &how, err) < 0)
        return -1;
    if (p->pin->kind == SUBJECT_SKILL && findings_first_open(p, false))
        return error_refuse(err, "%s: not accepted: %s; `pinlatch approve %s --waive` settles that",
                            name, finding_text(r->in->arena, findings_first_open(p, false)), name);

    /* What was settled otherwise here is this machine's own, and leaves the checkout clean. */
    struct digest ours = pin_digest(p->pin);
    struct digest theirs = pin_digest(p->state.file);
    out->local = p->local = !digest_match(&ours, &theirs);
    out->has_quarantine = findings_first_open(p, true);
    out->status = "installed";
    if (reviewing_check_policy(r, p->pin, err) < 0 || fetch(r, p->pin, true, err) < 0)
        return -1;
    return proposal_commit(p, &r->log, how, err);
}

static struct outcome install_one(struct invocation *in, const struct subject *subject,
                                  const entry_list *entries)
{
    AUTO_REVIEWING struct reviewing r = REVIEWING_NONE;
    struct outcome out = { 0 };
    const struct pin_state *state = &r.proposal.state;
    int status = reviewing_begin(&r, in, subject, &out.error);
    if (status == 0 && !state->file)
        status = error_set(&out.error, "%s: its pin has gone", subject->name);
    if (status < 0 || reviewing_refuse_forbidden(&r, &out.error) < 0 ||
        (state->acceptance == ACCEPTED ? install_honoured : install_new)(&r, &out, &out.error) < 0)
        return (struct outcome){ .status = out.error.refusal ? "refused" : "error",
                                 .error = out.error };
    r.finished = true;
    out.needs = install_needs(in->arena, subject, r.proposal.pin, entries);
    if (r.proposal.pin->source.url && !out.needs.len && r.log.chain.fd >= 0 &&
        !flag_value(in, FLAG_DRY_RUN))
        install_need_login(in->arena, &r.launch, r.proposal.pin, &out.needs);
    out.error = (struct error){ 0 };
    return out;
}

static void write_outcome(struct json_writer *w, const struct subject *subject,
                          const struct outcome *outcome)
{
    json_open(w, NULL, '{');
    json_put_text(w, "name", subject->name);
    json_put_text(w, "status", outcome->status);
    json_put_text(w, "path", subject->pin_path);
    json_put_text(w, "review", outcome->review);
    json_put_text(w, "signer", outcome->signer);
    json_put_bool(w, "local", outcome->local);
    json_put_list(w, "needs", &outcome->needs);
    if (*outcome->error.text)
        json_put_text(w, "error", outcome->error.text);
    json_close(w, '}');
}

static void print_outcome(struct arena *arena, const char *name, const struct outcome *outcome)
{
    if (strcmp(outcome->status, "not-accepted") == 0)
        printf("To accept exactly this: pinlatch install %s --review %s\n", name, outcome->review);
    else
        printf("%s: %s%s%s%s\n", name, outcome->status,
               outcome->local ? ", as approved for this machine only" : "",
               outcome->signer ? ", signed by " : "", text_escaped(arena, str_of(outcome->signer)));
    EACH(need, outcome->needs)
        printf("  It needs %s\n", text_escaped(arena, str_of(*need)));
    fflush(stdout);
}

static int run(struct invocation *in, struct error *err)
{
    struct json_writer w = json_indented(in->arena);
    subject_list subjects = { 0 };
    bool any_finding = false;
    bool any_error = false;
    if (reviewing_choose_subjects(in, &subjects, err) < 0)
        return -1;
    struct discovery found = discover(in->arena, &in->places, SCOPE_PROJECT | SCOPE_USER);
    json_open(&w, NULL, '{');
    json_open(&w, "subjects", '[');
    EACH(subject, subjects) {
        struct outcome outcome = install_one(in, subject, &found.entries);
        any_finding |= outcome.error.refusal || outcome.has_quarantine;
        any_error |= *outcome.error.text != '\0';
        write_outcome(&w, subject, &outcome);
        if (*outcome.error.text)
            terminal_error(&outcome.error);
        else if (in->format == FORMAT_TEXT)
            print_outcome(in->arena, subject->name, &outcome);
    }
    json_close(&w, ']');
    json_close(&w, '}');
    if (in->format == FORMAT_JSON)
        print_json(&w);
    else if (!subjects.len)
        puts("There are no pins here to install. `pinlatch init` makes some.");
    return any_finding ? STATUS_FINDING : any_error ? STATUS_ERROR : STATUS_CLEAN;
}

const struct command install_command = {
    .name = "install",
    .usage = "[NAME…]",
    .summary = "on a new machine: review the pins, fetch their code, verify it",
    .description =
        "Shows each pin that this machine has not accepted, and asks. One that an allowed signer\n"
        "has signed needs no answer. Then fetches exactly the packages that the pin lists, and\n"
        "checks all of its code against its digests. It starts no server. Exits 1 if a pin was\n"
        "refused, and otherwise 2 if one could not be installed; the others are installed.",
    .example = "pinlatch install",
    .most = SIZE_MAX,
    .flags = FLAGS(FLAG_YES, FLAG_REVIEW, FLAG_DRY_RUN, FLAG_FORMAT, FLAG_LIMIT),
    .run = run,
};
