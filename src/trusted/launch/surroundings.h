/* surroundings.h: what every sandboxed program gets, whether it is a subject or an installer. */
#pragma once

#include "trusted/launch/program.h"

void environment_set(struct sandbox_plan *plan, const char *name, const char *value);

/* With no sandbox, the caller's environment less its loader variables. In a sandbox: the locale and
 * the user's name, the plan's `home` and `tmp`, a PATH, and the program's interpreter. */
MUST_USE int surround(const struct program *program, struct sandbox_plan *plan, struct error *err);

/* Passes on the variables that name the user's own certificate authorities, with their files. */
MUST_USE int surround_with_certificates(struct sandbox_plan *plan, struct error *err);

/* Hides the state and the home if they lie inside one of the system's folders. */
void surround_hide_private(const struct places *places, struct sandbox_plan *plan);
