#include "trusted/evidence/audit.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/evidence/chain.h"

/* What the ledger says of a run. A file that the ledger lacks has no entries. */
struct indexed_run {
    const char *id;
    const struct ledger_entry *entries[LEDGER_EVENTS]; /* NULL where there is none */
    bool repeated;                                     /* some event is in the ledger twice */
};

/* Every run that is in the ledger or in the folder. */
struct run_index {
    struct arena *arena;
    VEC(struct indexed_run) runs;
    struct hashmap numbers; /* of the runs, by id, counted from 1 */
};

/* Adds the run if it is new. The pointer is valid until the next call. */
static struct indexed_run *index_run(struct run_index *index, struct str id)
{
    size_t number = hashmap_get(&index->numbers, id);
    if (!number) {
        id = str_copy(index->arena, id);
        VEC_ADD(index->arena, &index->runs, { .id = id.ptr });
        number = index->runs.len;
        *hashmap_at(&index->numbers, id) = number;
    }
    return &index->runs.at[number - 1];
}

/* A name that no run could have is added too, since `log show` would print the file. */
static int index_files(struct run_index *index, const struct places *places, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv names;
    if (dir_list(&scratch, log_folder(&scratch, places), &names, err) < 0)
        return -1;
    EACH(name, names)
        if (str_ends(str_of(*name), RUN_SUFFIX))
            index_run(index, (struct str){ *name, strlen(*name) - strlen(RUN_SUFFIX) });
    return 0;
}

static void add_problem(struct audit *audit, const char *path, int64_t record, const char *what)
{
    if (audit->problem_count++ < AUDIT_PROBLEMS_KEPT)
        VEC_ADD(audit->arena, &audit->problems,
                { str_dup(audit->arena, str_of(path_base(path))), record,
                  str_dup(audit->arena, str_of(what)) });
}

/* Half a line at the end is no damage: a kill leaves it, and the next writer takes it back. */
static int check_ledger(struct audit *audit, struct run_index *index, struct error *err)
{
    AUTO_LOGFILE struct logfile ledger = LOGFILE_CLOSED;
    const char *path = ledger_path(audit->arena, audit->places);
    bool reached = audit->kept_head && hash_equal(audit->kept_head, &audit->head);
    struct str line;
    int64_t lines = 0;
    int more = 0;
    if (logfile_open(&ledger, path, 0, err) < 0 && err->code != ENOENT)
        return -1;
    while (ledger.fd >= 0 && (more = logfile_next(&ledger, &line, err)) > 0) {
        struct ledger_entry entry = { 0 };
        const char *fault = chain_follow(&audit->head, line);
        lines++;
        if (ledger_entry_parse(line, &entry)) {
            struct indexed_run *run = index_run(index, entry.run_id);
            struct ledger_entry *copy = ARENA_NEW(index->arena, struct ledger_entry);
            *copy = entry;
            copy->run_id = str_of(run->id);
            run->repeated |= run->entries[entry.event] != NULL;
            run->entries[entry.event] = copy;
        } else if (!fault) {
            fault = "is not a line that this pinlatch knows";
        }
        if (fault)
            add_problem(audit, path, lines, fault);
        else if (reached && entry.event == LEDGER_PRUNED)
            audit->pruned_since_head++;
        reached |= audit->kept_head && hash_equal(audit->kept_head, &audit->head);
    }
    if (audit->kept_head && !reached)
        add_problem(audit, path, 0, "does not hold the head that was kept: it was cut or replaced");
    audit->ledger_size = ledger.offset;
    audit->ledger_damaged = audit->problem_count > 0;
    return more;
}

/* Whether the run entered the ledger after check_ledger() had read it. */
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

static void mark_damaged(struct audit *audit, struct audited_run *run, int64_t record,
                         const char *what)
{
    add_problem(audit, run->path, record, what);
    run->state = RUN_DAMAGED;
}

/* False if `entry` vouches for the record that was just read, and gives it another hash. */
static bool agrees(const struct audited_run *run, const struct ledger_entry *entry)
{
    return !entry || entry->records != run->records + 1 || hash_equal(&entry->head, &run->head);
}

/* A checkpoint ends a run that was killed, should its file still be there. */
static const struct ledger_entry *ending_of(const struct indexed_run *known)
{
    return known->entries[LEDGER_END] ? known->entries[LEDGER_END] : known->entries[LEDGER_PRUNED];
}

