#include "app/cli/cli.h"
#include "base/text.h"
#include "core/pin/reason.h"

static const struct flag_text flags[FLAG_COUNT] = {
    [FLAG_READ] = { "read", "PATH", "let it read a file or folder" },
    [FLAG_WRITE] = { "write", "PATH", "let it read and write a file or folder" },
    [FLAG_PROJECT] = { "project", "read|write", "let it use the checkout that it is started in" },
    [FLAG_NET] = { "net", "HOST[:PORT]",
                   "let it reach HOST, *.HOST, any or localhost:*; by default on port 443" },
    [FLAG_PUBLISH] = { "publish", "PORT", "let your browser reach its listener, on loopback" },
    [FLAG_ENV] = { "env", "NAME[=VALUE]", "pass a variable through, or fix its value" },
    [FLAG_SECRET] = { "secret", "NAME@HOST[:PORT][=PLACE]",
                      "let it use that key at HOST, without seeing it" },
    [FLAG_REQUEST] = { "request", "'METHOD HOST/PATH'",
                       "allow only such requests to HOST; or give read-only" },
    [FLAG_EXEC] = { "exec", NULL, "let it start other programs" },
    [FLAG_SAMPLING] = { "sampling", NULL, "let it send prompts to the client's model" },
    [FLAG_METHOD] = { "method", "NAME", "pass an MCP method that pinlatch does not know" },
    [FLAG_REVOKE] = { "revoke", "KIND[:VALUE]", "take back a grant, or all of a kind" },
    [FLAG_URL] = { "url", "URL", "a remote server's address" },
    [FLAG_HEADER] = { "header", "'NAME: VALUE'", "send it a header; write a secret as ${VAR}" },
    [FLAG_NO_BROWSER] = { "no-browser", NULL, "only print the page's address" },
    [FLAG_CLIENT_ID] = { "client-id", "ID",
                         "use a registered client, or a metadata document's URL" },
    [FLAG_PORT] = { "port", "PORT", "the port of the redirect to 127.0.0.1; by default any" },
    [FLAG_OAUTH_SCOPE] = { "scope", "SCOPES", "ask for these, and not what the server names" },
    [FLAG_ISSUER] = { "issuer", "URL", "accept login metadata that names this issuer" },
    [FLAG_ALLOW_PRIVATE] = { "allow-private", NULL,
                             "let a public server's login page be on your own network" },
    [FLAG_LOGIN_TIMEOUT] = { "timeout", "DURATION", "how long to wait for you; by default 10m" },
    [FLAG_LOGOUT] = { "logout", NULL, "forget its tokens" },
    [FLAG_LISTEN] = { "listen", "[HOST:]PORT", "serve over HTTP; on loopback unless HOST says" },
    [FLAG_ALLOW_ORIGIN] = { "allow-origin", "ORIGIN", "let web pages of this origin connect" },
    [FLAG_TOKEN_FILE] = { "token-file", "FILE",
                          "read the bearer token from it (PINLATCH_LISTEN_TOKEN)" },
    [FLAG_NO_TOKEN] = { "no-token", NULL, "on loopback only: ask for no bearer token" },
    [FLAG_CLIENT] = { "client", "CLIENT", "only this client; may be repeated" },
    [FLAG_SCOPE] = { "scope", "project|user", "only the project's configs, or only your own" },
    [FLAG_UNDO] = { "undo", NULL, "put back the entries that were wrapped" },
    [FLAG_MANAGED] = { "managed", NULL, "print an administrator's settings, and change nothing" },
    [FLAG_ALL] = { "all", NULL, "every pin that you have accepted, in any project" },
    [FLAG_OFFLINE] = { "offline", NULL, "use only the scanner's local databases" },
    [FLAG_MACHINE] = { "machine", NULL, "start nothing; look at all your clients and projects" },
    [FLAG_SIGN] = { "sign", "[=KEY]", "sign the pin with an SSH key; by default git's" },
    [FLAG_FOR] = { "for", "PATTERN", "sign for all projects that match, as github.com/acme/*" },
    [FLAG_REASON] = { "reason", "TEXT", "why you do this, for the record" },
    [FLAG_STATIC] = { "static", NULL, "start nothing; for pull requests" },
    [FLAG_BASE] = { "base", "REF", "compare with the pin as this commit has it" },
    [FLAG_POLICY] = { "policy", "FILE", "only look for mistakes in this policy file" },
    [FLAG_CODE] = { "code", "PATH", "a folder or file of its code; inferred where that is clear" },
    [FLAG_CWD] = { "cwd", "DIR", "the folder that a server starts in; '' leaves it to the caller" },
    [FLAG_UPDATE] = { "update", "[=VERSION]", "move to the newest release, or to that version" },
    [FLAG_INSTALL_SCRIPTS] = { "install-scripts", NULL,
                               "let packages run their install scripts, in the sandbox" },
    [FLAG_SKILL] = { "skill", "DIR", "pin a skill, from a folder or from git+URL[@REF][#PATH]" },
    [FLAG_PLUGIN] = { "plugin", "DIR", "pin a plugin or an extension, with all its parts" },
    [FLAG_HOOK] = { "hook", "ID", "run a plugin's hook, as its approved copy does" },
    [FLAG_WITH] = { "with", "PKG", "freeze a package for a skill's scripts; npm:PKG or pypi:PKG" },
    [FLAG_WITHOUT] = { "without", "PKG", "undo --with" },
    [FLAG_NO_PACKAGES] = { "no-packages", NULL,
                           "leave out the packages that a skill's own files ask for" },
    [FLAG_WAIVE] = { "waive", "FINDING",
                     "approve in spite of a finding; give its id or its capability" },
    [FLAG_ALLOW_HOST] = { "allow-host", "HOST",
                          "let the examples in a tool's text name a host, or *.NAME" },
    [FLAG_ALLOW_SHAPE] = { "allow-shape", "PATTERN",
                           "let those examples hold values that match this pattern" },
    [FLAG_JUDGE] = { "judge", "COMMAND", "also have a program of yours score each sentence" },
    [FLAG_DEV] = { "dev", "[=DURATION]",
                   "let a tool of your own change unreviewed; by default for 8h" },
    [FLAG_SKILLS] = { "skills", NULL, "serve the pinned skills" },
    [FLAG_TIMEOUT] = { "timeout", "DURATION", "stop it after this long (default 10m)" },
    [FLAG_ON_CHANGE] = { "on-change", "item|all",
                         "stop what changed (the default), or every call" },
    [FLAG_RECHECK] = { "recheck", "DURATION", "reuse a listing for this long (default 0)" },
    [FLAG_UNKNOWN_ARGS] = { "unknown-args", "refuse|strip",
                            "what to do with undeclared arguments" },
    [FLAG_WITHHOLD] = { "withhold", "ITEM", "leave out a tool, a prompt:NAME or the instructions" },
    [FLAG_BARE] = { "bare", "ITEM", "show only an item's names and types, with no prose" },
    [FLAG_CONFIRM] = { "confirm", "TOOL", "have each call wait for your yes; * is a wildcard" },
    [FLAG_HIDE] = { "hide", "GLOB", "keep these files from it, inside its grants" },
    [FLAG_ARG] = { "arg", "TOOL.PATH=RULE",
                   "limit a value: host:A,B folder:DIR list:A,B or pattern:RE" },
    [FLAG_ALLOW_ARG] = { "allow-arg", "TOOL.NAME",
                         "admit an argument that the tool's schema omits" },
    [FLAG_PUBLISHED] = { "published", "FILE",
                         "approve only if it matches this digest, and record that" },
    [FLAG_PUBLISHED_AT] = { "published-at", "SOURCE", "who published that digest, such as a URL" },
    [FLAG_PROFILE] = { "profile", "PROFILE", "what the digest covers" },
    [FLAG_REVISION] = { "revision", "REVISION", "the profile's revision; mtl/1 has 1.0 and 1.1" },
    [FLAG_RESTORE] = { "restore", "ITEM",
                       "undo --withhold, --bare, --allow-arg, --confirm or --hide" },
    [FLAG_NO_SANDBOX] = { "no-sandbox", NULL, "run it with all of your own reach" },
    [FLAG_SANDBOX] = { "sandbox", NULL, "undo --no-sandbox" },
    [FLAG_YES] = { "yes", NULL, "approve without asking" },
    [FLAG_REVIEW] = { "review", "ID", "approve exactly what that review showed" },
    [FLAG_DRY_RUN] = { "dry-run", NULL, "show what would be done, and change nothing" },
    [FLAG_FULL] = { "full", NULL, "show every package and file, and the lines of code" },
    [FLAG_LOCAL] = { "local", NULL, "for this machine only; change no file that is committed" },
    [FLAG_SHARED] = { "shared", NULL, "drop a local approval and go back to the pin file" },
    [FLAG_DISMISS] = { "dismiss", NULL, "forget denials and mid-session changes, and end a stop" },
    [FLAG_REFUSALS] = { "refusals", NULL, "only what was refused or stopped" },
    [FLAG_SUBJECT] = { "subject", "NAME", "only this server or skill; may be repeated" },
    [FLAG_HOST] = { "host", "HOST[:PORT]", "only what concerns this host, or *.NAME" },
    [FLAG_SINCE] = { "since", "WHEN", "from this time on: 2026-01-31T09:00Z, tuesday, or 2h" },
    [FLAG_UNTIL] = { "until", "WHEN", "only before this time" },
    [FLAG_FOLLOW] = { "follow", NULL, "go on printing records as they are written" },
    [FLAG_HEAD] = { "head", "HEX", "a head printed earlier, which the log must still hold" },
    [FLAG_BEFORE] = { "before", "WHEN", "remove the runs that ended before this time" },
    [FLAG_KEEP] = { "keep", "DURATION", "remove the runs that ended longer ago than this" },
    [FLAG_OUTPUT] = { "output", "FILE", "append to this file" },
    [FLAG_ENDPOINT] = { "endpoint", "URL", "send to this collector (OTEL_EXPORTER_OTLP_ENDPOINT)" },
    [FLAG_APPARMOR_PROFILE] = { "apparmor-profile", NULL,
                                "print an AppArmor profile for this program, and check nothing" },
    [FLAG_FORMAT] = { "format", "FORMAT", NULL }, /* each command lists its own */
    [FLAG_LIMIT] = { "limit", "NAME=VALUE", "change a limit (PINLATCH_LIMITS)" },
    [FLAG_PINS] = { "pins", "DIR", "look for pins only here (PINLATCH_PINS)" },
    [FLAG_STATE] = { "state", "DIR", "keep state here (PINLATCH_STATE)" },
    [FLAG_HELP] = { "help", NULL, "show this" },
};

