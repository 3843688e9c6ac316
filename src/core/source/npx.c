/* The command lines of npx, and of the other programs that run a package from npm's registry. */
#include "core/source/launcher.h"

/* These say how much is printed or asked, and how a cache is used. None changes what runs, since
 * the packages are installed once, and with no scripts unless the pin allows them. */
#define HARMLESS                                                                                   \
    "-y --yes -q --quiet -s --silent --verbose --prefer-offline --prefer-online --offline "        \
    "--ignore-scripts --no-audit --no-fund --no-update-notifier --no-progress --no-color "         \
    "--no-cache --isolated --refresh --native-tls"
#define HARMLESS_WITH_VALUE "--loglevel --cache --reporter"

static int read_flag(struct launcher_line *line, struct error *err)
{
    struct str flag = str_of(launcher_word(line));
    const char *value;
    if (str_ends(flag, "=true"))
        flag.len -= strlen("=true");
    if (word_in(flag, "--no --no-install --yes=false"))
        line->runner.may_not_fetch = true;
    else if (word_in(flag, "-b --bun") && str_starts(str_of(line->launcher), "bun"))
        line->runner.interpreter = "bun";
    else if ((value = launcher_flag_value(line, "-p --package")))
        return launcher_add_requirement(line, value, true, err);
    else if (!word_in(flag, "-- " HARMLESS) && !launcher_flag_value(line, HARMLESS_WITH_VALUE))
        return launcher_refuse_flag(line, "npm", err);
    return 0;
}

static int read_flags(struct launcher_line *line, struct error *err)
{
    for (; launcher_at_flag(line); line->at++)
        if (read_flag(line, err) < 0)
            return -1;
    return 0;
}

int pnpx_read(struct launcher_line *line, struct error *err)
{
    return read_flags(line, err) < 0 ? -1 : launcher_read_target(line, err);
}

int npx_read(struct launcher_line *line, struct error *err)
{
    if (pnpx_read(line, err) < 0)
        return -1;
    const struct requirement *own = line->runner.requirements.at;
    line->runner.prefers_installed =
        !line->runner.program && strcmp(line->command->at[own->word], own->name) == 0;
    return 0;
}

/* For a package manager, which is a launcher only with one of `verbs` after its flags. */
static int read_after(struct launcher_line *line, const char *verbs,
                      int (*read)(struct launcher_line *, struct error *), struct error *err)
{
    struct error other;
    if (read_flags(line, &other) < 0 || !word_in(str_of(launcher_word(line)), verbs)) {
        line->kind = SOURCE_LOCAL;
        return 0;
    }
    line->at++;
    return read(line, err);
}

int bun_read(struct launcher_line *line, struct error *err)
{
    return read_after(line, "x", npx_read, err);
}

int dlx_read(struct launcher_line *line, struct error *err)
{
    return read_after(line, "dlx", pnpx_read, err);
}

/* Unlike npx, npm takes every flag before a `--` as its own, wherever it stands. */
static int read_exec(struct launcher_line *line, struct error *err)
{
    const struct strv *command = line->command;
    size_t dashes = line->at;
    while (dashes < command->len && strcmp(command->at[dashes], "--") != 0)
        dashes++;
    if (npx_read(line, err) < 0)
        return -1;
    if (dashes < line->at)
        return 0;
    do
        line->at++;
    while (line->at < dashes && word_in(str_of(launcher_word(line)), HARMLESS));
    line->runner.first_argument = line->at + (line->at == dashes && dashes < command->len);
    if (line->at == dashes)
        return 0;
    for (; launcher_word(line); line->at++)
        if (launcher_at_flag(line))
            return error_set(err, "npm takes the flags after a package's name as its own; put `--` "
                                  "straight after the name");
    return 0;
}

int npm_read(struct launcher_line *line, struct error *err)
{
    return read_after(line, "exec x", read_exec, err);
}
