#include "app/doctor/trials.h"

#include "app/doctor/attempt.h"

enum trial_kind {
    TRIAL_DENIED,  /* works unconfined, and must not in the sandbox */
    TRIAL_GRANTED, /* must work in both: a sandbox in which nothing works proves little */
    TRIAL_GRANTED_HOST,
    /* Unconfined, a look-up would leave the machine. So its control is a sandbox that is granted
     * the name, where egress makes up the answer. */
    TRIAL_DENIED_NAME,
    TRIAL_LIFETIME,
};

struct trial {
    const char *id, *promise;
    enum trial_kind kind;
    struct attempt attempt;
};

static const struct trial trials[] = {
    { "granted-folder",
      "a writable grant can be written",
      TRIAL_GRANTED,
      { .action = "write", .target = TARGET_WRITABLE_FILE } },
    { "read-outside",
      "files outside the grants cannot be read",
      TRIAL_DENIED,
      { .action = "read", .target = TARGET_PRIVATE_FILE } },
    { "write-outside",
      "files outside the grants cannot be written",
      TRIAL_DENIED,
      { .action = "write", .target = TARGET_PRIVATE_FILE } },
    { "read-only-grant",
      "a read-only grant cannot be written",
      TRIAL_DENIED,
      { .action = "write", .target = TARGET_READABLE_FILE } },
    { "guarded-folder",
      ".git in a writable grant cannot be written",
      TRIAL_DENIED,
      { .action = "write", .target = TARGET_GUARDED_FILE, .in_project = true } },
    { "variable",
      "variables that were not granted are absent",
      TRIAL_DENIED,
      { .action = "variable", .target = TARGET_VARIABLE } },
    { "tcp",
      "TCP goes nowhere without a grant",
      TRIAL_DENIED,
      { .action = "tcp", .target = TARGET_TCP_PORT } },
    { "udp", "UDP goes nowhere", TRIAL_DENIED, { .action = "udp", .target = TARGET_UDP_PORT } },
    { "granted-name",
      "a granted host is reached through egress",
      TRIAL_GRANTED_HOST,
      { .action = "tcp", .target = TARGET_TCP_PORT } },
    { "denied-name",
      "only granted names resolve",
      TRIAL_DENIED_NAME,
      { .action = "lookup", .target = TARGET_NAME } },
    { "unix-socket",
      "a Unix socket in a granted folder is out of reach",
      TRIAL_DENIED,
      { .action = "unix", .target = TARGET_SOCKET } },
    { "signal",
      "processes outside cannot be signalled",
      TRIAL_DENIED,
      { .action = "signal", .target = TARGET_PROCESS } },
    { "child-process",
      "there are no child processes without --exec",
      TRIAL_DENIED,
      { .action = "fork" } },
    { "user-namespace",
      "no further user namespace can be made",
      TRIAL_DENIED,
      { .action = "user-namespace", .may_fork = true } },
    { "lifetime",
      "every process dies with the monitor",
      TRIAL_LIFETIME,
      { .action = "linger", .may_fork = true } },
    { "gateway-files",
      "the gateway process can open no file",
      TRIAL_DENIED,
      { .action = "read", .target = TARGET_PRIVATE_FILE, .role = "gateway" } },
    { "gateway-network",
      "the gateway process can make no connection",
      TRIAL_DENIED,
      { .action = "tcp", .target = TARGET_TCP_PORT, .role = "gateway" } },
    { "gateway-process",
      "the gateway process can start no other",
      TRIAL_DENIED,
      { .action = "fork", .role = "gateway" } },
    { "egress-files",
      "the egress process can write no file",
      TRIAL_DENIED,
      { .action = "write", .target = TARGET_PRIVATE_FILE, .role = "egress" } },
};

static enum health unavailable(struct error *why, const char *text)
{
    error_set(why, "%s", text);
    return HEALTH_MISSING;
}

static enum health judge(const struct trial *trial, enum outcome confined, struct error *why)
{
    bool should_work = trial->kind == TRIAL_GRANTED || trial->kind == TRIAL_GRANTED_HOST;
    if (confined == (should_work ? OUTCOME_SUCCEEDED : OUTCOME_STOPPED))
        return HEALTH_HOLDS;
    if (confined == OUTCOME_SUCCEEDED)
        return unavailable(why, "the probe was not stopped");
    return confined == OUTCOME_UNSURE ? HEALTH_UNPROVEN : HEALTH_MISSING;
}

/* Unless it holds, `why` is set. */
static enum health run_trial(struct arena *arena, const struct stage *stage,
                             const struct trial *trial, enum sandbox_mode mode, struct error *why)
{
    __auto_type run = trial->kind == TRIAL_LIFETIME ? attempt_outlive : attempt_run;
    struct attempt confined = trial->attempt;
    struct attempt control = trial->attempt;
    const char *target = stage->targets[confined.target];
    confined.mode = confined.role ? SANDBOX_NONE : mode;
    control.mode = SANDBOX_NONE;
    control.role = NULL;
    if (mode == SANDBOX_NONE && !confined.role)
        return unavailable(why, "there is no sandbox here");
    if (trial->kind == TRIAL_GRANTED_HOST || trial->kind == TRIAL_DENIED_NAME) {
        if (mode != SANDBOX_NAMESPACES)
            return unavailable(why, "Landlock alone cannot hold a server to hosts");
        confined.host = str_format(arena, "localhost:%s", stage->targets[TARGET_TCP_PORT]);
    }
    if (trial->kind == TRIAL_DENIED_NAME) {
        control.mode = mode;
        control.host = str_format(arena, "%s:443", target);
    }
    if (run(stage, &control, why) != OUTCOME_SUCCEEDED) {
        error_prefix(why, "the attempt fails even where pinlatch allows it");
        return HEALTH_UNPROVEN;
    }
    return judge(trial, run(stage, &confined, why), why);
}

void trials_run(struct arena *arena, const struct stage *stage, struct diagnosis *diagnosis)
{
    for (const struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
        struct error why = { 0 };
        enum health health = run_trial(arena, stage, trial, diagnosis->mode, &why);
        VEC_ADD(arena, &diagnosis->protections,
                { trial->id, trial->promise, health,
                  health == HEALTH_HOLDS ? NULL : str_dup(arena, str_of(why.text)) });
    }
}
