/* serve_skills.h: the monitor's side of `serve --skills`. */
#pragma once

#include "core/pin/limits.h"
#include "trusted/state/places.h"

/* Serves on our stdin and stdout. Pins are looked up and skills verified afresh at each call. */
MUST_USE int serve_skills(const struct places *places, const struct limits *limits,
                          struct error *err);
