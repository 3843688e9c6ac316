/* url.h: a remote server's address and headers, as a pin holds them. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* A variable before the path is put in now, since the pin has to say who is sent the rest. */
MUST_USE int source_set_url(struct arena *arena, const struct subject *subject, const char *typed,
                            struct pin *pin, struct error *err);

/* Takes the place of a header of the same name. "Name:" only removes that. */
MUST_USE int source_set_header(struct arena *arena, const char *typed, struct pin *pin,
                               struct error *err);
