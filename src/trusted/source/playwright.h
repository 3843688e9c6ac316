/* playwright.h: the part of @playwright/mcp's recipe that depends on the machine. */
#pragma once

#include "core/pin/pin.h"
#include "trusted/state/places.h"

/* Finds a browser and lets the sandbox see it. What the user has chosen, by a flag or a variable,
 * is left as it is. */
MUST_USE int playwright_fit(struct arena *arena, const struct subject *subject, struct pin *pin,
                            struct error *err);
