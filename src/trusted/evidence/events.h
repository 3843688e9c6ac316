/* events.h: one function for each record outside a gateway's session; records.h has the records
 * of a session. schemas/evidence.schema.json describes them all.
 *
 * A function that returns nothing tells of what has happened already, so there is nothing to refuse
 * if it cannot write. A function that can fail is called first, and if it does fail
 * the caller must not go on. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/evidence/evidence.h"

struct approval_record {
    const struct pin *pin;
    struct digest digest, previous;
    const char *review; /* its id */
    const char *by;     /* how the user said yes */
    bool local;
    size_t changes;
};

MUST_USE int record_approval(struct evidence *log, const struct approval_record *approval,
                             struct error *err);

/* Each of these two is a run of its own. Taking trust away must work on a full disk. */
void record_removal(const struct subject *subject);
void record_hook_refusal(const struct subject *subject, const char *reason);

void record_launch_refusal(struct evidence *log, const struct error *why);
void record_session_failure(struct evidence *log, const struct error *why);
void record_process_start(struct evidence *log, const char *program, const char *sandbox);
void record_remote_start(struct evidence *log, const char *origin);
void record_guard_refusal(struct evidence *log, const char *path);

struct egress_record {
    bool denied;
    const char *reason;
    const char *host; /* with credentials masked */
    uint16_t port;    /* 0 for a lookup */
    bool is_last;     /* no more are recorded in this run */
};

void record_egress(struct evidence *log, const struct egress_record *egress);

/* A run uses a skill once. */
struct skill_use_record {
    const struct pin *pin;
    struct digest pin_digest;
    const char *action, *path;
    const struct str *arguments; /* of a script, masked and capped; NULL if nothing is run */
};

MUST_USE int record_skill_use(struct evidence *log, const struct skill_use_record *use,
                              struct error *err);

/* `stopped` says why we ended the script, or is NULL. */
void record_script_result(struct evidence *log, int exit_status, struct hash output,
                          const struct error *stopped);
