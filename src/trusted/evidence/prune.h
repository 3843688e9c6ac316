/* prune.h: removes old runs, and leaves a checkpoint for each in the ledger. */
#pragma once

#include "trusted/evidence/audit.h"

struct pruning {
    struct timestamp before; /* a run goes if its last record is older */
    bool dry_run;
    int64_t runs, records;
};

/* Spares a run in progress, and a damaged one, whose removal would hide the damage. Takes nothing
 * if the ledger is damaged. `audit` needs its arena and places, and tells what was found. */
MUST_USE int prune_log(struct audit *audit, struct pruning *pruning, struct error *err);
