/* subject.h: starting a subject as its pin says. */
#pragma once

#include "launch/verify.h"

/* A `preview` is of code that nobody has approved. It gets no network, no writes, no lasting home
 * and placeholders for its variables. */
MUST_USE int subject_start(const struct launch *launch, const struct verified *code, bool preview,
                           struct process *out, struct error *err);

/* Refuses a path that could never be granted. */
MUST_USE int subject_check_path(const struct places *places, const char *path, struct error *err);
