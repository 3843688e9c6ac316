/* verify.h: hashing a pin's code, in full, before it is started. */
#pragma once

#include "trusted/launch/process.h"

struct placed {
    const char *origin; /* where the command expects it */
    const char *stored; /* the approved copy: a folder, or one file */
};

/* A pin whose code has just been checked. Starting a subject needs one. */
struct verified {
    const struct pin *pin;
    VEC(struct placed) roots;
    const char *frozen; /* its packages in the store, or NULL */
};

/* Where a skill's link leads now, as a pin would hold it, if that is not the pinned folder; else
 * NULL. A client reads the skill through the link. */
const char *code_moved_link(struct arena *arena, const struct subject *subject,
                            const struct pin *pin);

/* Refuses, naming the files, if a source or a stored copy differs from the pin. The caller answers
 * for `pin`: it is honoured, the user has just confirmed its launch, or it is for a preview. */
MUST_USE int code_verify(struct arena *arena, const struct launch *launch, const struct pin *pin,
                         struct verified *out, struct error *err);

/* Adds the next command to an error of store_verify(), and returns -1. */
int store_is_unsound(const struct launch *launch, struct error *err);
