/* ledger.h: the chain of every run's start, end and pruning, so that none can just go missing. */
#pragma once

#include "base/sha256.h"
#include "trusted/evidence/logfile.h"

const char *ledger_path(struct arena *arena, const struct places *places);

/* `records` and `head` are those of the run's own chain. */
MUST_USE int ledger_append(const struct places *places, const char *kind, const char *run_id,
                           int64_t records, const struct hash *head, struct error *err);
MUST_USE int ledger_sync(const struct places *places, struct error *err);
