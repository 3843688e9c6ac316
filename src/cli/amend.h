/* amend.h: the flags that change a pin. */
#pragma once

#include "cli/cli.h"
#include "model/pin.h"

#define GRANT_FLAGS                                                                                \
    FLAG_READ, FLAG_WRITE, FLAG_NET, FLAG_ENV, FLAG_EXEC, FLAG_SAMPLING, FLAG_METHOD, FLAG_REVOKE
#define CODE_FLAGS FLAG_CODE, FLAG_WITH, FLAG_NO_PACKAGES, FLAG_INSTALL_SCRIPTS, FLAG_WAIVE
#define SETTING_FLAGS                                                                              \
    FLAG_ON_CHANGE, FLAG_RECHECK, FLAG_UNKNOWN_ARGS, FLAG_WITHHOLD, FLAG_NO_SANDBOX

/* Applies grants and settings in the order given, except --withhold. */
MUST_USE int amend_pin(const struct invocation *in, const struct subject *subject, struct pin *pin,
                       struct error *err);

/* Whether the command line grants a path or a host. */
bool amend_grants_reach(const struct invocation *in);

/* Applies only --revoke, for a second time, and lets be one that finds nothing. */
void amend_revoke_again(const struct invocation *in, const struct subject *subject,
                        struct pin *pin);

/* Applies --with and --without, which need to know what languages a skill is in. */
MUST_USE int amend_packages(const struct invocation *in, const struct places *places,
                            struct pin *pin, struct error *err);

/* Applies --waive. */
MUST_USE int amend_waived(const struct invocation *in, struct pin *pin, struct error *err);

/* Applies --withhold, which needs to know what there is. */
MUST_USE int amend_withheld(const struct invocation *in, struct pin *pin, struct error *err);
