/* install.h: putting our hook into Claude Code's settings, and taking it out again. */
#pragma once

#include "app/clients/rewrite.h"

/* The project's file, or with NULL the user's. */
const char *hook_install_path(struct arena *arena, const struct places *places,
                              const char *project);

struct hooking {
    struct strv command;     /* the program and its words */
    struct config_edit edit; /* set by hook_install(); no steps if it was all there */
};

/* For rewrite(): the first with a struct hooking, and the second with NULL. */
MUST_USE int hook_install(struct rewriting *r, void *hooking, struct error *err);
MUST_USE int hook_uninstall(struct rewriting *r, void *unused, struct error *err);
