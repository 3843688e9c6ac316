/* project.h: what --project shows of git: the git folders, and who the user is. */
#pragma once

#include "trusted/sandbox/sandbox.h"
#include "trusted/state/places.h"

/* For a project that has a git folder, and whose root is in the plan's view already. If `writable`,
 * the subject can commit, and whatever tells git to run a program goes to the view's `guarded`. */
MUST_USE int project_add_git(struct sandbox_plan *plan, const struct subject *subject,
                             const struct project *project, bool writable, struct error *err);
