/* sarif.h: findings as SARIF 2.1.0, for code scanning services. */
#pragma once

#include "base/json/writer.h"

struct sarif_result {
    const char *rule, *rule_text;
    const char *level; /* "error", "warning" or "note" */
    const char *message;
    const char *path;
    size_t line; /* 0 if it is about the whole file */
};

typedef VEC(struct sarif_result) sarif_results;

/* Paths below `base` are written relative to it. */
void sarif_write(struct json_writer *w, const sarif_results *results, const char *base);
