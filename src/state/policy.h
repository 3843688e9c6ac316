/* policy.h: what no pin may exceed: /etc/pinlatch/policy.json, and then the user's policy.json,
 * beside their pins folder, which can only narrow it. */
#pragma once

#include "lint/lint.h"
#include "state/places.h"

struct policy {
    struct lint_allowlist examples;
};

/* A file that is absent sets nothing. One that cannot be understood is an error. */
MUST_USE int policy_read(struct arena *arena, const struct places *places, struct policy *out,
                         struct error *err);

/* The same, from these two files. */
MUST_USE int policy_read_files(struct arena *arena, const char *system_path, const char *user_path,
                               struct policy *out, struct error *err);
