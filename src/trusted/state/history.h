/* history.h: a subject's approvals as they are stored. accepted.json lists them, oldest first, and
 * pins/ has each approved pin under its digest. What they put in force is for accept.h to say. */
#pragma once

#include "core/pin/digest.h"
#include "trusted/policy/policy.h"

struct approval {
    struct digest pin;
    struct digest over; /* known if the approval is local */
    const char *at;
    int64_t until; /* 0, or when a --dev approval lapses */

    /* For a signed pin, whose `at` is the signature's. It counts while its signer is allowed. */
    const char *key, *project, *signer;
    struct hash signature;
};

typedef VEC(struct approval) approval_list;

/* The digest of the pin file to which an approval applies. */
static inline const struct digest *approval_file(const struct approval *approval)
{
    return approval->over.state == DIGEST_KNOWN ? &approval->over : &approval->pin;
}

const char *history_path(struct arena *arena, const struct subject *subject);

/* Leaves out approvals that have lapsed, or whose signer the policy no longer allows. */
MUST_USE int history_read(struct arena *arena, const struct subject *subject,
                          const struct policy *policy, approval_list *out, struct error *err);
MUST_USE int history_write(const struct subject *subject, const approval_list *history,
                           struct error *err);

/* Adds `latest`, and drops earlier approvals of the same file and any that are too old to keep. */
approval_list history_with(struct arena *arena, const approval_list *history,
                           struct approval latest);

const char *history_copy_path(struct arena *arena, const struct subject *subject,
                              const struct digest *digest);
MUST_USE int history_keep_copy(struct arena *arena, const struct subject *subject,
                               const struct digest *digest, struct str text, struct error *err);

/* Removes the copies that `history` does not name. */
void history_drop_copies(struct arena *arena, const struct subject *subject,
                         const approval_list *history);
