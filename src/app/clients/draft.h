/* draft.h: the pin that an entry suggests. Call these in the plan's folder, with its variables. */
#pragma once

#include "app/clients/plan.h"
#include "core/pin/pin.h"

/* Sets the command or the URL, and grants the entry's variables. With `reach`, also the paths and
 * the hosts that those name, and the hosts in the command. */
MUST_USE int draft_from_plan(struct arena *arena, const struct subject *subject,
                             const struct plan *plan, bool reach, struct pin *pin,
                             struct error *err);

/* Once its code is known: lets a server start in the folder that its entry names. */
void draft_start_folder(struct arena *arena, const struct subject *subject, const struct plan *plan,
                        struct pin *pin);

/* Whether `pin` is of the same server as `draft`, and grants all that it does. */
bool draft_is_met(const struct pin *draft, const struct pin *pin);
