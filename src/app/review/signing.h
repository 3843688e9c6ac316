/* signing.h: what an approval does to the pin file's signature. */
#pragma once

#include "app/review/proposal.h"

/* Signs what is about to be committed, with `key` or, if that is "", git's. Writes nothing. */
MUST_USE int signing_prepare(struct arena *arena, const struct proposal *proposal, const char *key,
                             struct signature *out, struct error *err);

/* After the commit: writes `signature`, or if that is NULL removes a signature that no longer fits.
 * Sets `remark`, not escaped, if the user should know of something. */
MUST_USE int signing_finish(struct arena *arena, const struct proposal *proposal,
                            const struct signature *signature, const char **remark,
                            struct error *err);
