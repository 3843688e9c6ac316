/* review/ owns the one way to a pin: draft or amend, gather the code, observe, propose, get
 * consent, commit. It prints nothing and reads no terminal; see struct reviewer.
 *
 * review.h: the workflow, of which review.c has the overview. */
#pragma once

#include "app/review/request.h"

enum review_outcome {
    REVIEW_UNFINISHED,
    REVIEW_PROPOSED, /* and nothing was approved */
    REVIEW_APPROVED, /* also if there was nothing to change */
    REVIEW_BLOCKED,  /* by a skill's finding that nobody has waived */
};

/* One subject under review. It must not move. */
struct review {
    struct arena *arena;
    const struct review_request *request;
    struct subject subject;
    struct evidence log;
    struct launch launch;
    struct proposal proposal;
    change_list new_code; /* for VIEW_LAUNCH */
    enum consent consent;
    enum review_outcome outcome;
    const char *remark; /* what the user should know about the signature, or NULL; not escaped */
};

#define AUTO_REVIEW __attribute__((cleanup(review_end)))
#define REVIEW_NONE                                                                                \
    {                                                                                              \
        .log = EVIDENCE_CLOSED                                                                     \
    }

/* Reads the subject's pin, or with PIN_NEW drafts one from the request, which must outlive the
 * review. With any other choice, a subject that has no pin gets an empty one, which the caller
 * drafts with amend.h. The caller may change `review->proposal.pin` until review_run(). */
MUST_USE int review_begin(struct review *review, struct arena *arena, const struct subject *subject,
                          const struct review_request *request, struct error *err);

/* Returns STATUS_FINDING if a preview differs from the pin in force, if a finding blocks the
 * approval, or if the approval leaves something out. A no is a refusal, and approves nothing. */
MUST_USE int review_run(struct review *review, struct error *err);

/* Seals the run's evidence. */
void review_end(struct review *review);

/* The subjects that `names` find, or with no names, all. */
MUST_USE int review_find_subjects(struct arena *arena, const struct places *places,
                                  const struct strv *names, subject_list *out, struct error *err);

/* Deletes the pin that `name` finds, and forgets every approval of it. Sets `subject`, and
 * `kept_home` as pin_remove() does. */
MUST_USE int review_remove(struct arena *arena, const struct places *places, const char *name,
                           struct subject *subject, const char **kept_home, struct error *err);

/* The steps that install.c takes too. */
MUST_USE int review_open_log(struct review *review, struct error *err); /* unless it is open */
MUST_USE int review_refuse_forbidden(const struct review *review, struct error *err);
MUST_USE int review_check_policy(const struct review *review, const struct pin *pin,
                                 struct error *err);
MUST_USE int review_confirm_approval(struct review *review, struct error *err);
