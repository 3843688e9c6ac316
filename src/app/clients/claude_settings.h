/* claude_settings.h: whether Claude Code's settings call our hook. */
#pragma once

#include "app/clients/claude_skills.h"

/* What a handler is known by, in its command. */
#define HOOK_WORDS " hook claude-code"

/* Those that may hold hooks, the weakest first. They need not exist. */
struct strv claude_settings_files(struct arena *arena, const struct claude_places *claude);

/* Whether a file of this text calls the hook at all. */
bool settings_call_hook(struct arena *arena, struct str text);

/* Whether a file's going from `before` to `after` would take a call of the hook away, alter one, or
 * turn hooks off. */
bool settings_weaken_hook(struct arena *arena, struct str before, struct str after);

/* Why the hook does not stand between Claude Code and a skill here, or NULL if it does. */
const char *claude_hook_gap(struct arena *arena, const struct claude_places *claude);
