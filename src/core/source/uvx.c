/* The command lines of Python's launchers: uvx, uv run and pipx run. */
#include "core/source/launcher.h"

/* These change only what a launcher prints, caches, or does to an environment of its own. */
#define HARMLESS                                                                                   \
    "-q -qq --quiet -v -vv --verbose --no-progress -n --no-cache --refresh -U --upgrade "          \
    "--reinstall --isolated --offline --no-config --native-tls --system-certs --no-env-file "      \
    "--compile-bytecode --managed-python --no-managed-python --no-python-downloads --preview "     \
    "--frozen --locked --no-sync --active --exact --no-editable -y --yes --silent "                \
    "--prefer-offline --prefer-online --"
#define HARMLESS_WITH_VALUE                                                                        \
    "--refresh-package -P --upgrade-package --reinstall-package --cache-dir --color --link-mode "  \
    "--python-preference"

/* These are handed on, to the resolver and to the reader of a project's lock. */
#define FOR_RESOLVER "--prerelease --resolution --exclude-newer"
#define FOR_LOCK "--all-extras --no-dev --dev --no-default-groups --all-groups --all-packages"
#define FOR_LOCK_WITH_VALUE "--extra --no-extra --group --no-group --only-group --package"

/* As a user types a folder, or as a pin holds it. */
static bool is_path(const char *word)
{
    return strchr("./~", word[0]) || str_starts(str_of(word), "${workspace}") ||
           str_starts(str_of(word), "${HOME}");
}

/* Takes 3.12, python3.12, cpython@3.12 and >=3.12, but no path: a pin must not choose a program
 * that is then run outside the sandbox. */
static bool read_python(struct runner *runner, const char *value)
{
    for (const char *const *name = WORDS("cpython", "python", "@", "-"); *name; name++)
        if (str_starts(str_of(value), *name))
            value += strlen(*name);
    runner->python = *value ? value : NULL;
    return str_only(str_of(value), PYTHON_REQUEST_BYTES);
}

static bool hand_on(struct launcher_line *line, const char *names, struct strv *options)
{
    struct str flag = str_until(str_of(launcher_word(line)), "=");
    size_t at = line->at;
    const char *value = launcher_flag_value(line, names);
    if (value && str_only(str_of(value), ALPHANUMERIC "._:+- ")) {
        strv_add(line->arena, options, str_format(line->arena, "%.*s=%s", STR_ARG(flag), value));
        return true;
    }
    line->at = at;
    return false;
}

static int add_package(struct launcher_line *line, const char *text, bool holds_program,
                       struct error *err)
{
    if (!*text || !is_path(text))
        return launcher_add_requirement(line, text, holds_program, err);
    strv_add(line->arena, &line->runner.uv.locals, text);
    line->runner.uv.is_run |= holds_program;
    return 0;
}

static bool read_project_flag(struct launcher_line *line)
{
    struct uv_options *uv = &line->runner.uv;
    struct str word = str_of(launcher_word(line));
    const char *value;
    if (word_in(word, FOR_LOCK))
        strv_add(line->arena, &uv->for_lock, word.ptr);
    else if (str_is(word, "--no-project"))
        uv->has_project = false;
    else if (word_in(word, "-m --module"))
        uv->is_module = true;
    else if (word_in(word, "-s --script"))
        uv->is_script = true;
    else if ((value = launcher_flag_value(line, "--directory")))
        uv->directory = value;
    else if ((value = launcher_flag_value(line, "--project")))
        uv->project = value;
    else
        return hand_on(line, FOR_LOCK_WITH_VALUE, &uv->for_lock);
    return true;
}

static int read_flag(struct launcher_line *line, struct error *err)
{
    struct uv_options *uv = &line->runner.uv;
    const char *value;
    size_t flag = line->at;
    if (word_in(str_of(launcher_word(line)), HARMLESS) ||
        launcher_flag_value(line, HARMLESS_WITH_VALUE) ||
        hand_on(line, FOR_RESOLVER, &uv->for_resolver) || read_project_flag(line))
        return 0;
    if ((value = launcher_flag_value(line, "--from --spec")))
        return add_package(line, value, true, err);
    if ((value = launcher_flag_value(line, "--with -w")))
        return add_package(line, value, false, err);
    if ((value = launcher_flag_value(line, "--with-editable --with-requirements"))) {
        strv_add(line->arena, &uv->locals, value);
        return 0;
    }
    if ((value = launcher_flag_value(line, "--python -p")) && read_python(&line->runner, value))
        return 0;
    line->at = flag;
    if (str_starts(str_of(launcher_word(line)), "--env-file"))
        return error_set(err, "uv's flag `--env-file` cannot be frozen; leave it out, and grant "
                              "the file's variables with --env");
    return launcher_refuse_flag(line, uv->is_pipx ? "pip" : "uv", err);
}

