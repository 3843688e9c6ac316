/* skill.h: a skill's part of a proposal: its scan result, its packages, and the grants that it
 * needs. */
#pragma once

#include "app/review/proposal.h"

struct skill_gathering {
    bool fetch;  /* packages may be resolved; else a change of them is only noticed */
    bool repair; /* also those that an earlier attempt failed to get, or that the store has lost */
    bool update; /* resolve them again in any case */
    bool scripts;
    bool propose_folder, propose_hosts, propose_exec;
};

/* Call it after code_gather(). A new skill whose own packages cannot be had is proposed without
 * them, as a problem, since much of it may work. */
MUST_USE int skill_gather(struct arena *arena, const struct launch *launch,
                          struct skill_gathering how, struct proposal *proposal, struct error *err);

/* Sees that the store has the packages that the pin names. */
MUST_USE int skill_secure(struct arena *arena, const struct launch *launch, const struct pin *pin,
                          struct error *err);

/* New capabilities, a changed declaration, and packages. */
void skill_changes(struct arena *arena, const struct places *places, const struct pin *old,
                   const struct pin *new, change_list *out);
