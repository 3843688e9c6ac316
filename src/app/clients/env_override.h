/* env_override.h: variables by which a project's files could choose pinlatch's program, state or
 * policy. `init` leaves none in what it wraps, and `check --static` fails one. */
#pragma once

#include "app/clients/variables.h"

#define ENV_OVERRIDE_PATH                                                                          \
    "its PATH could lead to a pinlatch of the project's; keep that to the inherited PATH and "     \
    "absolute folders elsewhere, and name a program of the project's by its path"

/* `root` is the project. `expansion` is what the client would make of the written value. */
bool env_overrides_gate(struct arena *arena, const struct variable *variable,
                        enum expansion expansion, const char *root);

/* The same for a variable of a whole session of Claude Code, whose shell starts the hook. */
bool env_overrides_hook(struct arena *arena, const struct variable *variable, const char *root);

/* Whether this is an absolute path that a checkout cannot supply. */
bool path_is_outside_project(const char *path, const char *root);
