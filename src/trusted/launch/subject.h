/* subject.h: starting a subject as its pin says. */
#pragma once

#include "trusted/launch/verify.h"

/* As code_verify(), for an honoured pin. Under --dev its code is first taken as it is now. */
MUST_USE int subject_verify(struct arena *arena, const struct launch *launch, const struct pin *pin,
                            struct verified *out, struct error *err);

struct start_request {
    const struct verified *code;
    /* Of code that nobody has approved. It gets no network, no writes, no lasting home and
     * placeholders for its variables. */
    bool preview;

    /* For a skill. */
    struct strv argv;
    const char *const *packages; /* in the store, by enum runtime */
    const char *modules; /* a folder of its stored code for Python to import from, or NULL */
};

MUST_USE int subject_start(const struct launch *launch, const struct start_request *request,
                           struct process *out, struct error *err);

/* Refuses a path that could never be granted. */
MUST_USE int subject_check_path(const struct places *places, const char *path, struct error *err);
