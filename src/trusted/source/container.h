/* container.h: turning the flags of `docker run` into a pin's grants. */
#pragma once

#include "core/pin/pin.h"
#include "core/source/container.h"
#include "trusted/state/places.h"

/* Anchors the paths of the user's that the flags name. All other words are about the inside of the
 * image, and stay as they are. */
MUST_USE int container_anchor(struct arena *arena, const struct subject *subject,
                              struct source *source, struct error *err);

/* With no sandbox there is nothing to run an image in. The command is then the engine's, as it was
 * typed, and only the server's words are pinned. */
void container_follow_setting(struct pin *pin);

/* Grants what the flags ask for. A variable whose value is fixed already keeps that value. */
MUST_USE int container_propose(struct arena *arena, const struct subject *subject, struct pin *pin,
                               struct error *err);
