/* observe.h: starting a server afresh to see what it offers. */
#pragma once

#include "trusted/launch/process.h"

/* Captures under several revisions and client capabilities, one start after another. The user has
 * confirmed the launch of `pin`, or this is a `preview`; see subject.h. Doubled and undigestible
 * items are in the catalog. The reason is ERR_LOGIN_REQUIRED if a remote server wants a login. */
MUST_USE int observe(struct arena *arena, const struct launch *launch, const struct pin *pin,
                     bool preview, struct observation *out, struct error *err);
