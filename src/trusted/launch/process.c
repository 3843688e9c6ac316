#include "trusted/launch/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/file.h"
#include "base/url/address.h"
#include "trusted/state/pending.h"
#include "trusted/worker/channel.h"

#define RECORDED_MAX 256

static void record_start(const struct process *process, const struct sandbox_plan *plan)
{
    struct json_writer *w =
        evidence_begin(process->launch->log, "process.start", CHANNEL_SELF_REPORT, 0);
    json_put_text(w, "program", plan->program);
    json_put_text(w, "sandbox", sandbox_mode_name(plan->mode));
    evidence_note(process->launch->log);
}

static void close_view(struct sandbox_plan *plan)
{
    view_close(&plan->view);
}

/* What bubblewrap said before it gave up. */
static void quote_stderr(struct process *process, struct error *err)
{
    char said[400];
    ssize_t len = read(process->errors, said, sizeof(said));
    if (len > 0)
        error_suffix(err, "%.*s", (int)str_trim((struct str){ said, (size_t)len }).len, said);
}

int process_make_pipes(struct process *process, int *input, int *output, int *errors,
                       struct error *err)
{
    if (fd_pipe(input, &process->input, err) < 0 || fd_pipe(&process->output, output, err) < 0 ||
        fd_pipe(&process->errors, errors, err) < 0)
        return -1;
    if (fcntl(process->input, F_SETFL, O_NONBLOCK) < 0 ||
        fcntl(process->errors, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, "cannot set up a pipe");
    return 0;
}

static int start_in_mode(const struct start *start, struct process *process, struct error *err)
{
    __attribute__((cleanup(close_view))) struct sandbox_plan plan = { .mode = process->mode,
                                                                      .resolver = EGRESS_RESOLVER };
    AUTO_CLOSE int input = -1;
    AUTO_CLOSE int output = -1;
    AUTO_CLOSE int errors = -1;
    if (start->plan(process, start->context, &plan, err) < 0 ||
        process_make_pipes(process, &input, &output, &errors, err) < 0)
        return -1;
    if (sandbox_start(&process->sandbox, &plan, (int[]){ input, output, errors }, err) < 0) {
        quote_stderr(process, err);
        return -1;
    }
    if (plan.mode == SANDBOX_NAMESPACES &&
        egress_start(&process->egress, process->sandbox.network, &start->egress, err) < 0)
        return -1;
    record_start(process, &plan);
    process->home = plan.home;
    process->private_home = plan.private_home;
    clock_gettime(CLOCK_REALTIME_COARSE, &process->began);
    return sandbox_release(&process->sandbox, err);
}

int process_start(const struct launch *launch, const struct start *start, struct process *out,
                  struct error *err)
{
    struct error obstacle = { 0 };
    for (enum sandbox_mode mode = start->strongest;; mode++) {
        process_free(out);
        out->launch = launch;
        out->mode = mode;
        if (start_in_mode(start, out, err) == 0)
            return 0;
        /* A weaker mode is for a machine that lacks the stronger, never for a plan that failed. */
        bool lacking =
            mode == SANDBOX_NAMESPACES
                ? err->reason == ERR_SANDBOX_SETUP && sandbox_probe_namespaces(&obstacle) < 0
                : mode == SANDBOX_LANDLOCK && err->reason == ERR_CANNOT_ENFORCE;
        if (!lacking)
            return -1;
        if (mode == start->weakest)
            break;
    }
    struct error cause = *err;
    return error_refuse(err,
                        "there are no user namespaces here (%.200s), and %s; `pinlatch doctor` "
                        "says how to mend that, or do without a sandbox: `pinlatch approve %s "
                        "--local --no-sandbox`, or `add --no-sandbox`",
                        obstacle.text, cause.text, launch->subject->name);
}

/* A host's name comes in lower case, so that is how a secret in it would look. */
static const char *mask_host(struct arena *arena, const secret_list *secrets, const char *host)
{
    secret_list folded = { 0 };
    EACH(secret, *secrets)
        VEC_ADD(arena, &folded, { secret->name, ascii_lowered(arena, secret->value) });
    return secrets_mask(arena, &folded, str_of(host)).ptr;
}

static void take_event(struct process *process, const struct egress_event *event)
{
    static const char *const reasons[EGRESS_OUTCOMES] = {
        [EGRESS_CONNECTED] = "granted",
        [EGRESS_NAME_NOT_GRANTED] = "name-not-granted",
        [EGRESS_PORT_NOT_GRANTED] = "port-not-granted",
        [EGRESS_PRIVATE_ADDRESS] = "private-address",
        [EGRESS_WRONG_SERVER_NAME] = "wrong-server-name",
        [EGRESS_UNREACHABLE] = "unreachable",
    };
    AUTO_ARENA struct arena scratch = { 0 };
    struct evidence *log = process->launch->log;
    bool denied = event->outcome != EGRESS_CONNECTED && event->outcome != EGRESS_UNREACHABLE;
    const char *key = str_format(&scratch, "%d %s %u", event->outcome, event->host, event->port);
    process->denials += denied;
    if (process->recorded.len > RECORDED_MAX || strv_has(&process->recorded, key))
        return;
    strv_add(&process->arena, &process->recorded, str_dup(&process->arena, str_of(key)));

    const char *masked = mask_host(&scratch, &process->secrets, event->host);
    struct json_writer *w = evidence_begin(log, "egress.decision", CHANNEL_INTERCEPTION, 0);
    json_put_text(w, "decision", denied ? "deny" : "allow");
    json_put_text(w, "reason", reasons[event->outcome]);
    json_put_text(w, "host", masked);
    if (event->port)
        json_put_int(w, "port", event->port);
    if (process->recorded.len > RECORDED_MAX)
        json_put_bool(w, "last_recorded", true);
    evidence_note(log);
    if (event->host[0] && strcmp(masked, event->host) == 0 &&
        (event->outcome == EGRESS_NAME_NOT_GRANTED || event->outcome == EGRESS_PORT_NOT_GRANTED)) {
        const char *host =
            address_with_port(&process->arena, event->host, event->port ? event->port : 443);
        strv_add_once(&process->arena, &process->denied, host);
        if (!process->is_installer)
            denied_keep(log->subject, host);
    }
}

void process_record_egress(struct process *process)
{
    struct egress_event event;
    int status = 0;
    for (int count = 0; count < 1000 && process->egress.events >= 0 &&
                        (status = egress_next_event(&process->egress, &event)) > 0;
         count++)
        take_event(process, &event);
    if (status < 0)
        egress_stop(&process->egress); /* the subject is left with no network at all */
}

void process_serve_tokens(struct process *process)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct packet stray;
    if (token_channel_serve(&process->tokens, &scratch, &stray))
        reaper_kill(&process->sandbox.reaper);
}

