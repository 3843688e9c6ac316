/* doctor.h: what this machine lets pinlatch enforce, found by trying, and how to mend the rest. */
#pragma once

#include "trusted/sandbox/sandbox.h"
#include "trusted/state/places.h"

/* From best to worst. */
enum health {
    HEALTH_HOLDS,
    HEALTH_UNPROVEN, /* the trial went wrong, so it shows nothing either way */
    HEALTH_MISSING,
};

struct protection {
    const char *id, *promise;
    enum health health;
    const char *detail; /* why it does not hold, which may quote another program; or NULL */
};

struct tool {
    const char *name;
    const char *path, *version; /* NULL if it is absent, or will not say */
    const char *without;        /* what its absence costs */
};

struct remedy {
    const char *id;
    const char *advice;
    struct strv commands;
};

struct diagnosis {
    enum sandbox_mode mode; /* the strongest that a launch can get */
    const char *obstacle;   /* to namespaces, in bubblewrap's words; or NULL */
    int landlock_abi;
    struct tool bubblewrap, npm, uv;
    VEC(struct protection) protections;
    enum health health; /* the worst of them */
    struct strv refused;
    VEC(struct remedy) remedies;
};

/* Fails only if the trials cannot be set up. Either way it leaves no file or process behind. */
MUST_USE int doctor_examine(struct arena *arena, const struct places *places, struct diagnosis *out,
                            struct error *err);
