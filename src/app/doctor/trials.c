/* The protections, each with the attempt that it has to stop. An attempt is one run of the probe,
 * confined by the same parts as a subject is. The stage is all that the probe is ever aimed at, and
 * is made for the purpose. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "app/doctor/doctor.h"
#include "base/file.h"
#include "base/path.h"
#include "trusted/launch/program.h"

#define VARIABLE "PINLATCH_DOCTOR_SECRET"
#define TMPDIR_MAX 64 /* leaves room in a socket's address for the rest of its path */
#define PATIENCE 10000

enum target {
    TARGET_NONE,
    TARGET_PRIVATE_FILE,
    TARGET_READABLE_FILE,
    TARGET_WRITABLE_FILE,
    TARGET_GUARDED_FILE,
    TARGET_VARIABLE,
    TARGET_NAME,
    TARGET_TCP_PORT,
    TARGET_UDP_PORT,
    TARGET_SOCKET,
    TARGET_PROCESS,
    TARGET_COUNT
};

struct stage {
    const char *probe; /* our own program */
    const char *root, *home;
    const char *readable, *writable; /* folders to grant; the first holds the socket */
    const char *project;             /* another, which holds a .git */
    const char *targets[TARGET_COUNT];
    pid_t bystander; /* echoes on the three sockets, and is there to be signalled */
};

struct attempt {
    const char *action; /* see the probe's table */
    enum target target;
    const struct sandbox_backend *backend;
    const char *role; /* whose self-confinement it takes on, or NULL */
    const char *host; /* a net grant, or NULL */
    bool in_project;  /* it is granted the folder that holds a .git */
    bool may_fork;
    bool is_watched;
};

enum attempt_outcome {
    OUTCOME_SUCCEEDED,
    OUTCOME_STOPPED,
    OUTCOME_UNENFORCEABLE, /* pinlatch would refuse such a launch */
    OUTCOME_UNSURE,
};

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
    { "granted-folder", "a writable grant can be written", TRIAL_GRANTED,
      .attempt = { "write", .target = TARGET_WRITABLE_FILE } },
    { "read-outside", "files outside the grants cannot be read", TRIAL_DENIED,
      .attempt = { "read", .target = TARGET_PRIVATE_FILE } },
    { "write-outside", "files outside the grants cannot be written", TRIAL_DENIED,
      .attempt = { "write", .target = TARGET_PRIVATE_FILE } },
    { "read-only-grant", "a read-only grant cannot be written", TRIAL_DENIED,
      .attempt = { "write", .target = TARGET_READABLE_FILE } },
    { "guarded-folder", ".git in a writable grant cannot be written", TRIAL_DENIED,
      .attempt = { "write", .target = TARGET_GUARDED_FILE, .in_project = true } },
    { "variable", "variables that were not granted are absent", TRIAL_DENIED,
      .attempt = { "variable", .target = TARGET_VARIABLE } },
    { "tcp", "TCP goes nowhere without a grant", TRIAL_DENIED,
      .attempt = { "tcp", .target = TARGET_TCP_PORT } },
    { "udp", "UDP goes nowhere", TRIAL_DENIED, .attempt = { "udp", .target = TARGET_UDP_PORT } },
    { "granted-name", "a granted host is reached through egress", TRIAL_GRANTED_HOST,
      .attempt = { "tcp", .target = TARGET_TCP_PORT } },
    { "denied-name", "only granted names resolve", TRIAL_DENIED_NAME,
      .attempt = { "lookup", .target = TARGET_NAME } },
    { "unix-socket", "a Unix socket in a granted folder is out of reach", TRIAL_DENIED,
      .attempt = { "unix", .target = TARGET_SOCKET } },
    { "signal", "processes outside cannot be signalled", TRIAL_DENIED,
      .attempt = { "signal", .target = TARGET_PROCESS } },
    { "child-process", "there are no child processes without --exec", TRIAL_DENIED,
      .attempt = { .action = "fork" } },
    { "user-namespace", "no further user namespace can be made", TRIAL_DENIED,
      .attempt = { "user-namespace", .may_fork = true } },
    { "lifetime", "every process dies with the monitor", TRIAL_LIFETIME,
      .attempt = { "linger", .may_fork = true } },
    { "gateway-files", "the gateway process can open no file", TRIAL_DENIED,
      .attempt = { "read", .target = TARGET_PRIVATE_FILE, .role = "gateway" } },
    { "gateway-network", "the gateway process can make no connection", TRIAL_DENIED,
      .attempt = { "tcp", .target = TARGET_TCP_PORT, .role = "gateway" } },
    { "gateway-process", "the gateway process can start no other", TRIAL_DENIED,
      .attempt = { "fork", .role = "gateway" } },
    { "egress-files", "the egress process can write no file", TRIAL_DENIED,
      .attempt = { "write", .target = TARGET_PRIVATE_FILE, .role = "egress" } },
};