/* Where one command gives a flag a meaning of its own. */
static const struct {
    const struct command *command;
    enum flag flag;
    const char *help;
} own_meanings[] = {
    { &allow_command, FLAG_YES, "allow the call without asking" },
    { &check_command, FLAG_BASE, "with --static: compare with the pins of this commit" },
    { &diff_command, FLAG_UPDATE, "preview the newest release, or that version" },
    { &init_command, FLAG_URL, "pin this address in place of the entry's" },
    { &remove_command, FLAG_YES, "has no effect, as this command never asks" },
};

static const enum flag common_flags[] = { FLAG_PINS, FLAG_STATE, FLAG_HELP, FLAG_END };

const char *flag_name(enum flag flag)
{
    return flags[flag].name;
}

bool flag_needs_value(const struct flag_text *flag)
{
    return flag->value && !str_starts(str_of(flag->value), "[=");
}

const char *flag_value(const struct invocation *in, enum flag flag)
{
    const char *value = NULL;
    EACH(use, in->flags)
        if (use->flag == flag)
            value = use->value;
    return value;
}

struct strv flag_values(const struct invocation *in, enum flag flag)
{
    struct strv values = { 0 };
    EACH(use, in->flags)
        if (use->flag == flag)
            strv_add(in->arena, &values, use->value);
    return values;
}

