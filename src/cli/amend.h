/* amend.h: the flags that change a pin. */
#pragma once

#include "cli/cli.h"
#include "model/pin.h"

#define GRANT_FLAGS                                                                                \
    FLAG_READ, FLAG_WRITE, FLAG_NET, FLAG_ENV, FLAG_EXEC, FLAG_SAMPLING, FLAG_METHOD, FLAG_REVOKE
#define SETTING_FLAGS                                                                              \
    FLAG_ON_CHANGE, FLAG_RECHECK, FLAG_UNKNOWN_ARGS, FLAG_WITHHOLD, FLAG_NO_SANDBOX

/* Applies grants and settings in the order given, except --withhold. */
MUST_USE int amend_pin(const struct invocation *in, const struct subject *subject, struct pin *pin,
                       struct error *err);

/* Applies --withhold, which needs to know what there is. */
MUST_USE int amend_withheld(const struct invocation *in, struct pin *pin, struct error *err);
