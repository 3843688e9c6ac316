/* install.h: putting our hook into Claude Code's settings, and taking it out again. */
#pragma once

#include "app/clients/rewrite.h"

/* The project's file, or with NULL the user's. */
const char *hook_install_path(struct arena *arena, const struct places *places,
                              const char *project);

/* For rewrite(). `command` is a struct strv: the program and its words. The edit has no steps if
 * the hook was all there. */
MUST_USE int hook_add(struct rewriting *r, void *command, struct error *err);
MUST_USE int hook_uninstall(struct rewriting *r, void *unused, struct error *err);
