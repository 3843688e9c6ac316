/* cli/ owns the command line: a table of commands and flags, and for each command a function that
 * turns its flags into a request, has that carried out elsewhere in app/, and prints the result. */
#pragma once

#include "app/report/terminal.h"
#include "app/review/review.h"

enum flag {
    FLAG_END,
    FLAG_READ,
    FLAG_WRITE,
    FLAG_PROJECT,
    FLAG_NET,
    FLAG_PUBLISH,
    FLAG_ENV,
    FLAG_SECRET,
    FLAG_REQUEST,
    FLAG_EXEC,
    FLAG_SAMPLING,
    FLAG_METHOD,
    FLAG_REVOKE,
    FLAG_URL,
    FLAG_HEADER,
    FLAG_NO_BROWSER,
    FLAG_CLIENT_ID,
    FLAG_PORT,
    FLAG_OAUTH_SCOPE,
    FLAG_ISSUER,
    FLAG_ALLOW_PRIVATE,
    FLAG_LOGIN_TIMEOUT,
    FLAG_LOGOUT,
    FLAG_LISTEN,
    FLAG_ALLOW_ORIGIN,
    FLAG_TOKEN_FILE,
    FLAG_NO_TOKEN,
    FLAG_CLIENT,
    FLAG_SCOPE,
    FLAG_UNDO,
    FLAG_MANAGED,
    FLAG_ALL,
    FLAG_OFFLINE,
    FLAG_MACHINE,
    FLAG_SIGN,
    FLAG_FOR,
    FLAG_REASON,
    FLAG_STATIC,
    FLAG_BASE,
    FLAG_POLICY,
    FLAG_CODE,
    FLAG_CWD,
    FLAG_UPDATE,
    FLAG_INSTALL_SCRIPTS,
    FLAG_SKILL,
    FLAG_PLUGIN,
    FLAG_HOOK,
    FLAG_WITH,
    FLAG_WITHOUT,
    FLAG_NO_PACKAGES,
    FLAG_WAIVE,
    FLAG_ALLOW_HOST,
    FLAG_ALLOW_SHAPE,
    FLAG_JUDGE,
    FLAG_DEV,
    FLAG_SKILLS,
    FLAG_TIMEOUT,
    FLAG_ON_CHANGE,
    FLAG_RECHECK,
    FLAG_UNKNOWN_ARGS,
    FLAG_WITHHOLD,
    FLAG_BARE,
    FLAG_CONFIRM,
    FLAG_HIDE,
    FLAG_ARG,
    FLAG_ALLOW_ARG,
    FLAG_PUBLISHED,
    FLAG_PUBLISHED_AT,
    FLAG_PROFILE,
    FLAG_REVISION,
    FLAG_RESTORE,
    FLAG_NO_SANDBOX,
    FLAG_SANDBOX,
    FLAG_YES,
    FLAG_REVIEW,
    FLAG_DRY_RUN,
    FLAG_FULL,
    FLAG_LOCAL,
    FLAG_SHARED,
    FLAG_DISMISS,
    FLAG_REFUSALS,
    FLAG_SUBJECT,
    FLAG_HOST,
    FLAG_SINCE,
    FLAG_UNTIL,
    FLAG_FOLLOW,
    FLAG_HEAD,
    FLAG_BEFORE,
    FLAG_KEEP,
    FLAG_OUTPUT,
    FLAG_ENDPOINT,
    FLAG_APPARMOR_PROFILE,
    FLAG_FORMAT,
    FLAG_LIMIT,
    FLAG_PINS,
    FLAG_STATE,
    FLAG_HELP,
    FLAG_COUNT
};

#define GRANT_FLAGS                                                                                \
    FLAG_READ, FLAG_WRITE, FLAG_PROJECT, FLAG_NET, FLAG_PUBLISH, FLAG_ENV, FLAG_SECRET,            \
        FLAG_REQUEST, FLAG_EXEC, FLAG_SAMPLING, FLAG_METHOD, FLAG_REVOKE
#define CODE_FLAGS                                                                                 \
    FLAG_URL, FLAG_HEADER, FLAG_CODE, FLAG_CWD, FLAG_WITH, FLAG_NO_PACKAGES, FLAG_INSTALL_SCRIPTS, \
        FLAG_WAIVE
#define SETTING_FLAGS                                                                              \
    FLAG_ON_CHANGE, FLAG_RECHECK, FLAG_UNKNOWN_ARGS, FLAG_PUBLISHED, FLAG_PUBLISHED_AT, FLAG_ARG,  \
        FLAG_ALLOW_ARG, FLAG_WITHHOLD, FLAG_BARE, FLAG_CONFIRM, FLAG_HIDE, FLAG_ALLOW_HOST,        \
        FLAG_ALLOW_SHAPE, FLAG_JUDGE, FLAG_NO_SANDBOX

struct flag_text {
    const char *name;
    const char *value; /* NULL for none, "[=X]" if optional; "a|b" lists the choices */
    const char *help;
};

