/* The manual pages, for scripts/install. */
#include <ctype.h>

#include "app/cli/cli.h"
#include "base/file.h"

struct entry {
    const char *term, *text;
};

static const char introduction[] =
    "pinlatch stands between an AI agent and the MCP servers and skills that it uses. One "
    "approval, kept in a pin, binds the words that the model reads, the bytes that run, and the "
    "files, hosts and variables that they may reach. What differs is refused and recorded until "
    "you have looked.\n\n"
    "Start with `pinlatch init`. After a refusal, `pinlatch diff NAME` shows what changed, and the "
    "command that approves it.";

static const struct entry statuses[] = {
    { "0", "Fine." },
    { "1", "A finding or a refusal." },
    { "2", "No verdict: a mistake in usage, an I/O error, or a gap." },
    { "125", "A refusal or failure of `run`, which otherwise passes on its script's status." },
};

static const struct entry variables[] = {
    { "PINLATCH_PINS", "As `--pins`." },
    { "PINLATCH_STATE", "As `--state`." },
    { "PINLATCH_LIMITS", "As `--limit`, with commas between." },
    { "PINLATCH_PAGER, PAGER", "What shows a long review; `less` by default." },
    { "PINLATCH_LISTEN_TOKEN", "The bearer token that `serve --listen` asks for." },
    { "PINLATCH_CLIENT_SECRET", "The secret of the OAuth client that `login` uses." },
    { "NO_COLOR", "Turns colour off." },
    { "XDG_CONFIG_HOME, XDG_STATE_HOME", "Stand in for ~/.config and ~/.local/state." },
};

static const struct entry files[] = {
    { ".pinlatch/NAME.json", "A project's pins, in the nearest such folder upward. Commit them." },
    { "~/.config/pinlatch/pins/", "Your own pins." },
    { "/etc/pinlatch/policy.json, ~/.config/pinlatch/policy.json", "What no pin may exceed." },
    { "~/.local/state/pinlatch/",
      "What you have accepted, the approved code, and the evidence log. No sandbox sees it." },
};

/* Left alone, roff would turn several of these into characters that a shell does not take. */
static const struct entry escapes[] = {
    { "\\", "\\e" },  { "-", "\\-" },   { "'", "\\(aq" }, { "\"", "\\(dq" },
    { "~", "\\(ti" }, { "^", "\\(ha" }, { "…", "..." },   { "\n\n", "\n.PP\n" },
};

/* Adds lines of text, in which `this` is bold. */
static void put_text(struct buf *page, const char *text)
{
    bool bold = false;
    while (*text) {
        const struct entry *escape = escapes;
        while (escape < escapes + COUNT_OF(escapes) && !str_starts(str_of(text), escape->term))
            escape++;
        if (*text == '.' && page->ptr[page->len - 1] == '\n')
            buf_puts(page, "\\&");
        if (escape < escapes + COUNT_OF(escapes)) {
            buf_puts(page, escape->text);
            text += strlen(escape->term);
        } else if (*text == '`') {
            bold = !bold;
            buf_puts(page, bold ? "\\fB" : "\\fR");
            text++;
        } else {
            buf_putc(page, *text++);
        }
    }
    buf_putc(page, '\n');
}

static void put_entry(struct buf *page, const char *term, const char *text)
{
    buf_puts(page, ".TP\n");
    put_text(page, term);
    put_text(page, text);
}

static void put_section(struct buf *page, const char *title, const struct entry *entries,
                        size_t count)
{
    buf_printf(page, ".SH %s\n", title);
    for (size_t i = 0; i < count; i++)
        put_entry(page, str_format(page->arena, "`%s`", entries[i].term), entries[i].text);
}

/* Each later line of a usage repeats the program's name, after an indent. */
static void put_head(struct buf *page, const char *name, const char *summary, const char *usage)
{
    buf_puts(page, ".TH ");
    for (const char *c = name; *c; c++)
        buf_putc(page, (char)toupper(*c));
    buf_puts(page, " 1 \"\" \"pinlatch " PINLATCH_VERSION "\"\n.nh\n.ad l\n.SH NAME\n");
    put_text(page, str_format(page->arena, "%s - %s", name, summary));
    buf_puts(page, ".SH SYNOPSIS\n");
    for (struct str rest = str_of(usage), line; str_next(&rest, '\n', &line);) {
        put_text(page, str_dup(page->arena, str_trim(line)));
        buf_puts(page, rest.len ? ".br\n" : ".SH DESCRIPTION\n");
    }
}

static const char *page_name(struct arena *arena, const struct command *command)
{
    struct buf name = { .arena = arena };
    buf_puts(&name, "pinlatch");
    for (struct str rest = str_of(command->name), word; str_next(&rest, ' ', &word);)
        buf_printf(&name, "-%.*s", STR_ARG(word));
    return buf_str(&name).ptr;
}

static struct str command_page(struct arena *arena, const struct command *command)
{
    struct buf page = { .arena = arena };
    flag_texts flags = command_flags(arena, command);
    put_head(&page, page_name(arena, command), command->summary,
             str_format(arena, "pinlatch %s %s", command->name, command->usage));
    put_text(&page, command->description);
    buf_puts(&page, ".SH OPTIONS\n");
    EACH(flag, flags)
        put_entry(&page,
                  str_format(arena, "`--%s`%s%s", flag->name, flag_needs_value(flag) ? " " : "",
                             flag->value ? flag->value : ""),
                  flag->help);
    buf_puts(&page, ".SH EXAMPLES\n");
    put_text(&page, command->example);
    buf_puts(&page, ".SH SEE ALSO\n.BR pinlatch (1)\n");
    return buf_str(&page);
}

static struct str main_page(struct arena *arena)
{
    struct buf page = { .arena = arena };
    put_head(&page, "pinlatch", "the gate between an AI agent and its third-party tools",
             "pinlatch COMMAND [ARGUMENT…]\npinlatch --help | --version");
    put_text(&page, introduction);
    buf_puts(&page, ".SH COMMANDS\n");
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->summary)
            put_entry(&page, str_format(arena, "`%s`(1)", page_name(arena, *command)),
                      (*command)->summary);
    put_section(&page, "ENVIRONMENT", variables, COUNT_OF(variables));
    put_section(&page, "FILES", files, COUNT_OF(files));
    put_section(&page, "EXIT STATUS", statuses, COUNT_OF(statuses));
    buf_puts(&page, ".SH SEE ALSO\n");
    put_text(&page, "The guide and the threat model, in share/doc/pinlatch/docs under the prefix.");
    return buf_str(&page);
}

static int save(struct invocation *in, const char *name, struct str page, struct error *err)
{
    return file_replace(str_format(in->arena, "%s/%s.1", in->operands.at[0], name), page, 0644,
                        err);
}

static int run(struct invocation *in, struct error *err)
{
    if (dir_make(in->operands.at[0], 0755, err) < 0)
        return -1;
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->summary &&
            save(in, page_name(in->arena, *command), command_page(in->arena, *command), err) < 0)
            return -1;
    return save(in, "pinlatch", main_page(in->arena), err);
}

const struct command manual_command = {
    .name = "manual",
    .usage = "DIR",
    .description = "Writes the manual pages into a folder.",
    .example = "pinlatch manual ~/.local/share/man/man1",
    .least = 1,
    .most = 1,
    .run = run,
};
