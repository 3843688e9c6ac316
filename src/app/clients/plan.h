/* plan.h: what an entry asks for, divided between a pin and the entry that will serve it.
 *
 * Whatever is secret, or is the client's to expand, goes to the gate in a variable of the entry,
 * and the pin names that variable. */
#pragma once

#include "app/clients/variables.h"
#include "core/pin/pin.h"

struct plan {
    const struct entry *entry;
    struct strv command; /* portable, except that relative paths are still relative to `cwd` */
    const char *url;
    struct strv headers;
    const char *cwd;
    bool has_cwd;        /* the entry sets it */
    bool follows_caller; /* it works on whichever project is open */
    bool is_translated;  /* it was written for Windows */
    variable_list variables;
};

/* `machine` is that of the folder of pins that it is for. An error says why the entry cannot be
 * wrapped, and quotes no value. */
MUST_USE int plan_entry(struct arena *arena, const struct entry *entry,
                        const struct machine *machine, struct plan *out, struct error *err);

/* As the entry's client would find things: from its folder, and with its variables. */
struct subject plan_subject(struct arena *arena, const struct subject *plain,
                            const struct plan *plan);

/* plan_draft.c makes the pin that a plan suggests. `subject` has the plan's folder and variables.
 */

/* Sets the command or the URL, and grants the entry's variables. With `reach`, also the paths and
 * the hosts that those name, and the hosts in the command. */
MUST_USE int draft_from_plan(struct arena *arena, const struct subject *subject,
                             const struct plan *plan, bool reach, struct pin *pin,
                             struct error *err);

/* Once a server's code is known, lets it start in the folder that its entry names. */
void draft_start_folder(struct arena *arena, const struct subject *subject, const struct plan *plan,
                        struct pin *pin);

/* Whether `pin` is of the same server as `draft`, and grants all that it does. */
bool draft_is_met(const struct pin *draft, const struct pin *pin);
