#include "trusted/evidence/audit.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/evidence/chain.h"
#include "trusted/evidence/ledger.h"
#include "trusted/evidence/log_index.h"

static void add_problem(struct audit *audit, const char *path, int64_t record, const char *what)
{
    if (audit->problem_count++ < AUDIT_PROBLEMS_KEPT)
        VEC_ADD(audit->arena, &audit->problems,
                { str_dup(audit->arena, str_of(path_base(path))), record,
                  str_dup(audit->arena, str_of(what)) });
}

/* Half a line at the end is no damage: a kill leaves one, and the next writer takes it back. */
static int check_ledger(struct audit *audit, int64_t *lines, struct error *err)
{
    AUTO_LOGFILE struct logfile ledger = LOGFILE_CLOSED;
    const char *path = ledger_path(audit->arena, audit->places);
    bool reached = audit->kept_head && hash_equal(audit->kept_head, &audit->head);
    struct str line;
    int more = 0;
    if (logfile_open(&ledger, path, 0, err) < 0 && err->code != ENOENT)
        return -1;
    while (ledger.fd >= 0 && (more = logfile_next(&ledger, &line, err)) > 0) {
        struct mention mention;
        const char *fault = chain_follow(&audit->head, line);
        ++*lines;
        if (!fault && !mention_read(line, &mention))
            fault = "is not a line that this pinlatch knows";
        if (fault)
            add_problem(audit, path, *lines, fault);
        else if (reached && mention.kind == MENTION_PRUNED)
            audit->pruned_since_head++;
        reached |= audit->kept_head && hash_equal(audit->kept_head, &audit->head);
    }
    if (audit->kept_head && !reached)
        add_problem(audit, path, 0, "does not hold the head that was kept: it was cut or replaced");
    audit->ledger_size = ledger.offset;
    audit->ledger_damaged = audit->problem_count > 0;
    return more;
}

static bool started_since(const struct audit *audit, const char *run_id)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_LOGFILE struct logfile ledger = LOGFILE_CLOSED;
    const char *path = ledger_path(&scratch, audit->places);
    struct error ignored;
    struct str line;
    if (logfile_open(&ledger, path, audit->ledger_size, &ignored) < 0)
        return false;
    while (logfile_next(&ledger, &line, &ignored) > 0)
        if (str_is(record_peek(line, "run_id"), run_id))
            return true;
    return false;
}

static void condemn(struct audit *audit, struct audited_run *run, int64_t record, const char *what)
{
    add_problem(audit, run->path, record, what);
    run->state = RUN_DAMAGED;
}

/* Whether the record just read is the one that a line of the ledger vouches for, if any does. */
static bool agrees(const struct audited_run *run, const struct mention *mention)
{
    return !mention || mention->records != run->records + 1 ||
           hash_equal(&mention->head, &run->head);
}

/* A checkpoint ends a run that was killed, should its file still be there. */
static const struct mention *ending_of(const struct log_index_run *known)
{
    return known->of[MENTION_END] ? known->of[MENTION_END] : known->of[MENTION_PRUNED];
}

static bool starts_run(struct str line, const char *run_id)
{
    return str_is(record_peek(line, "kind"), "run.start") &&
           str_is(record_peek(line, "run_id"), run_id);
}

static int check_records(struct audit *audit, const struct log_index_run *known,
                         struct logfile *file, struct audited_run *run, struct error *err)
{
    const struct mention *end = ending_of(known);
    struct str line;
    int more;
    while ((more = logfile_next(file, &line, err)) > 0) {
        const char *fault = chain_follow(&run->head, line);
        if (!fault && !run->listed && !run->records && !starts_run(line, run->id))
            fault = "is not in the ledger";
        if (!fault && end && run->records >= end->records)
            fault = "was added after the run had ended";
        if (!fault && !(agrees(run, known->of[MENTION_START]) && agrees(run, end)))
            fault = "is not the one that the ledger has: the run was rewritten";
        if (fault) {
            condemn(audit, run, run->records + 1, fault);
            return 0;
        }
        struct str time = record_peek(line, "event_time");
        snprintf(run->last.text, sizeof(run->last.text), "%.*s", STR_ARG(time));
        run->records++;
    }
    if (more >= 0 || err->reason != ERR_MALFORMED)
        return more;
    condemn(audit, run, run->records + 1, "is longer than any that pinlatch writes");
    return 0;
}

