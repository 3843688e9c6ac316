/* reviewing.h: the steps that `add`, `approve`, `install`, `check` and `diff` share. */
#pragma once

#include "app/cli/cli.h"
#include "app/review/proposal.h"

/* One subject under review. It must not move. */
struct reviewing {
    struct invocation *in;
    struct subject subject;
    struct evidence log;
    struct launch launch;
    struct proposal proposal;
    bool finished;
};

#define AUTO_REVIEWING __attribute__((cleanup(reviewing_end)))
#define REVIEWING_NONE                                                                             \
    {                                                                                              \
        .log = EVIDENCE_CLOSED                                                                     \
    }

/* Those that the operands name, or with none, all. */
MUST_USE int reviewing_choose_subjects(const struct invocation *in, subject_list *out,
                                       struct error *err);

MUST_USE int reviewing_begin(struct reviewing *r, struct invocation *in,
                             const struct subject *subject, struct error *err);
void reviewing_end(struct reviewing *r);

/* Starts the run's evidence, unless that is done. */
MUST_USE int reviewing_open_log(struct reviewing *r, struct error *err);

/* Refuses a pin that goes beyond the policy. */
MUST_USE int reviewing_check_policy(const struct reviewing *r, const struct pin *pin,
                                    struct error *err);

/* Refuses if the policy forbids the subject's pin as it stands, also for want of a signature. */
MUST_USE int reviewing_refuse_forbidden(const struct reviewing *r, struct error *err);

/* Proposes without asking: what the server offers now, or a pin that is not accepted as it stands.
 * If that differs, it is kept for `approve --review`. */
MUST_USE int reviewing_look(struct reviewing *r, struct error *err);

/* Prints the review and how to approve it, and returns the status of `diff`. */
int reviewing_report(struct reviewing *r);

/* Applies the flags, asks where it must, and commits. Returns a status. */
MUST_USE int reviewing_approve(struct reviewing *r, struct error *err);
