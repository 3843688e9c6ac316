/* hints.h: which grant would mend a run that failed, or whose output stayed in the sandbox. */
#pragma once

#include "trusted/monitor/skill.h"

/* Egress tells us what it denied. The kernel does not, so the rest is read from the arguments and
 * from parts of stdout and stderr, which are only searched. A hint is advice, and never grants
 * anything. */
struct strv hints_for_run(struct arena *arena, const struct open_skill *skill,
                          const struct process *process, const struct strv *arguments,
                          struct str output, struct str errors);
