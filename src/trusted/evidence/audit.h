/* audit.h: checks the ledger, and every run against it, while gateways go on writing. Records are
 * streamed, so memory grows only with the number of runs, by about 500 bytes for each. */
#pragma once

#include "base/sha256.h"
#include "base/units.h"
#include "trusted/evidence/logfile.h"

enum run_state { RUN_SEALED, RUN_UNSEALED, RUN_IN_PROGRESS, RUN_PRUNED, RUN_DAMAGED, RUN_STATES };

struct audited_run {
    const char *id, *path;
    enum run_state state;
    bool listed, present; /* in the ledger; in the folder */
    int64_t records;      /* how many were found sound */
    struct hash head;
    struct timestamp last; /* of the last sound record */
};

#define AUDIT_PROBLEMS_KEPT 100

struct audit_problem {
    const char *file; /* its name in the log's folder */
    int64_t record;   /* counted from 1; 0 for the file as a whole */
    const char *what;
};

struct audit {
    /* Set by the caller. The last three may be NULL. Runs are visited oldest first. */
    struct arena *arena;
    const struct places *places;
    const struct hash *kept_head;
    int (*visit)(void *context, const struct audited_run *run, struct error *err);
    void *context;

    struct hash head;
    off_t ledger_size;
    bool ledger_damaged; /* known before the first visit */
    int64_t runs[RUN_STATES], records, pruned_since_head, problem_count;
    VEC(struct audit_problem) problems; /* the first few */
};

/* Damage is a result. An error is a file that could not be read, or a visit that failed. */
MUST_USE int audit_log(struct audit *audit, struct error *err);

struct pruning {
    struct audit audit;      /* the caller sets its arena and places */
    struct timestamp before; /* a run goes if its last record is older */
    bool dry_run;

    int64_t runs, records;
    struct strv paths; /* of the runs that go */
};

/* Removes old runs, and leaves a checkpoint for each in the ledger. Spares a run in progress, and a
 * damaged run, whose removal would hide the damage. Removes nothing if the ledger is damaged. */
MUST_USE int prune_log(struct pruning *pruning, struct error *err);

/* What a run's records show about the claim "this call used the pinned definition". */

enum claim_status {
    CLAIM_SUPPORTED,
    CLAIM_ASSERTED,
    CLAIM_CONTRADICTED,
    CLAIM_INSUFFICIENT,
    CLAIM_STATUSES
};

enum claim_gap {
    CLAIM_NO_DIGEST,
    CLAIM_NOT_OBSERVED,
    CLAIM_NO_PIN,
    CLAIM_OTHER_PROFILE,
    CLAIM_NO_DECISION,
    CLAIM_GAPS
};

struct claim {
    const struct json *record;        /* the invocation, or the decision if none followed it */
    const struct json *used, *pinned; /* digests; either may be NULL */
    struct str decision, reason;
    enum claim_status status;
    bool gaps[CLAIM_GAPS];
};

struct claim_gap_text {
    const char *rule, *meaning;
};

extern const char *const claim_status_names[CLAIM_STATUSES];
extern const struct claim_gap_text claim_gaps[CLAIM_GAPS];

typedef void claim_visitor(void *context, const struct claim *claim);

/* Visits a claim for each call, refused calls too, among the records that the audit found sound. */
MUST_USE int claims_of_run(const struct audited_run *run, claim_visitor *visit, void *context,
                           struct error *err);
