/* plan.h: what an entry asks for, divided between a pin and the entry that will serve it.
 *
 * Whatever is secret, or is the client's to expand, goes to the gate in a variable of the entry,
 * and the pin names that variable. */
#pragma once

#include "app/clients/variables.h"

struct plan {
    const struct entry *entry;
    struct strv command; /* portable, except that relative paths are still relative to `cwd` */
    const char *url;
    struct strv headers;
    const char *cwd;
    bool has_cwd;        /* the entry sets it */
    bool follows_caller; /* it works on whichever project is open */
    variable_list variables;
};

/* `machine` is that of the folder of pins that it is for. An error says why the entry cannot be
 * wrapped, and quotes no value. */
MUST_USE int plan_entry(struct arena *arena, const struct entry *entry,
                        const struct machine *machine, struct plan *out, struct error *err);
