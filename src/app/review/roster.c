#include "app/review/roster.h"

#include <sys/file.h>

#include "app/report/roster.h"
#include "app/review/fetched.h"
#include "base/file.h"
#include "base/path.h"
#include "trusted/launch/program.h"
#include "trusted/state/collect.h"

int roster_lock(const struct places *places, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *folder = path_join(&scratch, places->state, "roster");
    if (places_make(places, folder, err) < 0)
        return -1;
    int lock = dir_lock(folder, LOCK_EX | LOCK_NB, err);
    if (lock >= 0)
        return lock;
    roster_show_wait();
    return dir_lock(folder, LOCK_EX, err);
}

static struct roster_row *add_row(struct roster *roster, const char *name)
{
    struct roster_row *row = ARENA_NEW(roster->arena, struct roster_row);
    row->roster = roster;
    row->name = name;
    row->review = (struct review)REVIEW_NONE;
    VEC_ADD(roster->arena, &roster->rows, row);
    return row;
}

struct roster_row *roster_add(struct roster *roster, const struct subject *subject,
                              const struct review_request *request)
{
    struct roster_row *row = add_row(roster, subject->name);
    row->request = *request;
    if (review_begin(&row->review, roster->arena, subject, &row->request, &row->error) < 0)
        row->state = ROW_FAILED;
    return row;
}

struct roster_row *roster_add_choice(struct roster *roster, const char *name, const char *about)
{
    struct roster_row *row = add_row(roster, name);
    row->about = about;
    return row;
}

void roster_fail(struct roster_row *row, const struct error *err)
{
    row->state = ROW_FAILED;
    row->error = *err;
}

static const struct pin *find_approved(struct roster *roster, const struct proposal *p,
                                       bool inherits)
{
    if (!roster->approved.arena) {
        roster->approved.arena = roster->arena;
        precedents_read(&roster->approved, roster->places);
    }
    return precedents_find(&roster->approved, p, inherits);
}

void roster_recognise(struct roster *roster, struct roster_row *row)
{
    const struct pin *precedent = find_approved(roster, &row->review.proposal, false);
    if (precedent && precedent_settles(precedent, &row->review.proposal))
        row->precedent = precedent;
}

/* Returns whether the user agrees, or has no need to. */
static bool put_to_user(struct roster *roster, enum roster_stage stage)
{
    size_t waiting = 0;
    EACH(it, roster->rows) {
        struct roster_row *row = *it;
        if (row->state != ROW_WAITING || row->is_quiet)
            continue;
        row->number = row->number ? row->number : ++roster->numbered;
        waiting++;
    }
    if (roster->numbered)
        roster_show(roster, stage, roster->asks && waiting);
    bool agrees = !roster->asks || !waiting || roster_ask(roster, stage);
    EACH(it, roster->rows) {
        struct roster_row *row = *it;
        if (!agrees && row->number && row->state == ROW_WAITING)
            row->state = ROW_LEFT_OUT;
        if (row->state != ROW_LEFT_OUT)
            continue;
        error_refuse(&row->error, "%s: not approved", row->name);
        error_because(&row->error, ERR_DECLINED);
        row->number = 0;
    }
    return agrees;
}

/* A clone's .npmrc can name a proxy, whose answers must not serve the user's own servers. So only
 * rows that take npm's settings from one folder share a cache. */
static const char *cache_of(struct arena *arena, const struct roster_row *row)
{
    struct hash folder = sha256_of(str_of(program_folder(&row->review.subject)));
    struct error ignored;
    if (!row->roster->caches)
        return NULL;
    const char *cache = path_join(arena, row->roster->caches, folder.hex);
    return dir_make(cache, 0700, &ignored) == 0 ? cache : NULL;
}

static int fetch_row(struct arena *arena, void *context, struct strv *answer, struct error *err)
{
    struct roster_row *row = context;
    row->review.launch.progress = NULL; /* the line is the roster's */
    row->review.launch.npm_cache = cache_of(arena, row);
    row->review.recalls = row->roster->steps->resolves;
    int status = row->roster->steps->fetch(&row->review, answer, err);
    if (status == 0)
        row->review.outcome = REVIEW_PROPOSED;
    review_end(&row->review);
    return status;
}

/* The command or the URL, which shows when two rows are the same server. Two starts of it at once
 * could fight over its database, or over its only session. */
static const char *server_of(struct arena *arena, const struct roster_row *row)
{
    const struct source *source = &row->review.proposal.pin->source;
    return source->command.len ? source_line(arena, source) : source->url;
}

