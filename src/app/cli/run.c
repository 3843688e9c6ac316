/* `run` and `exec`, which start something in a skill's sandbox. */
#include <signal.h>

#include "app/cli/cli.h"
#include "app/plugin/plugin.h"
#include "base/file.h"
#include "base/text.h"
#include "trusted/monitor/monitor.h"
#include "trusted/monitor/skill.h"

static int run_in_skill(struct invocation *in, struct run run, struct error *err)
{
    run.timeout = in->limits.run;
    run.abort = -1;
    const char *name = in->operands.at[0];
    const char *timeout = flag_value(in, FLAG_TIMEOUT);
    struct subject subject;
    if (timeout && (!unit_parse(UNIT_TIME, str_of(timeout), &run.timeout) || !run.timeout))
        return error_set(err, "--timeout takes a duration above 0, such as 30s or 5m");
    locks_set_deadline(clock_now() + (int64_t)run.timeout);
    if (subject_find(in->arena, &in->places, name, &subject, err) < 0) {
        if (err->reason != ERR_NO_PIN)
            return -1;
        error_drop_advice(err); /* it is for a server */
        return error_advise(
            err, "`pinlatch list` has the names, or make one with `pinlatch add %s --skill FOLDER`",
            name);
    }

    struct evidence log = EVIDENCE_CLOSED;
    struct launch launch = { .subject = &subject, .limits = in->limits, .log = &log };
    struct open_skill skill;
    if (evidence_open(&log, &subject, "run", err) < 0)
        return error_prefix(err, "%s", subject.name);
    int status = skill_open(in->arena, &launch, &skill, err);
    if (status == 0 && flag_value(in, FLAG_HOOK))
        status = plugin_hook_command(in->arena, &subject, &skill, flag_value(in, FLAG_HOOK),
                                     &run.command, err);
    run.time_spent = locks_waited();
    /* A signal stops the script first, and ends us once the log is sealed. */
    sigset_t before = monitor_hold_signals();
    if (status == 0)
        status = skill_run(in->arena, &launch, &skill, &run, err);
    evidence_seal(&log, status < 0 ? "failed" : "ok");
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (status < 0)
        return -1;

    EACH(hint, run.hints)
        fprintf(stderr, "pinlatch: %s: %s\n", subject.name, message_shown(in->arena, *hint));
    return run.status;
}

static int run_script(struct invocation *in, struct error *err)
{
    return run_in_skill(in, (struct run){ in->operands.at[1], .arguments = in->tail }, err);
}

const struct command run_command = {
    .name = "run",
    .usage = "NAME [ENTRY] [--timeout DURATION] [-- ARG…]",
    .summary = "verify a skill, then run one of its scripts in the sandbox",
    .description =
        "Hashes the skill, and runs the script from the approved copy. ENTRY is relative to the\n"
        "skill; the default is its declared entry, main.py, or its only script. Arguments,\n"
        "input, output and the exit status pass through. 125 is a refusal or failure of ours.",
    .example = "pinlatch run pdf scripts/extract_form_field_info.py -- form.pdf fields.json",
    .least = 1,
    .most = 2,
    .takes_tail = true,
    .tail_is_arguments = true,
    .failure_status = 125,
    .flags = FLAGS(FLAG_TIMEOUT, FLAG_HOOK, FLAG_LIMIT),
    .run = run_script,
};

static int run_exec(struct invocation *in, struct error *err)
{
    if (!in->tail.len)
        return error_set(err, "%s: the command is missing; put it after --", in->operands.at[0]);
    return run_in_skill(in, (struct run){ .command = in->tail }, err);
}

const struct command exec_command = {
    .name = "exec",
    .usage = "NAME [--timeout DURATION] -- COMMAND…",
    .summary = "run your own code with a skill's packages and grants",
    .description =
        "Hashes the skill, and runs the command in its sandbox. This is for the code that a\n"
        "skill has the agent write. Python can also import from the skill's folder. Input,\n"
        "output and the exit status pass through. 125 is a refusal or failure of ours.",
    .example = "pinlatch exec pdf -- python3 merge.py a.pdf b.pdf",
    .least = 1,
    .most = 1,
    .takes_tail = true,
    .tail_is_arguments = true,
    .failure_status = 125,
    .flags = FLAGS(FLAG_TIMEOUT, FLAG_LIMIT),
    .run = run_exec,
};
