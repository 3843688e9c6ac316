/* apparmor.h: packaging/apparmor/pinlatch, for wherever this program really is. */
#pragma once

#include "base/error.h"
#include "base/str.h"

MUST_USE int doctor_apparmor_profile(struct arena *arena, const char **out, struct error *err);
