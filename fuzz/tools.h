/* tools.h: tools.c takes the place of trusted/launch/tool.c, so that no target runs a program. */
#pragma once

#include "base/str.h"

/* Each program that would be run prints the next piece of `text`, up to a form
 * feed. A piece that starts with ! is what a program says as it fails. */
void fuzz_programs_print(struct str text);
