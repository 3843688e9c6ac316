/* login.h: logging in, for `login` and for a review that finds it is needed. */
#pragma once

#include "app/cli/cli.h"
#include "core/pin/pin.h"

MUST_USE int login_to(const struct invocation *in, const struct subject *subject,
                      const struct pin *pin, struct error *err);
