/* verify.h: hashing a pin's code, in full, before it is started. */
#pragma once

#include "trusted/launch/process.h"

/* Proof that a pin's code has just been checked, and that there is a reason to start it. Starting a
 * subject needs this proof, and only the three functions below make it. Each refuses, naming the
 * files, if a source or a stored copy differs from the pin. */
struct verified;

/* The pin is in force. Under --dev its code is first taken as it is now. */
MUST_USE int verify_honoured(struct arena *arena, const struct launch *launch,
                             const struct honoured *honoured, const struct verified **out,
                             struct error *err);

/* The pin is under review, and the user has agreed to this very launch: just now, or by accepting a
 * pin that launches the same way. */
MUST_USE int verify_confirmed(struct arena *arena, const struct launch *launch,
                              const struct pin *pin, const struct verified **out,
                              struct error *err);

/* Nobody has approved the code. Whatever the pin says, it gets a sandbox, no network, no writes, no
 * lasting home and placeholders for its variables. */
MUST_USE int verify_preview(struct arena *arena, const struct launch *launch, const struct pin *pin,
                            const struct verified **out, struct error *err);

struct placed {
    const char *origin; /* where the command expects the code */
    const char *stored; /* the approved copy: a folder, or one file */
};

struct checked_code {
    const struct pin *pin;
    VEC(struct placed) roots;
    const char *frozen; /* its packages in the store, or NULL */
    bool is_honoured, is_preview;
};

const struct checked_code *verified_code(const struct verified *verified);

/* The same check, for a caller that starts nothing. The second leaves out the pin's packages. Both
 * store a folder that matches and has no copy yet. */
MUST_USE int code_check(const struct launch *launch, const struct pin *pin, struct error *err);
MUST_USE int code_check_folders(const struct launch *launch, const struct pin *pin,
                                struct error *err);

/* Where a skill's link leads now, as a pin would hold it, if that is not the pinned folder; else
 * NULL. A client reads the skill through the link. */
const char *code_moved_link(struct arena *arena, const struct subject *subject,
                            const struct pin *pin);

/* Adds the next command to an error of store_verify(), and returns -1. */
int store_is_unsound(const struct launch *launch, struct error *err);