static int read_flags(struct launcher_line *line, struct error *err)
{
    for (; launcher_at_flag(line); line->at++)
        if (read_flag(line, err) < 0)
            return -1;
    return 0;
}

static bool is_python(struct str word)
{
    return str_starts(word, "python") && str_only(str_from(word, strlen("python")), DIGITS ".");
}

/* In `uv run --with NAME NAME`, that package is the server's own, as it would be for uvx. */
static void find_own_package(struct launcher_line *line)
{
    struct runner *runner = &line->runner;
    const char *program = requirement_package(line->arena, SOURCE_PYPI, runner->program);
    EACH(requirement, runner->requirements) {
        const char *name = requirement_package(line->arena, SOURCE_PYPI, requirement->name);
        if (line->has_own_package || strcmp(name, program) != 0)
            continue;
        struct requirement first = runner->requirements.at[0];
        runner->requirements.at[0] = *requirement;
        *requirement = first;
        line->has_own_package = true;
    }
    runner->has_no_package = !line->has_own_package;
}

/* Reads what is run among the packages: a script, a module, Python, or a program of theirs. */
static int read_run(struct launcher_line *line, struct error *err)
{
    struct runner *runner = &line->runner;
    struct str word = str_of(launcher_word(line));
    if (!word.len)
        return error_set(err, "the command names nothing to run");
    if (str_find(word, STR("://")))
        return error_set(err, "a script at a URL cannot be pinned; download it, and name the file");
    runner->uv.is_run = true;
    runner->uv.is_script |= !runner->uv.is_module && str_ends(word, ".py");
    bool is_argument = runner->uv.is_script || runner->uv.is_module;
    runner->first_argument = line->at + !is_argument;
    runner->program = is_argument || is_python(word) ? "python" : word.ptr;
    if (!str_only(str_of(runner->program), ALPHANUMERIC "._-") || runner->program[0] == '.')
        return error_set(err, "the program to run must be Python, a script of Python's, or one "
                              "that the packages install");
    find_own_package(line);
    return 0;
}

int uvx_read(struct launcher_line *line, struct error *err)
{
    struct runner *runner = &line->runner;
    if (read_flags(line, err) < 0)
        return -1;
    struct str word = str_of(launcher_word(line));
    if (runner->uv.is_run || is_python(word) ||
        (runner->uv.is_pipx && !line->has_own_package && str_ends(word, ".py")))
        return read_run(line, err);
    if (launcher_read_target(line, err) < 0)
        return -1;
    /* By default, the program is named as the package is. A repository's is not known yet. */
    const struct requirement *first = runner->requirements.at;
    const char *own = first->repository.url ? first->alias : first->name;
    if (!runner->program && own)
        runner->program = str_dup(line->arena, str_until(str_of(own), "["));
    return 0;
}

int pipx_read(struct launcher_line *line, struct error *err)
{
    line->runner.uv.is_pipx = true;
    return uvx_read(line, err);
}

int uv_read(struct launcher_line *line, struct error *err)
{
    /* Some flags may stand before the subcommand. */
    line->runner.uv.has_project = true;
    if (read_flags(line, err) < 0)
        return -1;
    struct str subcommand = str_of(launcher_word(line));
    line->at++;
    if (str_is(subcommand, "run"))
        return read_flags(line, err) < 0 ? -1 : read_run(line, err);
    if (str_is(subcommand, "tool") && str_is(str_of(launcher_word(line)), "run")) {
        line->runner.uv.has_project = false;
        line->at++;
        return uvx_read(line, err);
    }
    line->kind = SOURCE_LOCAL;
    line->runner = (struct runner){ 0 };
    return 0;
}