bool roster_fetch(struct roster *roster)
{
    job_list jobs = { 0 };
    bool agrees = put_to_user(roster, STAGE_PLAN);
    EACH(it, roster->rows) {
        struct roster_row *row = *it;
        if (row->state != ROW_WAITING)
            continue;
        row->announced = grants_copy(roster->arena, &row->review.proposal.pin->grants);
        VEC_ADD(roster->arena, &jobs, { row->name, row, .uses = server_of(roster->arena, row) });
    }
    if (!jobs.len)
        return agrees;

    const struct review_request *request = &((struct roster_row *)jobs.at->context)->request;
    store_collect(roster->places, &request->limits); /* here, so that no job has to */
    struct workplace cache = WORKPLACE_NONE;
    struct error ignored; /* each row then has a cache of its own */
    if (roster->steps->resolves &&
        workplace_make(roster->arena, roster->places, &cache, &ignored) == 0)
        roster->caches = cache.path;
    jobs_run(roster->arena, &jobs, fetch_row, request->reviewer->progress);
    workplace_remove(&cache);
    EACH(job, jobs) {
        struct roster_row *row = job->context;
        if (job->failed)
            roster_fail(row, &job->error);
        else if (roster->steps->examine &&
                 roster->steps->examine(roster, row, &job->answer, &row->error) < 0)
            row->state = ROW_FAILED;
    }
    return agrees;
}

/* A twin's findings have just been asked about, and its answers hold for this row too. */
static int resolve_findings(struct roster_row *row, struct error *err)
{
    struct review *r = &row->review;
    r->consent = CONSENT_PROMPT;
    if (row->twin && row->twin->state == ROW_WAITING) {
        const struct pin *twin = row->twin->review.proposal.pin;
        precedent_inherit(r->arena, twin, r->proposal.pin);
        propose_unchanged(r->arena, &r->proposal);
        precedent_settles(twin, &r->proposal);
    }
    if (findings_first_open(&r->proposal, true))
        roster_show_heading(row);
    return review_resolve_findings(r, err);
}

bool roster_confirm(struct roster *roster)
{
    bool agrees = put_to_user(roster, STAGE_RESULTS);
    EACH(it, roster->rows) {
        struct roster_row *row = *it;
        if (roster->asks && row->number && row->state == ROW_WAITING && !row->about &&
            resolve_findings(row, &row->error) < 0)
            row->state = ROW_FAILED;
    }
    if (agrees && roster->steps->resolves)
        fetches_forget(roster->places);
    return agrees;
}

void roster_commit(struct roster *roster, struct roster_row *row)
{
    if (row->state != ROW_WAITING)
        return;
    row->status = row->is_quiet ? 0 : roster->steps->commit(&row->review, &row->error);
    row->state = row->status < 0 ? ROW_FAILED : ROW_DONE;
    review_end(&row->review);
}

/* Pins that are made afresh */

enum { ANSWER_ID, ANSWER_REMARK, ANSWER_PROBLEMS };

static int look(struct review *r, struct strv *answer, struct error *err)
{
    if (review_look(r, err) < 0)
        return -1;
    strv_add_all(r->arena, answer, WORDS(r->proposal.id.text, str_of(review_needs(r)).ptr));
    EACH(problem, r->proposal.problems)
        strv_add(r->arena, answer, *problem);
    return 0;
}

/* The earlier of two rows keeps its tools' names, as if it had been pinned first. */
static void add_neighbours(const struct roster *roster, struct roster_row *row)
{
    struct proposal *p = &row->review.proposal;
    for (struct roster_row **it = roster->rows.at; p->pin->words.catalog.len && *it != row; it++) {
        const struct proposal *other = &(*it)->review.proposal;
        if ((*it)->state == ROW_WAITING && !other->state.file && other->pin->words.catalog.len &&
            strcmp(other->subject->pins, p->subject->pins) == 0)
            VEC_ADD(roster->arena, &p->beside, { (*it)->name, &other->pin->words.catalog });
    }
}

/* The policy may forbid an answer that was given before it, and then the user is asked anew. */
static bool inherit(struct review *r, const struct pin *precedent)
{
    struct pin *pin = pin_copy(r->arena, r->proposal.pin);
    struct error ignored;
    precedent_inherit(r->arena, precedent, pin);
    if (review_check_policy(r, pin, &ignored) < 0)
        return false;
    r->proposal.pin = pin;
    return true;
}

static int examine(struct roster *roster, struct roster_row *row, const struct strv *answer,
                   struct error *err)
{
    struct review *r = &row->review;
    struct proposal *p = &r->proposal;
    if (proposal_recall(r->arena, answer->at[ANSWER_ID], p, err) < 0)
        return -1;
    row->remark = *answer->at[ANSWER_REMARK] ? answer->at[ANSWER_REMARK] : NULL;
    strv_add_all(r->arena, &p->problems, answer->at + ANSWER_PROBLEMS);

    const struct pin *precedent = p->state.file ? NULL : find_approved(roster, p, true);
    if (precedent && !inherit(r, precedent))
        precedent = NULL;
    add_neighbours(roster, row);
    if (review_examine(r, err) < 0)
        return -1;
    if (precedent && precedent_settles(precedent, p)) {
        row->precedent = precedent;
        return 0;
    }

    const struct pin *twin = precedents_find(&roster->earlier, p, true);
    for (struct roster_row **it = roster->rows.at; twin && *it != row; it++)
        if ((*it)->review.proposal.pin == twin)
            row->twin = *it;
    roster->earlier.arena = roster->arena;
    if (!twin)
        precedents_add(&roster->earlier, p->pin);
    return 0;
}

const struct roster_steps roster_afresh = {
    .first_question = "Fetch these, and start each server to see what it offers?",
    .second_question = "Approve these?",
    .resolves = true,
    .fetch = look,
    .examine = examine,
    .commit = review_conclude,
};
