/* gather.h: bringing a proposal's code into the store: folders, packages, and a skill's scan. */
#pragma once

#include "app/review/proposal.h"

struct gathering {
    const char *update; /* as for freeze_resolve(); a skill's packages are resolved again */

    /* An approval fetches again what the store lacks or has damaged, which a preview refuses. And
     * only an approval may run install scripts with no sandbox. */
    bool approving;

    /* For a skill. */
    bool fetch; /* packages may be resolved; else a change of them is only noticed */
    bool scripts;
    bool propose_folder, propose_hosts, propose_exec;
};

/* Copies the pin's code, as it is now, into the store, and sets the pin's digests. */
MUST_USE int gather_code(struct arena *arena, const struct launch *launch,
                         const struct gathering *how, struct pin *pin, struct error *err);

/* After gather_code(): scans the skill, proposes the grants that it needs, and gets its packages. A
 * new skill whose own packages cannot be had is proposed without them, and with a problem noted,
 * since much of the skill may work. */
MUST_USE int gather_skill(struct arena *arena, const struct launch *launch,
                          const struct gathering *how, struct proposal *proposal,
                          struct error *err);

/* Sees that the store has exactly the code that the pin names, and refuses if that cannot be had. A
 * skill is scanned again if it lacks packages, or if `distrust_scan` is set. */
MUST_USE int gather_exactly(struct arena *arena, const struct launch *launch, const struct pin *pin,
                            bool distrust_scan, struct error *err);