static int check_records(struct audit *audit, const struct indexed_run *known, struct logfile *file,
                         struct audited_run *run, struct error *err)
{
    const struct ledger_entry *end = ending_of(known);
    struct str line;
    int more;
    while ((more = logfile_next(file, &line, err)) > 0) {
        const char *fault = chain_follow(&run->head, line);
        if (!fault && !run->listed && !run->records &&
            !(str_is(record_peek(line, "kind"), "run.start") &&
              str_is(record_peek(line, "run_id"), run->id)))
            fault = "is not in the ledger";
        if (!fault && end && run->records >= end->records)
            fault = "was added after the run had ended";
        if (!fault && !(agrees(run, known->entries[LEDGER_START]) && agrees(run, end)))
            fault = "is not the one that the ledger has: the run was rewritten";
        if (fault) {
            mark_damaged(audit, run, run->records + 1, fault);
            return 0;
        }
        struct str time = record_peek(line, "event_time");
        snprintf(run->last.text, sizeof(run->last.text), "%.*s", STR_ARG(time));
        run->records++;
    }
    if (more >= 0 || err->reason != ERR_MALFORMED)
        return more;
    mark_damaged(audit, run, run->records + 1, "is longer than any that pinlatch writes");
    return 0;
}

/* A run writes its first record, then its start in the ledger, then the rest of its records, then
 * its end in the ledger. A kill may fall between any two of these steps, or inside a step. */
