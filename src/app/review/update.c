#include "app/review/update.h"

#include "app/clients/served.h"
#include "app/review/jobs.h"
#include "app/review/origin.h"
#include "app/review/signing.h"
#include "app/review/stop.h"
#include "core/source/version.h"
#include "trusted/source/freeze.h"

/* A job that has made a proposal answers with these, and then with the proposal's problems. */
enum { ANSWER_ID, ANSWER_UNOBSERVED, ANSWER_PROBLEMS };

static void fail(struct update *u, const struct error *failure)
{
    u->status = UPDATE_UNKNOWN;
    u->failure = *failure;
}

static int begin(struct updates *updates, struct update *u, const struct subject *subject,
                 struct error *err)
{
    const struct proposal *p = &u->review.proposal;
    if (served_review_begin(&u->review, updates->arena, subject, &updates->request, err) < 0)
        return -1;
    u->package = source_package(updates->arena, &p->pin->source);
    u->held = pin_version(updates->arena, p->pin);
    u->status = u->held ? UPDATE_CURRENT : UPDATE_NO_RELEASES;
    if (!u->held || p->state.acceptance == ACCEPTED)
        return 0;
    error_set(err, "%s: its pin is not accepted on this machine, so no index was asked",
              subject->name);
    return error_advise(err, "`pinlatch install %s` reviews it", subject->name);
}

void updates_begin(struct updates *updates, struct arena *arena, const subject_list *subjects,
                   const struct review_request *request)
{
    *updates = (struct updates){ arena, .request = *request };
    EACH(subject, *subjects) {
        struct update *u = ARENA_NEW(arena, struct update);
        struct error err;
        VEC_ADD(arena, &updates->all, u);
        if (begin(updates, u, subject, &err) < 0)
            fail(u, &err);
    }
}

void updates_end(struct updates *updates)
{
    EACH(u, updates->all)
        review_end(&(*u)->review);
}

size_t updates_count(const struct updates *updates, enum update_status status)
{
    size_t count = 0;
    EACH(u, updates->all)
        count += (*u)->status == status;
    return count;
}

/* Runs `work` for each update that has one of the two statuses. Returns the jobs that went well. */
static job_list run_jobs(struct updates *updates, enum update_status status,
                         enum update_status or_status, job_work *work)
{
    job_list jobs = { 0 };
    job_list done = { 0 };
    EACH(u, updates->all)
        if ((*u)->status == status || (*u)->status == or_status)
            VEC_ADD(updates->arena, &jobs, { (*u)->review.subject.name, .context = *u });
    jobs_run(updates->arena, &jobs, work, updates->request.reviewer->progress);
    EACH(job, jobs) {
        if (job->failed)
            fail(job->context, &job->error);
        else
            VEC_ADD(updates->arena, &done, *job);
    }
    return done;
}

/* In a job. The caller shows the progress of all. */
static struct review *review_in_job(void *context)
{
    struct review *r = &((struct update *)context)->review;
    r->launch.progress = NULL;
    return r;
}

static int end_job(struct review *r, int result)
{
    r->outcome = result < 0 ? REVIEW_UNFINISHED : REVIEW_PROPOSED;
    review_end(r);
    return result;
}

static int ask_index(struct arena *arena, void *context, struct strv *answer, struct error *err)
{
    struct review *r = review_in_job(context);
    const char *newest;
    if (review_open_log(r, err) < 0)
        return -1;
    const struct pin *pin = r->proposal.pin;
    if ((pin->source.origin.commit ? origin_newest : freeze_newest)(arena, &r->launch, pin, &newest,
                                                                    err) < 0)
        return end_job(r, error_prefix(err, "%s", r->subject.name));
    if (newest)
        strv_add(arena, answer, newest);
    return end_job(r, 0);
}

void updates_find(struct updates *updates)
{
    job_list done = run_jobs(updates, UPDATE_CURRENT, UPDATE_CURRENT, ask_index);
    EACH(job, done) {
        struct update *u = job->context;
        u->newest = job->answer.len ? job->answer.at[0] : NULL;
        if (!u->newest)
            u->status = UPDATE_NO_RELEASES;
        else if (pin_is_behind(u->review.proposal.pin, u->newest) ||
                 u->review.proposal.state.is_revoked) /* perhaps only for a dependency */
            u->status = UPDATE_BEHIND;
    }
}

static void answer_with(struct arena *arena, const struct proposal *p, struct strv *answer)
{
    strv_add(arena, answer, p->id.text);
    strv_add(arena, answer, str_of(p->unobserved).ptr);
    strv_add_all(arena, answer, p->problems.at);
}

/* Takes up the proposal that a job has kept, and lints it. */
static int take_answer(struct review *r, const struct strv *answer, struct error *err)
{
    struct proposal *p = &r->proposal;
    p->seen.len = p->problems.len = 0;
    if (proposal_recall(r->arena, answer->at[ANSWER_ID], p, err) < 0)
        return -1;
    p->unobserved = *answer->at[ANSWER_UNOBSERVED] ? answer->at[ANSWER_UNOBSERVED] : NULL;
    strv_add_all(r->arena, &p->problems, answer->at + ANSWER_PROBLEMS);
    return review_examine(r, err);
}

