/* exec_policy.h: the last steps before a subject's first instruction: Landlock, seccomp, limits and
 * exec. */
#pragma once

#include "core/message/msg.h"
#include "trusted/sandbox/linux/restrict.h"
#include "trusted/sandbox/sandbox.h"

struct exec_policy {
    const char *program, *cwd;
    struct strv argv, environment;
    struct landlock_rules landlock;
    size_t memory;
    bool may_fork, may_set_id;
    bool in_namespaces; /* else Landlock and the filter have to stand in for them */
    struct watch_plan watch;
    bool forks_are_trapped; /* by the watcher's filter, which is in force already; not sent */
};

/* To carry a policy through bubblewrap, whose own arguments anyone can read. */
extern const struct shape exec_policy_shape;

struct exec_policy exec_policy_of(const struct sandbox_plan *plan, bool in_namespaces);

/* The first confines this process. The second executes the program, and returns only on failure. */
MUST_USE int exec_policy_apply(const struct exec_policy *policy, struct error *err);
int exec_policy_run(const struct exec_policy *policy, struct error *err);