bool flag_among(enum flag flag, const enum flag *list)
{
    while (*list && *list != flag)
        list++;
    return *list;
}

int flag_allows_only(const struct invocation *in, enum flag mode, const enum flag *allowed,
                     struct error *err)
{
    EACH(use, in->flags)
        if (use->flag != mode && !flag_among(use->flag, allowed))
            return flag_excludes(in, mode, use->flag, err);
    return 0;
}

int flag_needs(const struct invocation *in, enum flag flag, enum flag other, struct error *err)
{
    if (flag_value(in, flag) && !flag_value(in, other))
        return error_set(err, "--%s goes with --%s", flags[flag].name, flags[other].name);
    return 0;
}

int flag_excludes(const struct invocation *in, enum flag flag, enum flag other, struct error *err)
{
    if (flag_value(in, flag) && flag_value(in, other))
        return error_set(err, "--%s does not go with --%s", flags[flag].name, flags[other].name);
    return 0;
}

struct lint_options flag_lint_options(const struct invocation *in)
{
    return (struct lint_options){
        .allowed = { flag_values(in, FLAG_ALLOW_HOST), flag_values(in, FLAG_ALLOW_SHAPE) },
        .judges = flag_values(in, FLAG_JUDGE),
    };
}

/* No abbreviation is accepted: a later flag would change what they mean. */
static enum flag find_flag(const enum flag *list, struct str name)
{
    while (list && *list && !str_is(name, flags[*list].name))
        list++;
    return list ? *list : FLAG_END;
}

