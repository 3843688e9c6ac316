/* exec_policy.h: the last step before a subject's first instruction: Landlock, seccomp, limits,
 * exec. */
#pragma once

#include "base/str.h"
#include "trusted/sandbox/linux/filter.h"

struct exec_policy {
    const char *program, *cwd;
    struct strv argv, environment;
    struct strv readable, writable, sockets;
    struct strv ports; /* for an installer with no namespaces */
    size_t memory;     /* the most that one process may allocate, or 0 */
    struct filter_rules filter;
};

/* Returns only if it fails. */
int exec_policy_enter(const struct exec_policy *policy, struct error *err);

/* To carry a policy through bubblewrap, whose own arguments anyone can read. */
struct str exec_policy_pack(struct arena *arena, const struct exec_policy *policy);
struct exec_policy exec_policy_unpack(struct arena *arena, struct str packed);
