/* trials.h: the protections, each with the attempt that it has to stop. */
#pragma once

#include "app/doctor/doctor.h"
#include "app/doctor/stage.h"

/* Adds a protection for each trial, made in the diagnosis's mode. */
void trials_run(struct arena *arena, const struct stage *stage, struct diagnosis *diagnosis);
