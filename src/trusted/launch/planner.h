/* planner.h: what subject.c and reach.c share as they turn a pin into a sandbox's plan. */
#pragma once

#include "trusted/launch/subject.h"
#include "trusted/launch/surroundings.h"

struct planner {
    struct arena *arena;
    struct process *process;
    const struct subject *subject;
    const struct start_request *request;
    const struct verified *code;
    const struct pin *pin;
    struct machine machine;
    struct sandbox_plan *plan;
    struct program program;
    struct strv inputs; /* variables whose values it gets */

    const char *skill; /* among namespaces, the folder that a skill's script is run from */

    /* Where its packages are, to it. */
    const char *frozen;
    const char *packages[RUNTIMES];
};

/* Its grants, its code and its guard. */
MUST_USE int plan_reach(struct planner *p, struct error *err);
