/* trust.h: having one sandbox trust the authority of its pinlatch-tls, beside the user's own.
 *
 * The files are shown while they are still empty, and filled before the subject is released, since
 * the authority is made only once the sandbox is there. */
#pragma once

#include "trusted/sandbox/sandbox.h"

/* Makes the files in `folder`, shows them, and names them in the variables that runtimes read. */
MUST_USE int trust_plan(struct sandbox_plan *plan, const char *folder, struct error *err);

/* For programs that read no variable: lays the bundle over the system's, and over certifi's. */
MUST_USE int trust_cover_bundles(struct sandbox_plan *plan, const char *folder, struct error *err);

/* Both `users` and `ours` are PEM. */
MUST_USE int trust_fill(const char *folder, struct str users, struct str ours, struct error *err);