typedef VEC(struct flag_text) flag_texts;

struct flag_use {
    enum flag flag;
    const char *value; /* "" for a flag that takes none */
};

struct command;

struct invocation {
    struct arena *arena;
    const struct command *command;
    VEC(struct flag_use) flags; /* in the order given */
    struct strv operands;
    struct strv tail; /* what follows "--" */
    enum format format;
    struct limits limits;
    struct places places;
};

/* --help, the manual pages and completion are all made from this. */
struct command {
    const char *name;
    const char *usage;
    const char *summary; /* NULL if it is not for people, and is not listed */
    const char *description;
    const char *example;
    size_t least, most; /* operands */
    unsigned formats;   /* the FORMAT_BIT() of each that it has beside text and JSON */
    bool takes_tail;
    bool tail_is_arguments; /* for another program, which an unknown word is likely meant for */
    bool speaks_mcp;        /* its stdout is a client's, which must be told of any failure */
    bool finds_places;      /* it calls invocation_find_places() itself, at a better time */
    int failure_status;     /* for every refusal and failure, if not 0 */
    const enum flag *flags;
    /* Returns a status, or -1 with `err` set, which only main() reports. */
    int (*run)(struct invocation *in, struct error *err);
};

#define FORMAT_BIT(format) (1U << (format))
#define FLAGS(...) ((const enum flag[]){ __VA_ARGS__, FLAG_END })

extern const struct command add_command;
extern const struct command allow_command;
extern const struct command approve_command;
extern const struct command audit_command;
extern const struct command check_command;
extern const struct command compare_command;
extern const struct command complete_command;
extern const struct command diff_command;
extern const struct command digest_command;
extern const struct command doctor_command;
extern const struct command gc_command;
extern const struct command hook_command;
extern const struct command init_command;
extern const struct command install_command;
extern const struct command keyring_command;
extern const struct command lint_command;
extern const struct command list_command;
extern const struct command log_acknowledge_command;
extern const struct command log_claims_command;
extern const struct command log_export_command;
extern const struct command log_prune_command;
extern const struct command log_show_command;
extern const struct command log_summary_command;
extern const struct command log_verify_command;
extern const struct command login_command;
extern const struct command manual_command;
extern const struct command outdated_command;
extern const struct command remove_command;
extern const struct command run_command, exec_command;
extern const struct command scan_command;
extern const struct command serve_command;
extern const struct command show_command;

struct command_group {
    const char *title;                     /* NULL for the commands that no help lists */
    const struct command *const *commands; /* ends with NULL */
};

/* In the order of the help. Ends with a group that has no commands. */
extern const struct command_group command_groups[];

#define EACH_COMMAND(it)                                                                           \
    for (const struct command_group *in_ = command_groups; in_->commands; in_++)                   \
        for (const struct command *const *it = in_->commands; *it; it++)

/* options.c */
const char *flag_name(enum flag flag);
MUST_USE int invocation_parse(struct invocation *in, char **argv, struct error *err);
int invocation_misused(const struct invocation *in,
                       struct error *err);                           /* gives the usage, and -1 */
const char *flag_value(const struct invocation *in, enum flag flag); /* the last, or NULL */
struct strv flag_values(const struct invocation *in, enum flag flag);
/* Refuses any flag that is given beside `mode` and is not among `allowed`. */
MUST_USE int flag_allows_only(const struct invocation *in, enum flag mode, const enum flag *allowed,
                              struct error *err);
/* These refuse `flag` if it is given without `other`, or with it. */
MUST_USE int flag_needs(const struct invocation *in, enum flag flag, enum flag other,
                        struct error *err);
MUST_USE int flag_excludes(const struct invocation *in, enum flag flag, enum flag other,
                           struct error *err);
bool flag_among(enum flag flag, const enum flag *list);

struct lint_options flag_lint_options(const struct invocation *in);
bool flag_needs_value(const struct flag_text *flag);
flag_texts command_flags(struct arena *arena, const struct command *command);    /* all it takes */
struct strv command_formats(struct arena *arena, const struct command *command); /* their names */
void help_command(struct arena *arena, const struct command *command);
void help_overview(void);

/* review.c */
struct amendments amendments_from_flags(const struct invocation *in);
/* With --dry-run, the purpose is a preview. */
struct review_request request_from_flags(const struct invocation *in, enum review_purpose purpose);

/* update.c */
/* Carries out a request of `diff` or `approve` that names no pin, and returns a status. */
MUST_USE int update_all(const struct invocation *in, const struct review_request *request,
                        struct error *err);

/* main.c */
/* `argv` is what follows the program's name. Returns the exit status. */
int cli_main(char **argv);

MUST_USE int invocation_find_places(struct invocation *in, struct error *err);

/* For a failure that cannot be returned. Says the two texts, and exits as the command does when it
 * fails. It allocates nothing. */
_Noreturn void cli_abandon(const char *what, const char *cause);

/* Takes the command's one or two words off the front of `argv`. NULL if they name none. */
const struct command *command_find(char ***argv);
