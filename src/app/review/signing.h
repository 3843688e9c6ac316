/* signing.h: what an approval does to the pin's signature. */
#pragma once

#include "app/review/reviewing.h"

MUST_USE int signing_check_flags(const struct reviewing *r, struct error *err);

/* With --sign, signs what is about to be committed. Writes nothing. */
MUST_USE int signing_prepare(const struct reviewing *r, struct signature *out, struct error *err);

/* After the commit: writes that signature, or removes one that no longer fits. `remark` is what the
 * user should know of that, or NULL; it is not escaped. */
MUST_USE int signing_finish(const struct reviewing *r, const struct signature *signature,
                            const char **remark, struct error *err);