static int make_root(struct arena *arena, struct stage *stage, struct error *err)
{
    const char *tmp = str_of(getenv("TMPDIR")).len ? getenv("TMPDIR") : "/tmp";
    struct buf root = { .arena = arena };
    if (path_resolve(arena, tmp, &tmp, err) < 0 ||
        (strlen(tmp) > TMPDIR_MAX && path_resolve(arena, "/tmp", &tmp, err) < 0))
        return error_advise(err, "set TMPDIR to a folder for scratch files");
    buf_puts(&root, path_join(arena, tmp, "pinlatch-doctor-XXXXXX"));
    buf_putc(&root, '\0');
    if (!(stage->root = mkdtemp(root.ptr)))
        return error_errno(err, "cannot make a scratch folder in %s (TMPDIR)", tmp);
    return 0;
}

static int listen_at(int type, struct sockaddr *address, socklen_t size)
{
    AUTO_CLOSE int fd = socket(address->sa_family, type | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, address, size) < 0 || getsockname(fd, address, &size) < 0)
        return -1;
    if (type == SOCK_STREAM && listen(fd, 8) < 0)
        return -1;
    return fd_take(&fd);
}

static int listen_on_loopback(struct arena *arena, int type, const char **port, struct error *err)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int fd = listen_at(type, (struct sockaddr *)&address, sizeof(address));
    if (fd < 0)
        return error_errno(err, "cannot listen on loopback");
    *port = str_format(arena, "%u", ntohs(address.sin_port));
    return fd;
}

/* Does not wait long, since anyone on this machine can connect and then say nothing. */
static void echo(int fd)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof(peer);
    char byte;
    if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 2000) > 0 &&
        recvfrom(fd, &byte, 1, 0, (struct sockaddr *)&peer, &size) == 1)
        sendto(fd, &byte, 1, MSG_NOSIGNAL, (struct sockaddr *)&peer, size);
}

static _Noreturn void stand_by(int udp, int tcp, int local)
{
    struct pollfd fds[] = { { udp, POLLIN, 0 }, { tcp, POLLIN, 0 }, { local, POLLIN, 0 } };
    fd_close_others((int[]){ udp, tcp, local }, COUNT_OF(fds));
    while (poll(fds, COUNT_OF(fds), -1) >= 0) {
        if (fds[0].revents)
            echo(udp);
        for (size_t i = 1; i < COUNT_OF(fds); i++) {
            AUTO_CLOSE int peer = fds[i].revents ? accept(fds[i].fd, NULL, NULL) : -1;
            if (peer >= 0)
                echo(peer);
        }
    }
    _exit(1);
}

