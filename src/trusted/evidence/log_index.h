/* log_index.h: pairs the ledger's lines with the log's files, in memory that does not grow. */
#pragma once

#include "base/sha256.h"
#include "trusted/evidence/logfile.h"

enum mention_kind { MENTION_FILE, MENTION_START, MENTION_END, MENTION_PRUNED, MENTION_KINDS };

/* A run's file in the folder, or a line about it in the ledger. */
struct mention {
    char run_id[48];
    enum mention_kind kind;
    int64_t records;
    struct hash head;
};

/* False if the line is not one of the ledger's. */
bool mention_read(struct str line, struct mention *out);

struct log_index_run {
    const char *id;
    const struct mention *of[MENTION_KINDS]; /* NULL where there is none */
    bool repeated;                           /* the ledger says one thing twice */
};

struct log_index {
    const struct places *places;
    off_t ledger_size; /* later lines are left out */
    int64_t ledger_lines;
    int (*visit)(void *context, const struct log_index_run *run, struct error *err);
    void *context;
};

/* Visits each run once: oldest first, but a log of over ten thousand runs in several sweeps. */
MUST_USE int log_index_build(const struct log_index *index, struct error *err);
