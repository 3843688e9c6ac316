/* amend.h: the flags that change a pin. */
#pragma once

#include "app/cli/cli.h"
#include "app/review/proposal.h"

#define GRANT_FLAGS                                                                                \
    FLAG_READ, FLAG_WRITE, FLAG_NET, FLAG_ENV, FLAG_EXEC, FLAG_SAMPLING, FLAG_METHOD, FLAG_REVOKE
#define CODE_FLAGS                                                                                 \
    FLAG_URL, FLAG_HEADER, FLAG_CODE, FLAG_CWD, FLAG_WITH, FLAG_NO_PACKAGES, FLAG_INSTALL_SCRIPTS, \
        FLAG_WAIVE
#define SETTING_FLAGS                                                                              \
    FLAG_ON_CHANGE, FLAG_RECHECK, FLAG_UNKNOWN_ARGS, FLAG_PUBLISHED, FLAG_PUBLISHED_AT, FLAG_ARG,  \
        FLAG_WITHHOLD, FLAG_BARE, FLAG_ALLOW_HOST, FLAG_ALLOW_SHAPE, FLAG_NO_SANDBOX

/* Applies grants and settings in the order given, except those below. */
MUST_USE int amend_pin(const struct invocation *in, const struct subject *subject, struct pin *pin,
                       struct error *err);

/* Applies only --url and --header. */
MUST_USE int amend_remote(const struct invocation *in, const struct subject *subject,
                          struct pin *pin, struct error *err);

/* Whether the command line grants a path or a host. */
bool amend_grants_reach(const struct invocation *in);

/* Proposing what the policy forbids would only get the whole pin refused. */
bool amend_may_propose_exec(const struct invocation *in);

/* Gives a new local server's pin its code and the usual grants, less those that are revoked. */
MUST_USE int amend_propose(const struct invocation *in, const struct subject *subject,
                           struct pin *pin, struct error *err);

/* Applies only --revoke, for a second time, and lets be one that finds nothing. */
void amend_revoke_again(const struct invocation *in, const struct subject *subject,
                        struct pin *pin);

/* Applies --with and --without, which need to know what languages a skill is in. */
MUST_USE int amend_packages(const struct invocation *in, const struct places *places,
                            struct pin *pin, struct error *err);

/* amend_items.c. The first applies --withhold, --bare and --arg, which need to know what there is.
 */
MUST_USE int amend_items(const struct invocation *in, const struct subject *subject,
                         struct pin *pin, struct error *err);
MUST_USE int amend_waived(const struct invocation *in, struct proposal *proposal,
                          struct error *err);
MUST_USE int amend_restore(struct arena *arena, struct settings *settings, const char *name,
                           struct error *err);

/* Refuses a pin in which a tool has lost the argument that an --arg rule holds. */
MUST_USE int amend_check_rules(struct arena *arena, const struct pin *pin, struct error *err);
