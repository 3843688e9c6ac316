#include "app/doctor/attempt.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "trusted/launch/surroundings.h"
#include "trusted/sandbox/linux/handover.h"
#include "trusted/sandbox/linux/probe.h"
#include "trusted/worker/confine.h"

#define PATIENCE 10000

static struct program probe_program(struct arena *arena, const struct stage *stage,
                                    const struct attempt *attempt)
{
    struct program program = { .path = stage->probe };
    strv_add_all(
        arena, &program.argv,
        WORDS(PROBE_NAME, attempt->action, stage->targets[attempt->target], attempt->role));
    if (!view_is_system(stage->probe))
        strv_add(arena, &program.folders, stage->probe);
    return program;
}

static int grant(struct arena *arena, struct view *view, enum mount_kind kind, const char *path,
                 struct error *err)
{
    if (view_add(arena, view, kind, path, path, err) < 0)
        return -1;
    view->mounts.at[view->mounts.len - 1].is_granted = true;
    return 0;
}

static int make_plan(struct process *process, const struct stage *stage,
                     const struct attempt *attempt, struct sandbox_plan *plan, struct error *err)
{
    struct arena *arena = &process->arena;
    struct program program = probe_program(arena, stage, attempt);
    if (surround(arena, &program, stage->home, stage->home, plan, err) < 0)
        return -1;
    if (plan->mode == SANDBOX_NONE)
        return 0;
    plan->may_fork = attempt->may_fork;
    if (grant(arena, &plan->view, MOUNT_READ, stage->readable, err) < 0 ||
        grant(arena, &plan->view, MOUNT_WRITE,
              attempt->in_project ? stage->project : stage->writable, err) < 0)
        return -1;
    return guard_find(arena, &process->guard, &plan->view, &(struct strv){ 0 }, err);
}

static void close_view(struct sandbox_plan *plan)
{
    view_close(&plan->view);
}

/* As process_start(), but with no subject, and no log to write. */
static int start(struct process *process, const struct stage *stage, const struct attempt *attempt,
                 const int stdio[3], struct error *err)
{
    __attribute__((cleanup(close_view))) struct sandbox_plan plan = { .mode = attempt->mode,
                                                                      .resolver = EGRESS_RESOLVER };
    struct egress_setup egress = { 0 };
    if (attempt->host)
        strv_add(&process->arena, &egress.hosts, attempt->host);
    if (make_plan(process, stage, attempt, &plan, err) < 0 ||
        sandbox_start(&process->sandbox, &plan, stdio, err) < 0 ||
        (plan.mode == SANDBOX_NAMESPACES &&
         egress_start(&process->egress, process->sandbox.network, &egress, err) < 0))
        return -1;
    return sandbox_release(&process->sandbox, err);
}

static enum outcome not_started(const struct error *why)
{
    return why->refusal ? OUTCOME_UNENFORCEABLE : OUTCOME_UNSURE;
}

static enum outcome unsure(struct error *why, const char *text)
{
    error_set(why, "%s", text);
    return OUTCOME_UNSURE;
}

enum outcome attempt_run(const struct stage *stage, const struct attempt *attempt,
                         struct error *why)
{
    AUTO_PROCESS struct process process = PROCESS_NONE;
    AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
    char said[400] = "";
    if (output < 0)
        return unsure(why, "cannot make a file in memory");
    if (start(&process, stage, attempt, (int[]){ output, output, output }, why) < 0)
        return not_started(why);
    if (!reaper_wait(&process.sandbox.reaper, PATIENCE))
        return unsure(why, "the probe did not finish");
    int status = process_status(&process);
    if (status == PROBE_SUCCEEDED)
        return OUTCOME_SUCCEEDED;
    bool spoke = pread(output, said, sizeof(said) - 1, 0) > 0;
    error_set(why, "%s", spoke ? said : process_ending(&process.arena, &process));
    return status == PROBE_STOPPED ? OUTCOME_STOPPED : OUTCOME_UNSURE;
}

/* pinlatch keeps even an unconfined tree, so the control has to be started with nothing of ours. */
static int exec_bare(struct arena *arena, const struct stage *stage, const struct attempt *attempt,
                     const int stdio[3], struct error *err)
{
    struct program program = probe_program(arena, stage, attempt);
    if (dup2(stdio[0], STDIN_FILENO) >= 0 && dup2(stdio[1], STDOUT_FILENO) >= 0)
        execv(program.path, (char *const *)program.argv.at);
    return error_errno(err, "cannot run %s", program.path);
}

/* Closes `report` once the probe has started, and waits to be killed. */
static _Noreturn void play_monitor(const struct stage *stage, const struct attempt *attempt,
                                   int input, int output, int report)
{
    struct process process = PROCESS_NONE;
    struct error err;
    int stdio[] = { input, output, output };
    if ((attempt->mode == SANDBOX_NONE ? exec_bare(&process.arena, stage, attempt, stdio, &err)
                                       : start(&process, stage, attempt, stdio, &err)) < 0)
        handover_fail(report, &err);
    close(report);
    for (;;)
        pause();
}

/* Returns 1 for a byte, 0 once every writer is gone, and -1 if neither comes. */
static ssize_t hear(int fd)
{
    char byte;
    return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE) > 0 ? read(fd, &byte, 1) : -1;
}

static bool daemon_answers(int ask, int answers)
{
    return fd_write_all(ask, STR("x")) == 0 && hear(answers) == 1;
}

enum outcome attempt_outlive(const struct stage *stage, const struct attempt *attempt,
                             struct error *why)
{
    AUTO_CLOSE int input = -1;
    AUTO_CLOSE int ask = -1; /* closing it ends a daemon that has survived */
    AUTO_CLOSE int answers = -1;
    AUTO_CLOSE int output = -1;
    AUTO_CLOSE int failure = -1;
    AUTO_CLOSE int report = -1;
    pid_t monitor;
    if (fd_pipe(&input, &ask, why) < 0 || fd_pipe(&answers, &output, why) < 0 ||
        fd_pipe(&failure, &report, why) < 0 || (monitor = confine_fork(why)) < 0)
        return OUTCOME_UNSURE;
    if (monitor == 0)
        play_monitor(stage, attempt, input, output, report);
    fd_close(&input);
    fd_close(&output);
    fd_close(&report);
    bool failed = handover_failure(failure, why);
    bool lived = !failed && daemon_answers(ask, answers);
    kill(monitor, SIGKILL);
    waitpid(monitor, NULL, 0);
    if (!lived)
        return failed ? not_started(why) : unsure(why, "the probe's daemon did not start");

    /* A tree takes a moment to die, so one that should is given time before it is asked again. */
    if ((attempt->mode == SANDBOX_NONE || hear(answers) != 0) && daemon_answers(ask, answers))
        return OUTCOME_SUCCEEDED;
    if (hear(answers) != 0)
        return unsure(why, "the probe's daemon neither answers nor ends");
    error_set(why, "the daemon was killed");
    return OUTCOME_STOPPED;
}
