#include "launch/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

struct command {
    const char *program;
    struct strv argv, environment;
};

static int exec_command(const void *context, struct error *err)
{
    const struct command *command = context;
    execve(command->program, (char *const *)command->argv.at,
           (char *const *)command->environment.at);
    return error_errno(err, "cannot run %s", command->program);
}

static void set_variable(struct arena *arena, struct strv *environment, struct str name,
                         const char *value)
{
    EACH(assignment, *environment) {
        if (str_equal(variable_name(*assignment), name)) {
            strv_remove(environment, *assignment);
            break;
        }
    }
    strv_add(arena, environment, str_format(arena, "%.*s=%s", STR_ARG(name), value));
}

static int make_command(struct arena *arena, const struct machine *machine, const struct pin *pin,
                        struct command *out, secret_list *secrets, struct error *err)
{
    struct strv inputs = { 0 };
    const char *value;
    for (char **assignment = environ; *assignment; assignment++)
        if (!is_loader_variable(variable_name(*assignment)))
            strv_add(arena, &out->environment, *assignment);
    EACH(grant, pin->grants.of[GRANT_ENV]) {
        struct str name = variable_name(*grant);
        portable_variables(arena, *grant, &inputs);
        if (!(*grant)[name.len]) {
            strv_add_once(arena, &inputs, *grant);
            continue;
        }
        if (portable_expand(arena, machine, *grant + name.len + 1, &value, err) < 0)
            return -1;
        set_variable(arena, &out->environment, name, value);
    }
    EACH(word, pin->command) {
        if (portable_expand(arena, machine, *word, &value, err) < 0)
            return -1;
        strv_add(arena, &out->argv, value);
        portable_variables(arena, *word, &inputs);
    }
    EACH(name, inputs)
        secrets_add(arena, secrets, *name, machine->variable(*name));
    const char *search = machine->variable("PATH");
    out->program = strchr(out->argv.at[0], '/')
                       ? out->argv.at[0]
                       : path_which(arena, out->argv.at[0], search ? search : DEFAULT_PATH);
    return out->program ? 0 : error_set(err, "cannot find %s on PATH", out->argv.at[0]);
}

static int make_pipe(int *read_end, int *write_end, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot make a pipe");
    *read_end = ends[0];
    *write_end = ends[1];
    return 0;
}

int process_start(struct arena *arena, const struct launch *launch, const struct pin *pin,
                  bool preview, struct process *out, struct error *err)
{
    AUTO_CLOSE int input = -1;
    AUTO_CLOSE int output = -1;
    AUTO_CLOSE int errors = -1;
    struct command command = { 0 };
    *out = (struct process)PROCESS_NONE;
    if (!pin->settings.no_sandbox || preview)
        return error_refuse(err, "this build has no sandbox; to do without, pass --no-sandbox");
    if (make_command(arena, &launch->subject->machine, pin, &command, &out->secrets, err) < 0 ||
        make_pipe(&input, &out->input, err) < 0 || make_pipe(&out->output, &output, err) < 0 ||
        make_pipe(&out->errors, &errors, err) < 0)
        return -1;
    if (fcntl(out->input, F_SETFL, O_NONBLOCK) < 0 || fcntl(out->errors, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, "cannot set up a pipe");
    return keeper_start(&out->keeper, (int[]){ input, output, errors }, exec_command, &command,
                        err);
}

void process_stop(struct process *process, int grace)
{
    fd_close(&process->input);
    fd_close(&process->output);
    if (!keeper_wait(&process->keeper, grace)) {
        keeper_terminate(&process->keeper);
        keeper_wait(&process->keeper, grace);
    }
    keeper_kill(&process->keeper);
}

void process_free(struct process *process)
{
    process_stop(process, 0);
    fd_close(&process->errors);
}

const char *process_ending(struct arena *arena, const struct process *process)
{
    int status = process->keeper.status;
    if (!process->keeper.ended)
        return "it closed its output";
    if (WIFSIGNALED(status))
        return str_format(arena, "it was killed by signal %d (%s)", WTERMSIG(status),
                          strsignal(WTERMSIG(status)));
    return str_format(arena, "it exited with status %d", WEXITSTATUS(status));
}