static int preview(struct arena *arena, void *context, struct strv *answer, struct error *err)
{
    struct review *r = review_in_job(context);
    if (review_glance(r, err) < 0)
        return end_job(r, -1);
    if (r->proposal.differs)
        answer_with(arena, &r->proposal, answer);
    return end_job(r, 0);
}

void updates_preview(struct updates *updates)
{
    enum review_purpose purpose = updates->request.purpose;
    updates->request.purpose = REVIEW_PREVIEW;
    job_list done = run_jobs(updates, UPDATE_BEHIND, UPDATE_BEHIND, preview);
    updates->request.purpose = purpose;

    EACH(job, done) {
        struct update *u = job->context;
        struct review *r = &u->review;
        struct error err;
        u->status = UPDATE_REVIEWED;
        u->result = STATUS_FINDING;
        r->outcome = REVIEW_PROPOSED;
        if (!job->answer.len) /* an install passes over the newer release, as it cannot run here */
            u->status = UPDATE_CURRENT;
        else if (take_answer(r, &job->answer, &err) < 0 ||
                 proposal_keep(&r->subject, r->proposal.document, &err) < 0)
            fail(u, &err);
    }
    updates->request.update = NULL; /* an approval is of the code that was shown */
}

static int look(struct arena *arena, void *context, struct strv *answer, struct error *err)
{
    struct review *r = review_in_job(context);
    r->proposal.unobserved = NULL;
    r->proposal.problems.len = 0;
    if (stop_lift(&r->subject, false, err) < 0 || review_prepare(r, err) < 0 ||
        review_look(r, err) < 0)
        return end_job(r, -1);
    answer_with(arena, &r->proposal, answer);
    return end_job(r, 0);
}

static int confirm_looked(struct review *r, const struct strv *answer, struct error *err)
{
    struct review_id previewed = r->proposal.id;
    r->outcome = REVIEW_UNFINISHED;
    r->consent = r->request->yes ? CONSENT_YES : CONSENT_PROMPT;
    if (take_answer(r, answer, err) < 0)
        return -1;
    if (r->consent == CONSENT_PROMPT) {
        bool is_as_shown = strcmp(previewed.text, r->proposal.id.text) == 0;
        if ((is_as_shown ? review_resolve_findings(r, err) : review_confirm_approval(r, err)) < 0)
            return -1;
    }
    return 0;
}

static void settle(struct update *u, int result, const struct error *err)
{
    u->result = result;
    u->status = u->review.proposal.differs ? UPDATE_REVIEWED : UPDATE_CURRENT;
    if (result < 0)
        fail(u, err);
}

void updates_approve(struct updates *updates)
{
    job_list done = run_jobs(updates, UPDATE_BEHIND, UPDATE_REVIEWED, look);
    VEC(struct update *) confirmed = { 0 };
    review_list reviews = { 0 };
    struct error why;
    EACH(job, done) {
        struct update *u = job->context;
        if (confirm_looked(&u->review, &job->answer, &why) < 0) {
            settle(u, -1, &why);
            continue;
        }
        VEC_ADD(updates->arena, &confirmed, u);
        VEC_ADD(updates->arena, &reviews, &u->review);
    }

    bool is_signed = reviews_sign(&reviews, &why) == 0;
    EACH(u, confirmed) {
        struct review *r = &(*u)->review;
        struct error err = is_signed ? (struct error){ 0 } : why;
        settle(*u,
               is_signed ? review_conclude(r, &err)
                         : error_prefix(&err, "%s: nothing was approved", r->subject.name),
               &err);
    }
}

static struct update *update_with_review(const struct updates *updates, const char *id)
{
    EACH(u, updates->all) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct json *document;
        struct error ignored;
        if (proposal_read(&scratch, &(*u)->review.subject, id, &document, &ignored) == 0)
            return *u;
    }
    return NULL;
}

int updates_approve_reviewed(struct updates *updates, struct error *err)
{
    struct strv ids = updates->request.review_ids;
    EACH(id, ids) {
        if (update_with_review(updates, *id))
            continue;
        error_refuse(err, "no pin here has a review %s, so nothing was approved", *id);
        return error_advise(err, "run `pinlatch diff --update` again");
    }

    /* The pins that no id names are no part of this. */
    EACH(u, updates->all)
        if ((*u)->review.proposal.state.file)
            (*u)->status = UPDATE_NO_RELEASES;
    EACH(id, ids) {
        struct update *u = update_with_review(updates, *id);
        struct error why;
        if (u->status != UPDATE_NO_RELEASES)
            continue;
        updates->request.review_ids = (struct strv){ id, 1, 1 };
        int result = stop_lift(&u->review.subject, false, &why);
        settle(u, result < 0 ? -1 : review_run(&u->review, &why), &why);
    }
    return 0;
}
