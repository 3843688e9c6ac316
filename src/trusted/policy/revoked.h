/* revoked.h: the policy's `revoked`, a list of releases and digests that must not run. */
#pragma once

#include "core/source/package.h"

enum revoked_versions { REVOKED_EXACTLY, REVOKED_BELOW, REVOKED_UP_TO, REVOKED_LIKE };

struct revocation {
    const char *match, *reason; /* as they were written; not escaped */
    const char *digest;         /* in hexadecimal, or NULL if this is of a package */
    enum package_kind registry;
    const char *name; /* in which * is any text */
    enum revoked_versions versions;
    const char *version; /* in its normal form; for REVOKED_LIKE, a pattern */
};

typedef VEC(struct revocation) revocation_list;

/* `list` may be NULL. The result borrows nothing from it. */
MUST_USE int revocations_read(struct arena *arena, const struct json *list, revocation_list *out,
                              struct error *err);

struct policy;

/* Refuses, with ERR_REVOKED, a pin that holds a revoked package, tree, image or definition. The
 * error has the policy's reason, and no advice. A package whose version its registry would not
 * take for one could be any release, and so is refused by any entry for its name. */
MUST_USE int policy_check_revoked(const struct policy *policy, const struct pin *pin,
                                  struct error *err);

struct subject;

/* The same, under the policy as it is now, and with advice. The definitions are left out, so that
 * new code can be started to see whether it still has them. */
MUST_USE int revoked_check_code(const struct subject *subject, const struct pin *pin,
                                struct error *err);

/* Adds the way out to such a refusal, if the subject has a pin. Returns -1. */
int revoked_advise(const struct subject *subject, const struct pin *pin, struct error *err);

/* Lines of constraints that keep uv from the revoked releases, as far as those can say it. */
struct strv revoked_constraints(struct arena *arena, const struct policy *policy);
