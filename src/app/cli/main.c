#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/cli/cli.h"
#include "base/file.h"
#include "base/text.h"
#include "trusted/monitor/serve.h"
#include "trusted/state/disk.h"

/* Many small readers take a file that cannot be opened for one that is absent, so we do not begin
 * without room for them. A launch or a deep tree needs more, and reports a shortage itself. */
#define DESCRIPTORS_MIN 24

#define COMMANDS(...) ((const struct command *const[]){ __VA_ARGS__, NULL })

const struct command_group command_groups[] = {
    { "Start here",
      COMMANDS(&init_command, &list_command, &diff_command, &approve_command, &add_command) },
    { "Keep your pins",
      COMMANDS(&install_command, &check_command, &outdated_command, &audit_command, &show_command,
               &remove_command, &gc_command, &doctor_command) },
    { "Credentials and confirmations", COMMANDS(&login_command, &keyring_command, &allow_command) },
    { "Run by your clients", COMMANDS(&serve_command, &run_command, &exec_command, &hook_command) },
    { "Inspect without pinning",
      COMMANDS(&lint_command, &scan_command, &digest_command, &compare_command) },
    { "Evidence",
      COMMANDS(&log_show_command, &log_summary_command, &log_verify_command, &log_claims_command,
               &log_acknowledge_command, &log_prune_command, &log_export_command) },
    { NULL, COMMANDS(&complete_command, &manual_command) },
    { 0 },
};

/* For a failure of ours. Under `run`, the usual status could be taken for the script's own. */
static int failure_status = STATUS_ERROR;

void cli_abandon(const char *what, const char *cause)
{
    tmpfiles_discard_all();
    fprintf(stderr, "pinlatch: %s%s\n", what, cause);
    _exit(failure_status);
}

static _Noreturn void out_of_memory(void)
{
    cli_abandon("out of memory", "");
}

static void say_wait(const char *what, pid_t holder)
{
    AUTO_ARENA struct arena scratch = { 0 };
    fprintf(stderr, "pinlatch: waiting for %s, which has locked %s\n",
            holder > 0 ? str_format(&scratch, "process %d", holder) : "another process",
            text_escaped(&scratch, str_of(what)));
}

const struct command *command_find(char ***argv)
{
    EACH_COMMAND(command) {
        struct str rest = str_of((*command)->name);
        struct str first;
        if (!str_next(&rest, ' ', &first) || !str_is(first, (*argv)[0]) ||
            (rest.len && !str_is(rest, (*argv)[1])))
            continue;
        *argv += rest.len ? 2 : 1;
        return *command;
    }
    return NULL;
}

/* The flags that say where things are may also come before the command. This takes one of them, and
 * returns its value or NULL. It allocates nothing, since only the command says which status a lack
 * of memory has. */
static const char *take_leading_flag(char ***argv, enum flag *flag)
{
    const enum flag leading[] = { FLAG_PINS, FLAG_STATE };
    const char *word = **argv;
    struct str written = str_until(str_of(word), "=");
    for (size_t i = 0; word && str_starts(written, "--") && i < COUNT_OF(leading); i++) {
        bool is_joined = word[written.len];
        const char *value = is_joined ? word + written.len + 1 : (*argv)[1];
        if (!value || !str_is(str_from(written, 2), flag_name(leading[i])))
            continue;
        *flag = leading[i];
        *argv += is_joined ? 1 : 2;
        return value;
    }
    return NULL;
}

/* The paths are absolute, since a client or the user may run the next command in another folder. */
static struct strv place_flags(const struct invocation *in)
{
    struct arena *arena = in->arena;
    struct strv flags = { 0 };
    if (str_of(flag_value(in, FLAG_PINS)).len)
        strv_add(arena, &flags,
                 str_format(arena, "--pins %s", shell_quoted(arena, in->places.only_pins)));
    if (str_of(flag_value(in, FLAG_STATE)).len)
        strv_add(arena, &flags,
                 str_format(arena, "--state %s", shell_quoted(arena, in->places.state)));
    return flags;
}

int invocation_find_places(struct invocation *in, struct error *err)
{
    if (places_find(in->arena, flag_value(in, FLAG_PINS), flag_value(in, FLAG_STATE), &in->places,
                    err) < 0)
        return -1;
    suggestions_carry(place_flags(in));
    return 0;
}

