/* surroundings.h: what every sandboxed program gets, whether it is a subject or an installer. */
#pragma once

#include "trusted/launch/program.h"

#define INSIDE "/run/pinlatch" /* where things of ours appear among namespaces */

void environment_set(struct arena *arena, struct strv *environment, const char *name,
                     const char *value);

/* With no sandbox, the caller's environment less its loader variables. In one, the locale and the
 * user's name, `home` and `tmp`, a PATH, and the program's interpreter in the view. */
MUST_USE int surround(struct arena *arena, const struct program *program, const char *home,
                      const char *tmp, struct sandbox_plan *plan, struct error *err);

/* Passes on the variables that name the user's own certificate authorities, with their files. */
MUST_USE int surround_with_certificates(struct arena *arena, struct sandbox_plan *plan,
                                        struct error *err);

/* Hides the state and the home if they lie inside one of the system's folders. */
void surround_hide_private(struct arena *arena, const struct places *places,
                           struct sandbox_plan *plan);
