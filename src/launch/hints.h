/* hints.h: which grant would mend a failed run. */
#pragma once

#include "launch/skill.h"

/* Egress tells us what it denied. The kernel does not, so the rest is read from the arguments and
 * from the end of stderr, which is only searched. A hint is advice, and never grants anything. */
struct strv hints_for_failure(struct arena *arena, const struct open_skill *skill,
                              const struct process *process, const struct strv *arguments,
                              struct str errors);