/* The path is partly the subject's choice, so it stays out of a model's sight. */
static void stop_over(struct process *process, const char *path, const char *why, const char *next)
{
    struct evidence *log = process->launch->log;
    reaper_kill(&process->sandbox.reaper);
    json_put_text(evidence_begin(log, "guard.refused", CHANNEL_INTERCEPTION, 0), "path", path);
    evidence_note(log);
    process->violation = str_format(
        &process->arena,
        "it was stopped, because %s (`pinlatch log show %s --refusals` has the path); %s", why,
        log->subject->name, next);
}

void process_anchor(struct process *process, const char *path)
{
    struct stat st = { 0 };
    if (lstat(path, &st) == 0)
        VEC_ADD(&process->arena, &process->anchors, { path, st.st_dev, st.st_ino });
}

void process_check_anchors(struct process *process)
{
    struct stat st;
    EACH(anchor, process->anchors)
        if (!process->violation && !process->sandbox.reaper.ended &&
            (lstat(anchor->path, &st) < 0 || st.st_dev != anchor->device ||
             st.st_ino != anchor->inode))
            stop_over(process, anchor->path,
                      "its code, which lies inside one of its grants, was replaced",
                      "if that was your doing, start it again");
}

void process_check_guard(struct process *process)
{
    const char *path =
        process->violation ? NULL : guard_check(&process->guard, process->sandbox.proc);
    struct stat st;
    if (path && lstat(path, &st) == 0 && S_ISSOCK(st.st_mode))
        stop_over(process, path, "a socket appeared in its grants",
                  "it will be hidden when you start it again");
    else if (path)
        stop_over(
            process, path,
            "a guarded name such as .git, .envrc or .vscode was written in its grants while it was "
            "running",
            "what was written is still there, and other programs may run it: unless it was your "
            "doing, look at it, and remove it if you did not expect it");
    process_check_anchors(process);
}

void process_stop(struct process *process, int grace)
{
    fd_close(&process->input);
    fd_close(&process->output);
    token_channel_close(&process->tokens);
    if (!reaper_wait(&process->sandbox.reaper, grace)) {
        sandbox_terminate(&process->sandbox);
        reaper_wait(&process->sandbox.reaper, grace);
    }
    reaper_kill(&process->sandbox.reaper);
    process_record_egress(process);
    process_check_guard(process);
}

void process_free(struct process *process)
{
    token_channel_close(&process->tokens);
    sandbox_close(&process->sandbox);
    egress_stop(&process->egress);
    guard_free(&process->guard);
    workplace_remove(&process->scratch);
    fd_close(&process->input);
    fd_close(&process->output);
    fd_close(&process->errors);
    arena_free(&process->arena);
    *process = (struct process)PROCESS_NONE;
}

int process_status(const struct process *process)
{
    int status = process->sandbox.reaper.status;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

const char *process_ending(struct arena *arena, const struct process *process)
{
    int status = process_status(process);
    if (process->violation)
        return str_dup(arena, str_of(process->violation));
    if (!process->sandbox.reaper.ended)
        return "it closed its output";
    if (status > 128 && status < 128 + NSIG)
        return str_format(arena, "it was killed by signal %d (%s)", status - 128,
                          strsignal(status - 128));
    return str_format(arena, "it exited with status %d", status);
}
