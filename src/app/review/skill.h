/* skill.h: a skill's part of a proposal: its scan result, its packages, and the grants that it
 * needs. */
#pragma once

#include "app/review/code.h"
#include "app/review/proposal.h"

struct skill_gathering {
    /* An update resolves the packages again in any case. An approval also fetches the packages that
     * an earlier attempt failed to get, or that the store has lost. */
    struct gathering code;
    bool fetch; /* packages may be resolved; else a change of them is only noticed */
    bool scripts;
    bool propose_folder, propose_hosts, propose_exec;
};

/* Call it after code_gather(). A new skill whose own packages cannot be had is proposed without
 * them, as a problem, since much of it may work. */
MUST_USE int skill_gather(struct arena *arena, const struct launch *launch,
                          struct skill_gathering how, struct proposal *proposal, struct error *err);

bool skill_lacks_packages(const struct launch *launch, const struct pin *pin);

/* Sees that the store has the packages that the pin names. */
MUST_USE int skill_restore(struct arena *arena, const struct launch *launch, const struct pin *pin,
                           struct error *err);

/* New capabilities, a changed declaration, and packages. */
void skill_changes(struct arena *arena, const struct places *places, const struct pin *old,
                   const struct pin *new, change_list *out);
