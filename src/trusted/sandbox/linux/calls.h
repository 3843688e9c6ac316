/* calls.h: putting a seccomp filter in force, whole or not at all. */
#pragma once

#include "base/base.h"

/* A libseccomp filter to add rules to, or NULL. `otherwise` is its action where no rule applies.
 * Nothing but libseccomp may set errno between this and calls_enforce(), which must follow. */
void *calls_begin(uint32_t otherwise);

/* Releases `filter`, and applies it for good if adding its rules gave a `status` of 0. Returns -1
 * with errno set. */
MUST_USE int calls_enforce(void *filter, int status);
