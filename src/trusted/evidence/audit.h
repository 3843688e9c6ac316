/* audit.h: checks the ledger, and every run against it, while gateways go on writing. */
#pragma once

#include "base/sha256.h"
#include "base/units.h"
#include "trusted/evidence/logfile.h"

enum run_state { RUN_SEALED, RUN_UNSEALED, RUN_IN_PROGRESS, RUN_PRUNED, RUN_DAMAGED, RUN_STATES };

struct audited_run {
    const char *id, *path;
    enum run_state state;
    bool listed, present; /* in the ledger; in the folder */
    int64_t records;      /* those that were found sound */
    struct hash head;
    struct timestamp last; /* of the last of them */
};

#define AUDIT_PROBLEMS_KEPT 100

struct audit_problem {
    const char *file; /* its name in the log's folder */
    int64_t record;   /* counted from 1; 0 for the file as a whole */
    const char *what;
};

struct audit {
    /* Set by the caller. The last three may be NULL. */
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

/* The same for a caller that has locked the log's folder, as pruning does. */
MUST_USE int audit_locked_log(struct audit *audit, struct error *err);
