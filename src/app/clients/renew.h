/* renew.h: a private pin follows the project's entry that it was made for. */
#pragma once

#include "app/clients/plan.h"

/* `old` is the pin of the local copy that hides `plan`'s entry, and `draft` is that entry as it is
 * now. Returns `old` with the new command and variables, and with all that the user has chosen for
 * it since. Returns NULL if the entry is another server by now, which must not inherit those. */
struct pin *pin_renewed(struct arena *arena, const struct subject *subject, const struct plan *plan,
                        const struct pin *draft, const struct pin *old);