static void add_word(struct buf *line, const char *word)
{
    buf_putc(line, ' ');
    text_shell_quote(line, word);
}

/* Adds the command line that was meant, to an error over the first of `rest`. */
static int suggest_tail(const struct invocation *in, char **rest, struct error *err)
{
    struct buf line = { .arena = in->arena };
    EACH(operand, in->operands)
        add_word(&line, *operand);
    EACH(use, in->flags) {
        buf_printf(&line, " --%s", flags[use->flag].name);
        if (*use->value)
            add_word(&line, use->value);
    }
    add_word(&line, "--");
    for (; *rest; rest++)
        if (strcmp(*rest, "--") != 0)
            add_word(&line, *rest);
    return error_suffix(err, "the script's own arguments go after --: pinlatch %s%s",
                        in->command->name, buf_str(&line).ptr);
}

static int parse_flag(struct invocation *in, char ***argv, struct error *err)
{
    const char *word = *(*argv)++;
    if (strcmp(word, "-h") == 0)
        word = "--help";
    else if (strcmp(word, "-y") == 0)
        word = "--yes";
    struct str name = { word + 2, word[1] == '-' ? strcspn(word + 2, "=") : 0 };
    const char *value = name.len && name.ptr[name.len] ? name.ptr + name.len + 1 : NULL;
    enum flag flag = find_flag(common_flags, name);
    if (!flag)
        flag = find_flag(in->command->flags, name);
    if (!flag) {
        bool takes_command = in->command->takes_tail && !in->command->tail_is_arguments;
        error_set(err, "`%s` has no flag %.*s%s", in->command->name, (int)strcspn(word, "="), word,
                  takes_command ? " (put -- before a command)" : "");
        if (in->command->tail_is_arguments && in->operands.len)
            return suggest_tail(in, *argv - 1, err);
        return error_advise(err, "`pinlatch %s --help` lists its flags", in->command->name);
    }

    const char *shape = flags[flag].value;
    if (value && !shape)
        return error_set(err, "--%s takes no value", flags[flag].name);
    if (!value && flag_needs_value(&flags[flag])) {
        if (!**argv || str_starts(str_of(**argv), "--"))
            return error_set(err, "--%s needs a value: %s", flags[flag].name, shape);
        value = *(*argv)++;
    }
    if (flag == FLAG_REASON && reason_check(str_of(value), err) < 0)
        return error_prefix(err, "--reason");
    VEC_ADD(in->arena, &in->flags, { flag, value ? value : "" });
    return 0;
}