static int check_file(struct audit *audit, const struct indexed_run *known, struct audited_run *run,
                      struct error *err)
{
    AUTO_LOGFILE struct logfile file = LOGFILE_CLOSED;
    const struct ledger_entry *end = ending_of(known);
    const struct ledger_entry *last = end ? end : known->entries[LEDGER_START];
    if (logfile_open(&file, run->path, 0, err) < 0) {
        if (err->reason == ERR_MALFORMED)
            mark_damaged(audit, run, 0, "is not a regular file");
        else if (err->code != ENOENT)
            return -1;
        else if (run->listed && run->state != RUN_PRUNED)
            mark_damaged(audit, run, 0, "was deleted");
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
        mark_damaged(audit, run, run->records + 1, "is missing: the run was cut short");
    else if (end && file.torn)
        mark_damaged(audit, run, run->records + 1, "was added after the run had ended");
    else if (!run->listed && started_since(audit, run->id))
        run->state = RUN_IN_PROGRESS;
    else if (!run->listed && run->records > 1)
        mark_damaged(audit, run, 0, "is not in the ledger");
    return 0;
}

static int check_run(struct audit *audit, const struct indexed_run *known, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct audited_run run = {
        .id = known->id,
        .path = log_run_path(&scratch, audit->places, known->id),
        .state = known->entries[LEDGER_END] ? RUN_SEALED : RUN_UNSEALED,
        .listed = known->entries[LEDGER_START],
        .head = chain_origin(),
    };
    if (known->entries[LEDGER_PRUNED])
        run.state = RUN_PRUNED;
    if (known->repeated) /* or a second end could vouch for a rewritten run, under any kept head */
        mark_damaged(audit, &run, 0, "is in the ledger twice");
    else if (!run.listed && run.state != RUN_UNSEALED)
        mark_damaged(audit, &run, 0, "has no start in the ledger");
    else if (check_file(audit, known, &run, err) < 0)
        return -1;
    audit->runs[run.state]++;
    audit->records += run.records;
    return audit->visit ? audit->visit(audit->context, &run, err) : 0;
}

static int by_id(const void *a, const void *b)
{
    return strcmp(((const struct indexed_run *)a)->id, ((const struct indexed_run *)b)->id);
}

/* The caller has locked the log's folder, if there is one. */
static int check_log(struct audit *audit, struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct run_index index = { .arena = &arena, .numbers.arena = &arena };
    audit->head = chain_origin();
    if (check_ledger(audit, &index, err) < 0 || index_files(&index, audit->places, err) < 0)
        return -1;
    VEC_SORT(&index.runs, by_id);
    EACH(run, index.runs)
        if (check_run(audit, run, err) < 0)
            return -1;
    return 0;
}

int audit_log(struct audit *audit, struct error *err)
{
    /* Keeps out only pruning. A gateway never waits for an audit. */
    AUTO_CLOSE int lock = dir_lock(log_folder(audit->arena, audit->places), LOCK_SH, err);
    if (lock < 0 && err->code != ENOENT)
        return -1;
    return check_log(audit, err);
}

static int checkpoint_if_old(void *context, const struct audited_run *run, struct error *err)
{
    struct pruning *pruning = context;
    const struct audit *audit = &pruning->audit;
    /* A run that the ledger lacks may be starting now, and not have its lock yet. */
    bool has_ended = run->listed && (run->state == RUN_SEALED || run->state == RUN_UNSEALED);
    bool is_old = has_ended && strcmp(run->last.text, pruning->before.text) < 0;
    bool left_over = run->state == RUN_PRUNED && run->present; /* by a pruning that was killed */
    if (audit->ledger_damaged || !(is_old || left_over))
        return 0;
    pruning->runs++;
    pruning->records += run->records;
    if (pruning->dry_run)
        return 0;
    strv_add(audit->arena, &pruning->paths, str_dup(audit->arena, str_of(run->path)));
    struct ledger_entry checkpoint = { LEDGER_PRUNED, str_of(run->id), run->records, run->head };
    return left_over ? 0 : ledger_append(audit->places, &checkpoint, err);
}

int prune_log(struct pruning *pruning, struct error *err)
{
    struct audit *audit = &pruning->audit;
    if (places_check(audit->places, err) < 0)
        return -1;
    AUTO_CLOSE int lock = dir_lock(log_folder(audit->arena, audit->places), LOCK_EX, err);
    if (lock < 0)
        return err->code == ENOENT ? 0 : -1;
    audit->visit = checkpoint_if_old;
    audit->context = pruning;
    if (check_log(audit, err) < 0)
        return -1;

    /* The checkpoints reach the disk first, or a crash could leave runs that look deleted. */
    if (pruning->paths.len && ledger_sync(audit->places, err) < 0)
        return -1;
    EACH(path, pruning->paths)
        if (unlink(*path) < 0)
            return error_errno(err, "cannot remove %s", *path);
    return 0;
}

const char *const claim_status_names[CLAIM_STATUSES] = {
    [CLAIM_SUPPORTED] = "supported",
    [CLAIM_ASSERTED] = "supported_by_assertion_only",
    [CLAIM_CONTRADICTED] = "contradicted",
    [CLAIM_INSUFFICIENT] = "insufficient_evidence",
};

const struct claim_gap_text claim_gaps[CLAIM_GAPS] = {
    [CLAIM_NO_DIGEST] = { "G-DESC-001", "the call has no digest" },
    [CLAIM_NOT_OBSERVED] = { "G-DESC-002", "its digest matches no definition observed in the run" },
    [CLAIM_NO_PIN] = { "G-DESC-003", "what was called has no pin" },
    [CLAIM_OTHER_PROFILE] = { "G-DESC-004", "the pin and the call have different profiles" },
    [CLAIM_NO_DECISION] = { "G-AUTHZ-001", "the call has no decision" },
};

/* What the records so far say of a digest. */
enum {
    FACT_OBSERVED = 1,  /* a definition with this digest was listed */
    FACT_WITNESSED = 2, /* it passed through us, or is in a pin: more than an assertion */
};

struct claim_reader {
    claim_visitor *visit;
    void *context;
    struct hashmap facts; /* by digest */
    struct arena *decision_arena;
    struct json *decision; /* held until the next record, which may be its invocation */
};

static bool is_known(const struct json *digest)
{
    return record_text(digest, "value").len && record_text(digest, "profile").len;
}

static bool same(const struct json *a, const struct json *b, const char *key)
{
    return str_equal(record_text(a, key), record_text(b, key));
}

static struct str key_of(struct arena *arena, const struct json *digest)
{
    return str_of(str_format(arena, "%.*s %.*s", STR_ARG(record_text(digest, "profile")),
                             STR_ARG(record_text(digest, "value"))));
}

static size_t facts_of(const struct claim_reader *reader, const struct json *digest)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return hashmap_get(&reader->facts, key_of(&scratch, digest));
}

static void learn(struct claim_reader *reader, const struct json *digest, size_t fact)
{
    if (is_known(digest) && !(facts_of(reader, digest) & fact))
        *hashmap_at(&reader->facts, key_of(reader->facts.arena, digest)) |= fact;
}

