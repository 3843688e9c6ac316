/* suggestion.h: the commands that our messages suggest, such as `pinlatch diff NAME`.
 *
 * If the user gave --pins or --state, such a command needs them too, or it would act on other pins.
 * Messages are written without them, and are completed where they are shown. What is stored, or is
 * made for other people to read, is left as it is. */
#pragma once

#include "base/str.h"

/* Borrows `flags` for the life of the process. Each is a flag and its value, quoted for a shell. */
void suggestions_carry(struct strv flags);
struct strv suggestions_flags(void);

/* `text` with those flags in each command that it suggests, unless the command has them. */
const char *suggestions_completed(struct arena *arena, const char *text);
