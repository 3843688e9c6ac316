/* attempt.h: one run of the probe, confined by the same parts as a subject is. */
#pragma once

#include "app/doctor/stage.h"
#include "trusted/sandbox/sandbox.h"

struct attempt {
    const char *action; /* see sandbox/probe.c */
    enum target target;
    enum sandbox_mode mode;
    const char *role; /* whose self-confinement it takes on, or NULL */
    const char *host; /* a net grant, or NULL */
    bool in_project;  /* it is granted the folder that holds a .git */
    bool may_fork;
};

enum outcome {
    OUTCOME_SUCCEEDED,
    OUTCOME_STOPPED,
    OUTCOME_UNENFORCEABLE, /* pinlatch would refuse such a launch */
    OUTCOME_UNSURE,
};

/* With any outcome but success, `why` is set. */
enum outcome attempt_run(const struct stage *stage, const struct attempt *attempt,
                         struct error *why);

/* Kills a stand-in for the monitor. The attempt succeeds if the probe's daemon outlives that. */
enum outcome attempt_outlive(const struct stage *stage, const struct attempt *attempt,
                             struct error *why);
