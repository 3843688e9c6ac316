/* reader.h: following an agent's shell command in a process with no files and no network. */
#pragma once

#include "base/error.h"
#include "confined/shell/hook_shell.h"

/* Fails if that process does, or if the command is too involved to follow. */
MUST_USE int shell_effects(struct arena *arena, struct str command, const char *cwd,
                           const char *project, effect_list *out, struct error *err);
