/* suggestion.h: the commands that our messages suggest, such as `pinlatch diff NAME`.
 *
 * If the user gave --pins or --state, such a command needs them too, or it would act on other pins.
 * Messages are written without them, and are completed where they are shown. What is stored, or is
 * made for other people to read, is left as it is. */
#pragma once

#include "base/str.h"

/* Borrows `flags` for the life of the process. They are quoted for a shell, and each has a space
 * after it. */
void suggestions_carry(const char *flags);
const char *suggestions_flags(void); /* at first "" */

/* `text` with those flags in each command that it suggests. To do this twice adds nothing. */
const char *suggestions_completed(struct arena *arena, const char *text);