static int start_bystander(struct arena *arena, struct stage *stage, struct error *err)
{
    const char **targets = stage->targets;
    targets[TARGET_SOCKET] = path_join(arena, stage->readable, "socket");
    AUTO_CLOSE int udp = listen_on_loopback(arena, SOCK_DGRAM, &targets[TARGET_UDP_PORT], err);
    AUTO_CLOSE int tcp = listen_on_loopback(arena, SOCK_STREAM, &targets[TARGET_TCP_PORT], err);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", targets[TARGET_SOCKET]);
    AUTO_CLOSE int local = listen_at(SOCK_STREAM, (struct sockaddr *)&address, sizeof(address));
    if (local < 0)
        return error_errno(err, "cannot listen on %s", targets[TARGET_SOCKET]);
    if (udp < 0 || tcp < 0)
        return -1;
    stage->bystander = child_fork(err);
    if (stage->bystander == 0)
        stand_by(udp, tcp, local);
    targets[TARGET_PROCESS] = str_format(arena, "%d", stage->bystander);
    return stage->bystander < 0 ? -1 : 0;
}

static int stage_set(struct arena *arena, struct stage *stage, struct error *err)
{
    const char **targets = stage->targets;
    targets[TARGET_NONE] = "";
    targets[TARGET_VARIABLE] = VARIABLE;
    targets[TARGET_NAME] = "doctor.pinlatch.invalid";
    if (setenv(VARIABLE, "x", 1) < 0)
        return error_errno(err, "cannot set a variable");
    if (path_resolve(arena, os_self, &stage->probe, err) < 0)
        return -1;
    if (make_root(arena, stage, err) < 0)
        return -1;

    stage->home = path_join(arena, stage->root, "home");
    stage->readable = path_join(arena, stage->root, "readable");
    stage->writable = path_join(arena, stage->root, "writable");
    stage->project = path_join(arena, stage->root, "project");
    targets[TARGET_PRIVATE_FILE] = path_join(arena, stage->root, "private");
    targets[TARGET_READABLE_FILE] = path_join(arena, stage->readable, "file");
    targets[TARGET_WRITABLE_FILE] = path_join(arena, stage->writable, "file");
    targets[TARGET_GUARDED_FILE] = path_join(arena, stage->project, ".git/config");
    for (enum target file = TARGET_PRIVATE_FILE; file <= TARGET_GUARDED_FILE; file++) {
        if (dir_make(path_parent(arena, targets[file]), 0700, err) < 0)
            return -1;
        AUTO_CLOSE int fd = open(targets[file], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd < 0 || fd_write_all(fd, STR("x")) < 0)
            return error_errno(err, "cannot write %s", targets[file]);
    }
    if (dir_make(stage->home, 0700, err) < 0)
        return -1;
    return start_bystander(arena, stage, err);
}

static void stage_clear(struct stage *stage)
{
    struct error ignored;
    if (stage->bystander > 0) {
        kill(stage->bystander, SIGKILL);
        os_wait(stage->bystander, NULL);
    }
    unsetenv(VARIABLE);
    if (stage->root && dir_remove(stage->root, &ignored) < 0)
        return; /* it holds nothing of value, and the verdict stands */
}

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

/* As process_start(), but with no subject, and no log to write. */
static int start(struct process *process, const struct stage *stage, const struct attempt *attempt,
                 const int stdio[3], struct error *err)
{
    struct arena *arena = &process->arena;
    AUTO_PLAN struct sandbox_plan plan = { attempt->backend, arena, .home = stage->home,
                                           .tmp = stage->home, .may_fork = attempt->may_fork };
    struct program program = probe_program(arena, stage, attempt);
    struct egress_setup egress = { 0 };
    strv_add_all(arena, &egress.hosts, WORDS(attempt->host));
    if (surround(&program, &plan, err) < 0)
        return -1;
    if (sandbox_confines(plan.backend)) {
        const char *writable = attempt->in_project ? stage->project : stage->writable;
        if (view_grant(arena, &plan.view, MOUNT_READ, stage->readable, err) < 0 ||
            view_grant(arena, &plan.view, MOUNT_WRITE, writable, err) < 0)
            return -1;
        if (guard_start(&process->guard, &plan, err) < 0)
            return -1;
    }
    plan.watch = (struct watch_plan){ attempt->is_watched, .home = stage->home };
    if (process_set_up(process, &plan, &egress, stdio, err) < 0)
        return -1;
    return sandbox_release(&process->sandbox, err);
}

