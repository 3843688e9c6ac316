/* host.h: what `doctor` needs to know of this machine's back ends. */
#pragma once

#include "trusted/sandbox/sandbox.h"

struct remedy {
    const char *id;
    const char *advice;
    struct strv commands;
};

struct sandbox_host {
    const struct sandbox_backend *backend; /* the strongest that a launch can get */
    const char *summary;                   /* that, for a person; `obstacle` ends the sentence */
    const char *obstacle; /* to the strongest of all, in its helper's words; or NULL */
    int landlock_abi;
    const char *bubblewrap; /* its path, or NULL */
    struct strv refused;    /* what pinlatch will refuse because of the obstacle */
    VEC(struct remedy) remedies;
};

struct sandbox_host host_examine(struct arena *arena);

/* packaging/apparmor/pinlatch, for wherever this program really is. */
MUST_USE int host_apparmor_profile(struct arena *arena, const char **out, struct error *err);

/* The probe is pinlatch as a program that tries one thing, so that `doctor` can see it stopped. */
#define PROBE_NAME "pinlatch-probe"

/* Any other status, a crash above all, says nothing about a protection. */
enum { PROBE_SUCCEEDED = 0, PROBE_STOPPED = 10, PROBE_UNSURE = 11 };

/* `argv` is PROBE_NAME, an attempt, its target, and perhaps "gateway" or "egress", to confine
 * itself first as that process does. Why an attempt failed goes to stderr. */
_Noreturn void probe_main(char **argv);