/* A run writes its first record, then its start in the ledger, then the rest of its records, then
 * its end in the ledger. A kill may fall between any two of those, or inside one. */
static int check_file(struct audit *audit, const struct log_index_run *known,
                      struct audited_run *run, struct error *err)
{
    AUTO_LOGFILE struct logfile file = LOGFILE_CLOSED;
    const struct mention *end = ending_of(known);
    const struct mention *last = end ? end : known->of[MENTION_START];
    if (logfile_open(&file, run->path, 0, err) < 0) {
        if (err->reason == ERR_MALFORMED)
            condemn(audit, run, 0, "is not a regular file");
        else if (err->code != ENOENT)
            return -1;
        else if (run->listed && run->state != RUN_PRUNED)
            condemn(audit, run, 0, "was deleted");
        return 0;
    }
    run->present = true;
    /* Asked before reading, so that a run found idle has nothing more to write. */
    if (run->state == RUN_UNSEALED && flock(file.fd, LOCK_SH | LOCK_NB) < 0)
        run->state = RUN_IN_PROGRESS;
    if (check_records(audit, known, &file, run, err) < 0)
        return -1;
    if (run->state == RUN_DAMAGED)
        return 0;
    if (last && run->records < last->records)
        condemn(audit, run, run->records + 1, "is missing: the run was cut short");
    else if (end && file.torn)
        condemn(audit, run, run->records + 1, "was added after the run had ended");
    else if (!run->listed && started_since(audit, run->id))
        run->state = RUN_IN_PROGRESS;
    else if (!run->listed && run->records > 1)
        condemn(audit, run, 0, "is not in the ledger");
    return 0;
}

static int check_run(void *context, const struct log_index_run *known, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct audit *audit = context;
    struct audited_run run = {
        .id = known->id,
        .path = log_run_path(&scratch, audit->places, known->id),
        .state = known->of[MENTION_PRUNED] ? RUN_PRUNED
                 : known->of[MENTION_END]  ? RUN_SEALED
                                           : RUN_UNSEALED,
        .listed = known->of[MENTION_START],
        .head = chain_origin(),
    };
    if (known->repeated) /* or a second end could vouch for a rewritten run, under any kept head */
        condemn(audit, &run, 0, "is in the ledger twice");
    else if (!run.listed && run.state != RUN_UNSEALED)
        condemn(audit, &run, 0, "has no start in the ledger");
    else if (check_file(audit, known, &run, err) < 0)
        return -1;
    audit->runs[run.state]++;
    audit->records += run.records;
    return audit->visit ? audit->visit(audit->context, &run, err) : 0;
}

static int audit_from_origin(struct audit *audit, bool has_folder, struct error *err)
{
    struct log_index index = { .places = audit->places, .visit = check_run, .context = audit };
    audit->head = chain_origin();
    if (check_ledger(audit, &index.ledger_lines, err) < 0)
        return -1;
    index.ledger_size = audit->ledger_size;
    return has_folder ? log_index_build(&index, err) : 0;
}

int audit_locked_log(struct audit *audit, struct error *err)
{
    return audit_from_origin(audit, true, err);
}

int audit_log(struct audit *audit, struct error *err)
{
    /* Keeps out only pruning. A gateway never waits for an audit. */
    AUTO_CLOSE int lock = dir_lock(log_folder(audit->arena, audit->places), LOCK_SH, err);
    return lock < 0 && err->code != ENOENT ? -1 : audit_from_origin(audit, lock >= 0, err);
}
