/* policy.h: what no pin may exceed: /etc/pinlatch/policy.json, and then the user's policy.json,
 * beside their pins folder, which can only narrow it. A pin has to satisfy each of the two. */
#pragma once

#include "confined/lint/lint.h"
#include "core/pin/pin.h"
#include "trusted/state/places.h"

#define SYSTEM_POLICY "/etc/pinlatch/policy.json"

struct signer {
    const char *name;     /* for people */
    const char *key;      /* "TYPE BASE64" */
    struct strv projects; /* patterns */
};

/* A list that a file leaves out is not limited by it. An empty one allows nothing. */
struct policy_file {
    const char *path;
    bool has_hosts, has_shapes, has_sources, has_signers;
    struct lint_allowlist examples;
    struct strv sources;
    struct strv forbidden;
    VEC(struct signer) signers;
};

enum { POLICY_SYSTEM, POLICY_USER, POLICY_FILES };

struct policy {
    struct policy_file files[POLICY_FILES];
    struct lint_allowlist examples; /* what both allow */
};

const char *policy_user_path(struct arena *arena, const struct places *places);

/* A file that is absent sets nothing. One that cannot be read or understood is an error. */
MUST_USE int policy_read(struct arena *arena, const struct places *places, struct policy *out,
                         struct error *err);

/* The same, from these two files. */
MUST_USE int policy_read_files(struct arena *arena, const char *system_path, const char *user_path,
                               struct policy *out, struct error *err);

/* Refuses a pin whose source is not allowed, or that has a forbidden grant or setting. Whether it
 * is signed is not judged here. */
MUST_USE int policy_check(const struct policy *policy, const struct subject *subject,
                          const struct pin *pin, bool local, struct error *err);

/* The path of a file that has this very rule, such as "exec"; or NULL. */
const char *policy_forbids(const struct policy *policy, const char *rule);

/* The path of a file by which only signed pins may be used, or NULL. */
const char *policy_wants_signatures(const struct policy *policy);

/* The keys that may sign for `project`: those that some file lists, and no file leaves out. */
struct strv policy_keys(struct arena *arena, const struct policy *policy, const char *project);

/* Whose key that is, or NULL unless it is among those. */
const char *policy_signer(const struct policy *policy, const char *key, const char *project);

bool policy_has_signers(const struct policy *policy);