static const char *const format_names[] = {
    [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json",         [FORMAT_SARIF] = "sarif",
    [FORMAT_HTML] = "html", [FORMAT_MARKDOWN] = "markdown", [FORMAT_CYCLONEDX] = "cyclonedx",
};

struct strv command_formats(struct arena *arena, const struct command *command)
{
    struct strv names = { 0 };
    for (enum format format = 0; format < COUNT_OF(format_names); format++)
        if (format <= FORMAT_JSON || command->formats & FORMAT_BIT(format))
            strv_add(arena, &names, format_names[format]);
    return names;
}

/* As in "text, json or sarif". */
static const char *formats_in_words(struct arena *arena, const struct command *command)
{
    struct strv names = command_formats(arena, command);
    const char *last = names.at[--names.len];
    return str_format(arena, "%s or %s", strv_join(arena, &names, ", "), last);
}

static int parse_format(struct invocation *in, const char *name, struct error *err)
{
    struct strv names = command_formats(in->arena, in->command);
    if (!strv_has(&names, name))
        return error_set(err, "--format is %s", formats_in_words(in->arena, in->command));
    while (strcmp(format_names[in->format], name) != 0)
        in->format++;
    return 0;
}

int invocation_misused(const struct invocation *in, struct error *err)
{
    /* An error is one line, and a usage has a line for each form. */
    const char *forms = str_replace(in->arena, str_of(in->command->usage), "\n       ", ", or ");
    return error_set(err, "usage: pinlatch %s %s", in->command->name, forms);
}

int invocation_parse(struct invocation *in, char **argv, struct error *err)
{
    const struct command *command = in->command;
    while (*argv && strcmp(*argv, "--") != 0) {
        bool is_operand = (*argv)[0] != '-' || !(*argv)[1];
        if (is_operand && command->tail_is_arguments && in->operands.len == command->most) {
            error_set(err, "`--` is missing");
            return suggest_tail(in, argv, err);
        }
        if (is_operand)
            strv_add(in->arena, &in->operands, *argv++);
        else if (parse_flag(in, &argv, err) < 0)
            return -1;
    }
    if (*argv)
        strv_add_all(in->arena, command->takes_tail ? &in->tail : &in->operands,
                     (const char *const *)argv + 1);

    if (flag_value(in, FLAG_FORMAT) && parse_format(in, flag_value(in, FLAG_FORMAT), err) < 0)
        return -1;
    if (!flag_value(in, FLAG_HELP) &&
        (in->operands.len < command->least || in->operands.len > command->most))
        return invocation_misused(in, err);
    return 0;
}

flag_texts command_flags(struct arena *arena, const struct command *command)
{
    const enum flag *const lists[] = { command->flags, common_flags };
    flag_texts texts = { 0 };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const enum flag *flag = lists[i]; flag && *flag; flag++) {
            struct flag_text text = flags[*flag];
            if (*flag == FLAG_FORMAT)
                text.help = formats_in_words(arena, command);
            for (size_t j = 0; j < COUNT_OF(own_meanings); j++)
                if (own_meanings[j].command == command && own_meanings[j].flag == *flag)
                    text.help = own_meanings[j].help;
            VEC_ADD(arena, &texts, text);
        }
    return texts;
}

void help_command(struct arena *arena, const struct command *command)
{
    flag_texts texts = command_flags(arena, command);
    printf("usage: pinlatch %s %s\n\n%s\n\n", command->name, command->usage, command->description);
    EACH(flag, texts) {
        int width = printf("  --%s%s%s", flag->name, flag_needs_value(flag) ? " " : "",
                           flag->value ? flag->value : "");
        printf("%*s %s\n", GREATER(30 - width, 0), "", flag->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}

void help_overview(void)
{
    puts("usage: pinlatch COMMAND [ARGUMENT…]\n\n"
         "The gate between an AI agent and its third-party tools. What differs from what you\n"
         "approved is refused and recorded until you have looked.");
    for (const struct command_group *group = command_groups; group->title; group++) {
        printf("\n%s:\n", group->title);
        for (const struct command *const *command = group->commands; *command; command++)
            printf("  %-15s %s\n", (*command)->name, (*command)->summary);
    }
    puts("\nExit status: 0 fine, 1 a finding or a refusal, 2 no verdict.\n"
         "`pinlatch COMMAND --help` says more; `pinlatch --version` prints the version.");
}
