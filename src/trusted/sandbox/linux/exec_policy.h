/* exec_policy.h: the last steps before a subject's first instruction: Landlock, seccomp, limits and
 * exec. */
#pragma once

#include "core/message/msg.h"
#include "trusted/sandbox/linux/landlock.h"
#include "trusted/sandbox/sandbox.h"

struct exec_policy {
    const char *program, *cwd;
    struct strv argv, environment;
    struct landlock_rules landlock;
    size_t memory;
    bool may_fork;
    bool in_namespaces; /* else Landlock and the filter have to stand in for them */
};

/* To carry a policy through bubblewrap, whose own arguments anyone can read. */
extern const struct shape exec_policy_shape;

struct exec_policy exec_policy_of(const struct sandbox_plan *plan, bool in_namespaces);

/* A reaper_exec, whose context is a struct exec_policy. */
int exec_policy_enter(const void *context, struct error *err);
