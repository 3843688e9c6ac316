/* ledger.h: the chain of every run's start, end and pruning, so that no run can go missing. */
#pragma once

#include "base/sha256.h"
#include "trusted/evidence/logfile.h"

enum ledger_event { LEDGER_START, LEDGER_END, LEDGER_PRUNED, LEDGER_EVENTS };

/* One line. It vouches for the run's own chain as that stood at the event. */
struct ledger_entry {
    enum ledger_event event;
    struct str run_id;
    int64_t records;
    struct hash head;
};

const char *ledger_path(struct arena *arena, const struct places *places);

MUST_USE int ledger_append(const struct places *places, const struct ledger_entry *entry,
                           struct error *err);
MUST_USE int ledger_sync(const struct places *places, struct error *err);

/* False if the line is no entry. `out->run_id` borrows from the line. */
bool ledger_entry_parse(struct str line, struct ledger_entry *out);