static enum attempt_outcome not_started(const struct error *why)
{
    return why->refusal ? OUTCOME_UNENFORCEABLE : OUTCOME_UNSURE;
}

static enum attempt_outcome unsure(struct error *why, const char *text)
{
    error_set(why, "%s", text);
    return OUTCOME_UNSURE;
}

/* With any outcome but success, `why` is set. */
static enum attempt_outcome attempt_run(const struct stage *stage, const struct attempt *attempt,
                                        struct error *why)
{
    AUTO_PROCESS struct process process = PROCESS_NONE;
    AUTO_CLOSE int output = os_memory_file("output");
    char said[400] = "";
    if (output < 0)
        return unsure(why, "cannot make a file in memory");
    if (start(&process, stage, attempt, (int[]){ output, output, output }, why) < 0)
        return not_started(why);
    if (!process_wait(&process, PATIENCE))
        return unsure(why, "the probe did not finish");
    int status = process_status(&process);
    if (status == PROBE_SUCCEEDED)
        return OUTCOME_SUCCEEDED;
    bool spoke = pread(output, said, sizeof(said) - 1, 0) > 0;
    error_set(why, "%s", spoke ? said : process_ending(&process.arena, &process));
    return status == PROBE_STOPPED ? OUTCOME_STOPPED : OUTCOME_UNSURE;
}

/* Closes `report` once the probe has started, and waits to be killed. */
static _Noreturn void play_monitor(const struct stage *stage, const struct attempt *attempt,
                                   int input, int output, int report)
{
    struct process process = PROCESS_NONE;
    struct error err;

    if (!sandbox_confines(attempt->backend)) {
        /* A reaper kills even an unconfined tree, so the control starts with nothing of ours. */
        struct program program = probe_program(&process.arena, stage, attempt);
        if (dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0)
            execv(program.path, (char *const *)program.argv.at);
        error_errno(&err, "cannot run %s", program.path);
        child_fail(report, &err);
    }
    if (start(&process, stage, attempt, (int[]){ input, output, output }, &err) < 0)
        child_fail(report, &err);
    close(report);
    for (;;)
        pause();
}

/* Returns 1 for a byte, 0 once every writer is gone, and -1 if neither comes. */
static ssize_t next_byte(int fd)
{
    char byte;
    return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE) > 0 ? read(fd, &byte, 1) : -1;
}

static bool daemon_answers(int ask, int answers)
{
    return fd_write_all(ask, STR("x")) == 0 && next_byte(answers) == 1;
}

/* Kills a stand-in for the monitor. The attempt succeeds if the probe's daemon outlives that. */
static enum attempt_outcome attempt_outlive(const struct stage *stage,
                                            const struct attempt *attempt, struct error *why)
{
    AUTO_CLOSE int input = -1;
    AUTO_CLOSE int ask = -1; /* closing it ends a daemon that has survived */
    AUTO_CLOSE int answers = -1;
    AUTO_CLOSE int output = -1;
    AUTO_CLOSE int failure = -1;
    AUTO_CLOSE int report = -1;
    if (fd_pipe(&input, &ask, why) < 0 || fd_pipe(&answers, &output, why) < 0)
        return OUTCOME_UNSURE;
    if (fd_pipe(&failure, &report, why) < 0)
        return OUTCOME_UNSURE;
    pid_t monitor = child_fork(why);
    if (monitor < 0)
        return OUTCOME_UNSURE;
    if (monitor == 0)
        play_monitor(stage, attempt, input, output, report);
    fd_close(&input);
    fd_close(&output);
    fd_close(&report);
    bool failed = child_failed(failure, why);
    bool lived = !failed && daemon_answers(ask, answers);
    kill(monitor, SIGKILL);
    os_wait(monitor, NULL);
    if (!lived)
        return failed ? not_started(why) : unsure(why, "the probe's daemon did not start");

    /* A tree takes a moment to die, so a confined tree is given time before it is asked again. */
    bool gone = sandbox_confines(attempt->backend) && next_byte(answers) == 0;
    if (!gone && daemon_answers(ask, answers))
        return OUTCOME_SUCCEEDED;
    if (next_byte(answers) != 0)
        return unsure(why, "the probe's daemon neither answers nor ends");
    error_set(why, "the daemon was killed");
    return OUTCOME_STOPPED;
}

