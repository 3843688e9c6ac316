/* remedies.h: what pinlatch refuses for want of a protection, and how to mend that here. */
#pragma once

#include "app/doctor/doctor.h"

/* Call it when the diagnosis holds the trials' protections and no others. */
void remedies_for_sandbox(struct arena *arena, struct diagnosis *diagnosis);

/* An `exposed` state is the user's own folder, with too open a mode. */
void remedies_for_state(struct arena *arena, struct diagnosis *diagnosis, const char *state,
                        bool usable, bool exposed);
