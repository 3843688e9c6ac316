/* linter.h: one linter for many inputs, since making one costs more than using it. */
#pragma once

#include "confined/lint/lint.h"

/* It, and the findings that it adds, are valid until the next call. */
struct linter *fuzz_linter(void);
