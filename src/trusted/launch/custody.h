/* custody.h: keeping a subject's secrets out of its sandbox. The subject is given placeholders, and
 * the real values go to pinlatch-tls, with the rules for requests. */
#pragma once

#include "core/message/tls.h"
#include "core/pin/pin.h"
#include "core/pin/portable.h"
#include "trusted/sandbox/sandbox.h"
#include "trusted/state/store.h"

struct process;

struct custody {
    struct tls_setup setup; /* with no hosts, there is nothing to keep */
    struct workplace trust; /* see trust.h */
    struct machine real;
};

/* Refuses a pin that has a secret or a rule, and no sandbox. */
MUST_USE int custody_check_pin(const struct pin *pin, struct error *err);

/* Reads the secrets from `machine`, which from then on gives placeholders in their place, also to a
 * ${NAME} in the command. Refuses a sandbox that could not hold the pin's secrets or rules. */
MUST_USE int custody_begin(struct process *process, const struct sandbox_plan *plan,
                           const struct pin *pin, struct machine *machine, struct error *err);

/* Once the plan has its variables: has the sandbox trust our authority. */
MUST_USE int custody_plan(struct process *process, struct sandbox_plan *plan, bool is_image,
                          struct error *err);

/* For the finished plan: refuses one that would give the subject a real value by another way. */
MUST_USE int custody_check(const struct custody *custody, const struct sandbox_plan *plan,
                           struct error *err);
