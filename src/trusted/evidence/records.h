/* records.h: what the monitor writes to the evidence log about a gateway's session. */
#pragma once

#include "core/message/gateway.h"
#include "trusted/evidence/evidence.h"
#include "trusted/state/accept.h"

struct recorder {
    struct evidence *log;
    struct digest pin;
    bool dev, is_remote;
    int64_t invocations;
    size_t lesser_records; /* those that a peer can cause at will, which have a quota */
    struct arena arena;
    struct strv described; /* definitions whose pin and observation this run has on record */
};

void recorder_free(struct recorder *recorder);

/* The pin now in force, or with NULL the reason why there is none. */
void record_pin_status(struct recorder *recorder, const struct honoured *honoured,
                       enum verdict pin_status);

/* Returns the invocation's number, or 0 if nothing could be written. */
MUST_USE int64_t record_decision(struct recorder *recorder, const struct call_decision *decision,
                                 struct error *err);

/* Also keeps the definition for a review. */
MUST_USE int record_unapproved(struct recorder *recorder, const struct unapproved_item *seen,
                               struct error *err);

/* These tell of what has happened already, so there is nothing to refuse if they fail. */
void record_result(struct recorder *recorder, const struct call_result *result);
void record_refused_message(struct recorder *recorder, const struct refused_message *refusal);
