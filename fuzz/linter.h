/* linter.h: one linter for many inputs, since making one costs more than using it. */
#pragma once

#include "confined/lint/lint.h"

struct linter *fuzz_linter(void);