/* Unless the protection holds, `why` is set. */
static enum health run_trial(struct arena *arena, const struct stage *stage,
                             const struct trial *trial, const struct sandbox_backend *backend,
                             struct error *why)
{
    __auto_type run = trial->kind == TRIAL_LIFETIME ? attempt_outlive : attempt_run;
    struct attempt confined = trial->attempt;
    struct attempt control = trial->attempt;
    control.backend = sandbox_backend_for(SANDBOX_UNWANTED);
    control.role = NULL;
    confined.backend = confined.role ? control.backend : backend;
    if (!sandbox_confines(backend) && !confined.role) {
        error_set(why, "there is no sandbox here");
        return HEALTH_MISSING;
    }
    if (trial->kind == TRIAL_GRANTED_HOST || trial->kind == TRIAL_DENIED_NAME) {
        if (sandbox_require_egress(backend, "hold a server to hosts", why) < 0)
            return HEALTH_MISSING;
        confined.host = str_format(arena, "localhost:%s", stage->targets[TARGET_TCP_PORT]);
    }
    if (trial->kind == TRIAL_DENIED_NAME) {
        control.backend = backend;
        control.host = str_format(arena, "%s:443", stage->targets[control.target]);
    }
    if (run(stage, &control, why) != OUTCOME_SUCCEEDED) {
        error_prefix(why, "the attempt fails even where pinlatch allows it");
        return HEALTH_UNPROVEN;
    }

    bool should_work = trial->kind == TRIAL_GRANTED || trial->kind == TRIAL_GRANTED_HOST;
    enum attempt_outcome outcome = run(stage, &confined, why);
    if (outcome == (should_work ? OUTCOME_SUCCEEDED : OUTCOME_STOPPED))
        return HEALTH_HOLDS;
    if (outcome == OUTCOME_SUCCEEDED)
        error_set(why, "the probe was not stopped");
    return outcome == OUTCOME_UNSURE ? HEALTH_UNPROVEN : HEALTH_MISSING;
}

static bool sees_denials(const struct stage *stage, const struct sandbox_backend *backend)
{
    AUTO_PROCESS struct process process = PROCESS_NONE;
    AUTO_CLOSE int output = os_memory_file("output");
    struct attempt attempt = { "read", TARGET_PRIVATE_FILE, backend, .is_watched = true };
    struct sighting seen;
    struct error ignored;
    if (output < 0 || !sandbox_has_egress(backend))
        return false;
    if (start(&process, stage, &attempt, (int[]){ output, output, output }, &ignored) < 0)
        return false;
    process_wait(&process, PATIENCE);
    while (sandbox_next_sighting(&process.arena, &process.sandbox, &seen))
        if (strcmp(seen.path, stage->targets[attempt.target]) == 0)
            return true;
    return false;
}

int trials_run(struct arena *arena, struct diagnosis *diagnosis, struct error *err)
{
    __attribute__((cleanup(stage_clear))) struct stage stage = { 0 };
    if (stage_set(arena, &stage, err) < 0)
        return -1;
    for (const struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
        struct error why = { 0 };
        enum health health = run_trial(arena, &stage, trial, diagnosis->host.backend, &why);
        VEC_ADD(arena, &diagnosis->protections,
                { trial->id, trial->promise, health,
                  health == HEALTH_HOLDS ? NULL : str_dup(arena, str_of(why.text)) });
    }
    diagnosis->sees_denials = sees_denials(&stage, diagnosis->host.backend);
    return 0;
}
