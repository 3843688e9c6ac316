/* claims.h: what a run's records show about the claim "this call used the pinned definition". */
#pragma once

#include "trusted/evidence/audit.h"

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
