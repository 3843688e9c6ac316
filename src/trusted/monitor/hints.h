/* hints.h: which grant would mend a run that failed, or whose output stayed in the sandbox. */
#pragma once

#include "trusted/launch/subject.h"
#include "trusted/monitor/skill.h"

/* Egress tells us what it denied. The kernel does not, so the rest is guessed from the arguments,
 * and from what a worker finds in the ends of stdout and stderr. If that worker fails there are
 * fewer hints. A hint is advice, and never grants anything. */
struct strv hints_for_run(struct arena *arena, const struct open_skill *skill,
                          const struct process *process, const struct reach *reach,
                          const struct strv *arguments, struct str output, struct str errors);
