/* effects.h: what an agent's shell command would run and write, as far as its text shows. */
#pragma once

#include "core/message/shell.h"

/* Returns false if the command is too involved to follow. */
MUST_USE bool shell_follow(struct arena *arena, const struct shell_request *request,
                           struct shell_effects *out);