static enum claim_status status_of(const struct claim_reader *reader, const struct claim *claim)
{
    if (is_known(claim->used) && is_known(claim->pinned) && !claim->gaps[CLAIM_OTHER_PROFILE] &&
        !same(claim->used, claim->pinned, "value"))
        return CLAIM_CONTRADICTED;
    for (enum claim_gap gap = 0; gap < CLAIM_GAPS; gap++)
        if (claim->gaps[gap])
            return CLAIM_INSUFFICIENT;
    return facts_of(reader, claim->used) & FACT_WITNESSED ? CLAIM_SUPPORTED : CLAIM_ASSERTED;
}

/* Visits the claim for the decision that is held, for `invocation`, or for both as one call. */
static void emit_claim(struct claim_reader *reader, const struct json *invocation)
{
    const struct json *decided = json_get(reader->decision, "payload");
    struct claim claim = {
        .record = invocation ? invocation : reader->decision,
        .used = invocation ? json_get(json_get(invocation, "payload"), "descriptor_digest")
                           : json_get(decided, "observed_digest"),
        .pinned = json_get(decided, "expected_digest"),
        .decision = record_text(decided, "decision"),
        .reason = record_text(decided, "reason"),
    };
    if (!claim.record)
        return;

    /* A skill's files cross no wire: the decision is itself the report that they were hashed. */
    const struct json *hashed = json_get(decided, "observed_digest");
    bool self_observed = word_in(record_text(decided, "item_kind"), "script file") &&
                         same(hashed, claim.used, "profile") && same(hashed, claim.used, "value");
    bool known = is_known(claim.used);
    claim.gaps[CLAIM_NO_DIGEST] = !known;
    claim.gaps[CLAIM_NOT_OBSERVED] =
        known && !self_observed && !(facts_of(reader, claim.used) & FACT_OBSERVED);
    claim.gaps[CLAIM_NO_PIN] = !is_known(claim.pinned);
    claim.gaps[CLAIM_OTHER_PROFILE] =
        known && is_known(claim.pinned) && !same(claim.used, claim.pinned, "profile");
    claim.gaps[CLAIM_NO_DECISION] = !decided;

    bool defied = invocation && str_is(claim.decision, "deny");
    claim.status = defied ? CLAIM_CONTRADICTED : status_of(reader, &claim);
    reader->visit(reader->context, &claim);
    reader->decision = NULL;
    arena_free(reader->decision_arena);
}

static int read_record(struct claim_reader *reader, struct str line, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json *record;
    if (record_read(&scratch, str_copy(&scratch, line), &record, err) < 0)
        return -1;
    const struct json *decided = json_get(reader->decision, "payload");
    const struct json *payload = json_get(record, "payload");
    struct str kind = record_text(record, "kind");
    /* Weight comes from the channel alone. A record's own `trust` is only a label. */
    struct str channel = record_text(json_get(record, "source"), "channel");
    bool invokes = str_is(kind, "tool.invocation");
    if (!invokes || !same(payload, decided, "invocation_id"))
        emit_claim(reader, NULL);
    if (invokes) {
        emit_claim(reader, record);
    } else if (str_is(kind, "authz.decision")) {
        reader->decision = record;
        *reader->decision_arena = scratch;
        scratch = (struct arena){ 0 };
    } else if (str_is(kind, "tool.descriptor.observed")) {
        learn(reader, json_get(payload, "descriptor_digest"), FACT_OBSERVED);
        if (str_is(channel, "interception"))
            learn(reader, json_get(payload, "descriptor_digest"), FACT_WITNESSED);
    } else if (str_is(kind, "reference.pin") && str_is(channel, "reference-check")) {
        learn(reader, json_get(payload, "expected_digest"), FACT_WITNESSED);
    }
    return 0;
}

int claims_of_run(const struct audited_run *run, claim_visitor *visit, void *context,
                  struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    AUTO_ARENA struct arena decision_arena = { 0 };
    struct claim_reader reader = { visit, context, { .arena = &arena }, &decision_arena, NULL };
    AUTO_LOGFILE struct logfile file = LOGFILE_CLOSED;
    struct str line;
    int more = 0;
    if (logfile_open(&file, run->path, 0, err) < 0)
        return -1;
    for (int64_t n = 1; n <= run->records && (more = logfile_next(&file, &line, err)) > 0; n++)
        if (read_record(&reader, line, err) < 0)
            return error_prefix(err, "%s: record %" PRId64, run->path, n);
    emit_claim(&reader, NULL);
    return more < 0 ? -1 : 0;
}