static int read_invocation(struct invocation *in, char **argv, struct error *err)
{
    if (invocation_parse(in, argv, err) < 0)
        return -1;
    if (!fd_has_room(DESCRIPTORS_MIN))
        return error_errno(err, "cannot start");
    in->limits = limits_default();
    if (limits_set(&in->limits, str_of(getenv("PINLATCH_LIMITS")), err) < 0)
        return error_prefix(err, "PINLATCH_LIMITS");
    EACH(use, in->flags)
        if (use->flag == FLAG_LIMIT && limits_set(&in->limits, str_of(use->value), err) < 0)
            return -1;
    return in->command->finds_places ? 0 : invocation_find_places(in, err);
}

/* A command that ran short part of the way may have taken an unread file for a changed one. The
 * status of a server or a script stays its own. */
static int run_to_verdict(struct invocation *in, struct error *err)
{
    int status = in->command->run(in, err);
    bool runs_subject =
        in->command->speaks_mcp || in->command == &run_command || in->command == &exec_command;
    bool is_verdict = !runs_subject && (status < 0 ? err->refusal : status != STATUS_ERROR);
    if (!is_verdict || !error_saw_shortage())
        return status;
    errno = EMFILE;
    error_errno(err, "there is no verdict, as not all could be read");
    if (status < 0)
        return -1;
    terminal_error(err); /* and not as JSON, since the command has printed its own */
    return failure_status;
}

static int run(struct invocation *in, char **argv, struct error *err)
{
    char **leading = argv;
    enum flag flag;
    while (take_leading_flag(&argv, &flag))
        continue;
    bool help = str_among(str_of(*argv), WORDS("help", "--help", "-h"));
    if (str_among(str_of(*argv), WORDS("version", "--version"))) {
        puts("pinlatch " PINLATCH_VERSION);
        return STATUS_CLEAN;
    }
    argv += help;
    if (!*argv ||
        (strcmp(*argv, "log") == 0 && str_among(str_of(argv[1]), WORDS("", "--help", "-h")))) {
        help_overview();
        return help || (*argv && argv[1]) ? STATUS_CLEAN : STATUS_ERROR;
    }
    in->command = command_find(&argv);
    if (!in->command) {
        bool has_two_words = strcmp(*argv, "log") == 0 && argv[1];
        return error_set(err, "there is no command `%s%s%s`; `pinlatch --help` lists them", *argv,
                         has_two_words ? " " : "", has_two_words ? argv[1] : "");
    }
    if (in->command->failure_status)
        failure_status = in->command->failure_status;
    for (const char *value; (value = take_leading_flag(&leading, &flag));)
        VEC_ADD(in->arena, &in->flags, { flag, value });
    if (!help && read_invocation(in, argv, err) < 0) {
        if (in->command->speaks_mcp && !flag_value(in, FLAG_LISTEN))
            serve_decline(err);
        return -1;
    }
    if (!help && !flag_value(in, FLAG_HELP))
        return run_to_verdict(in, err);
    help_command(in->arena, in->command);
    return STATUS_CLEAN;
}

static int report(const struct invocation *in, struct error *err)
{
    disk_advise(err);
    terminal_error(err);
    if (in->format == FORMAT_JSON) {
        struct json_writer w = json_compact(in->arena);
        json_open(&w, NULL, '{');
        json_put_text(&w, "status", err->refusal ? "refused" : "error");
        json_put_text(&w, "error", err->text);
        json_close(&w, '}');
        print_json(&w);
    }
    if (in->command && in->command->failure_status)
        return in->command->failure_status;
    return err->refusal ? STATUS_FINDING : STATUS_ERROR;
}

/* A reader that has had enough, as `head` has, needs no telling. */
static bool reader_has_left(void)
{
    struct pollfd output = { STDOUT_FILENO, POLLOUT, 0 };
    return poll(&output, 1, 0) == 1 && output.revents & (POLLERR | POLLHUP);
}

int cli_main(char **argv)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct invocation in = { .arena = &arena };
    struct error err = { 0 };

    /* A file that we open must never land on a standard descriptor that our parent left closed. */
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            _exit(STATUS_ERROR);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    arena_on_exhaustion(out_of_memory);
    locks_on_wait(say_wait);

    int status = run(&in, argv, &err);
    if (status < 0)
        status = report(&in, &err);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        if (!reader_has_left())
            fputs("pinlatch: cannot write all of the output\n", stderr);
        return failure_status;
    }
    return status;
}
