/* Freezing with the user's uv: resolve to hashes, then install exactly those into one folder. */
#include <sys/stat.h>

#include "base/file.h"
#include "trusted/launch/program.h"
#include "trusted/source/freeze.h"

#define HASH_FLAG "--hash="

/* uv prints the indexes that it would use at the head of a resolution, even of nothing. */
static int add_indexes(struct freezing *f, struct buf *requirements, struct error *err)
{
    const char *text;
    if (program_ask(f->arena, f->launch->subject->machine.home,
                    WORDS(f->tool, "pip", "compile", "--emit-index-url", "--offline", "--no-header",
                          "--python", f->installer.python, "-"),
                    &text, err) < 0)
        return error_prefix(err, "cannot read uv's settings");
    for (struct str rest = str_of(text), line, flag; str_next(&rest, '\n', &line);) {
        if (!str_next(&line, ' ', &flag) || !word_in(flag, "--index-url --extra-index-url"))
            continue;
        if (installer_allow_index(f->arena, &f->installer, str_trim(line), &text, err) < 0)
            return -1;
        buf_printf(requirements, "%.*s %s\n", STR_ARG(flag), text);
    }
    return f->installer.egress.hosts.len ? 0 : error_set(err, "uv names no index");
}

static struct installer *prepare(struct freezing *f, const char *const *words, bool may_build)
{
    struct installer *installer = &f->installer;
    installer->argv = (struct strv){ 0 };
    installer->runs_scripts = may_build;
    strv_add_all(f->arena, &installer->argv, WORDS(f->tool, "pip"));
    strv_add_all(f->arena, &installer->argv, words);
    strv_add_all(f->arena, &installer->argv, WORDS("--quiet", may_build ? NULL : "--no-build"));
    return installer;
}

/* Wheels are tried first even if building is allowed: that is how the files' hosts are learnt. */
static int run_step(struct freezing *f, const char *const *words, struct error *err)
{
    if (installer_download(f->arena, f->launch, prepare(f, words, false), err) == 0)
        return 0;
    if (f->frozen.scripts)
        return installer_run(f->arena, f->launch, prepare(f, words, true), err);
    if (err->detail && strstr(err->detail, "--no-build"))
        error_suffix(err, "a package with no wheel is built only with --install-scripts");
    return -1;
}

static void end_package(struct json_writer *w)
{
    if (w->depth > 1) {
        json_close(w, ']');
        json_close(w, '}');
    }
}

/* Lines of `name==version \`, each followed by its `--hash=sha256:… \` lines. */
static int read_lock(struct freezing *f, struct error *err)
{
    struct json_writer w = json_compact(f->arena);
    struct str text;
    if (file_read(f->arena, freezing_path(f, "lock.txt"), 64 * MIB, &text, err) < 0)
        return -1;
    json_open(&w, NULL, '{');
    for (struct str line, word, name; str_next(&text, '\n', &line);) {
        line = str_trim(line);
        if (!str_next(&line, ' ', &word))
            continue;
        if (str_starts(word, HASH_FLAG) && w.depth > 1) {
            json_put_str(&w, NULL, str_from(word, strlen(HASH_FLAG)));
            continue;
        }
        if (!str_next(&word, '=', &name) || !str_starts(word, "="))
            return error_refuse(err, "%.*s is not from an index, so it cannot be pinned",
                                STR_ARG(name));
        end_package(&w);
        json_open(&w, requirement_package(f->arena, SOURCE_PYPI, str_dup(f->arena, name)), '{');
        json_put_str(&w, "version", str_from(word, 1));
        json_open(&w, "integrity", '[');
    }
    end_package(&w);
    json_close(&w, '}');
    struct json *packages;
    if (json_read(f->arena, json_written(&w), NULL, &packages, err) < 0)
        return error_prefix(err, "uv's resolution");
    f->frozen.packages = packages;
    return 0;
}

static int resolve(struct freezing *f, struct str indexes, struct error *err)
{
    const char *wanted =
        str_format(f->arena, "%s%s\n", indexes.ptr, strv_join(f->arena, &f->requirements, "\n"));
    f->installer.doing =
        str_format(f->arena, "resolving %s with uv", f->runner.requirements.at[0].name);
    const char *const *words = WORDS("compile", "../wanted.txt", "--output-file", "../lock.txt",
                                     "--generate-hashes", "--no-header", "--no-annotate");
    if (file_replace(freezing_path(f, "wanted.txt"), str_of(wanted), 0600, err) < 0 ||
        run_step(f, words, err) < 0)
        return -1;
    return read_lock(f, err);
}

/* A pin may be anyone's, and must not be able to put a flag or a URL into the file. */
static int install(struct freezing *f, struct buf *requirements, struct error *err)
{
    JSON_EACH(package, f->frozen.packages) {
        struct str version = json_string(json_get(package, "version"));
        bool plain = str_only(package->key, LOWER_CASE DIGITS "-") &&
                     !str_starts(package->key, "-") && str_only(version, ALPHANUMERIC ".+!-");
        buf_printf(requirements, "%.*s==%.*s", STR_ARG(package->key), STR_ARG(version));
        JSON_EACH(hash, json_get(package, "integrity")) {
            plain &= str_only(json_string(hash), ALPHANUMERIC ":");
            buf_printf(requirements, " " HASH_FLAG "%.*s", STR_ARG(json_string(hash)));
        }
        buf_putc(requirements, '\n');
        if (!plain)
            return error_refuse(err, "the pin lists a package that is not from an index");
    }
    f->installer.doing =
        str_format(f->arena, "installing %s with uv", f->runner.requirements.at[0].name);
    if (file_replace(freezing_path(f, "pinned.txt"), buf_str(requirements), 0600, err) < 0)
        return -1;
    return run_step(f,
                    WORDS("install", "--requirement", "../pinned.txt", "--target", ".",
                          "--require-hashes", "--no-deps", "--link-mode", "copy"),
                    err);
}

/* uv writes this machine's Python into each script, on one line or, if it is long, on three. */
static struct str portable_script(struct arena *arena, struct str text)
{
    struct str rest = text;
    struct str line;
    if (!str_starts(text, "#!") || !str_next(&rest, '\n', &line))
        return text;
    if (str_starts(rest, "'''exec' ")) {
        str_next(&rest, '\n', &line);
        str_next(&rest, '\n', &line);
    } else if (!str_find(line, STR("/python")) && !str_find(line, STR("/pypy"))) {
        return text;
    }
    struct buf out = { .arena = arena };
    buf_puts(&out, "#!/usr/bin/env python3\n");
    buf_add(&out, rest);
    return buf_str(&out);
}

/* A package's RECORD lists the hashes of its scripts, which vary with that Python too. */
static struct str portable_record(struct arena *arena, struct str text)
{
    struct buf out = { .arena = arena };
    for (struct str line; str_next(&text, '\n', &line);) {
        if (!str_starts(line, "bin/") && !str_starts(line, "../")) {
            buf_add(&out, line);
            buf_putc(&out, '\n');
        }
    }
    return buf_str(&out);
}

static int rewrite(struct freezing *f, const char *name,
                   struct str (*change)(struct arena *, struct str), mode_t mode, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str text;
    if (freezing_check_tree(f, name, err) < 0 ||
        file_read(&scratch, freezing_path(f, name), 1024 * MIB, &text, err) < 0)
        return -1;
    return file_replace(freezing_path(f, name), change(&scratch, text), mode, err);
}

static int make_portable(struct freezing *f, struct error *err)
{
    struct strv scripts;
    struct strv names;
    if (freezing_check_tree(f, "tree", err) < 0)
        return -1;
    if (dir_remove(freezing_path(f, "tree/.lock"), err) < 0)
        return -1;
    if (dir_list(f->arena, freezing_path(f, "tree/bin"), &scripts, err) < 0 ||
        dir_list(f->arena, freezing_path(f, "tree"), &names, err) < 0)
        return -1;
    EACH(script, scripts) {
        const char *name = str_format(f->arena, "tree/bin/%s", *script);
        if (file_is_regular(freezing_path(f, name)) &&
            rewrite(f, name, portable_script, 0700, err) < 0)
            return -1;
    }
    EACH(name, names)
        if (str_ends(str_of(*name), ".dist-info") &&
            rewrite(f, str_format(f->arena, "tree/%s/RECORD", *name), portable_record, 0600, err) <
                0)
            return -1;
    if (f->is_for_skill)
        return 0;
    f->frozen.entry = str_format(f->arena, "bin/%s", f->runner.program);
    if (!strv_has(&scripts, f->runner.program))
        return error_set(
            err, "%s installs no program named %s; choose one with `uvx --from PACKAGE PROGRAM`",
            f->runner.requirements.at[0].name, f->runner.program);
    return 0;
}

/* Chooses the Python, and adds the user's indexes to `requirements`. */
static int configure(struct freezing *f, const char *python, struct buf *requirements,
                     struct error *err)
{
    struct installer *installer = &f->installer;
    strv_add_all(f->arena, &installer->variables,
                 WORDS("UV_NO_CONFIG=1", "UV_NATIVE_TLS=1", "UV_PYTHON_DOWNLOADS=never",
                       "UV_HTTP_RETRIES=1", "UV_NO_INSTALLER_METADATA=1"));
    if (program_find_python(f->arena, f->launch->subject, f->tool, python, &installer->python,
                            err) < 0)
        return -1;
    const char *const *ask_version =
        WORDS(installer->python, "-I", "-c", "import sys; print(*sys.version_info[:2], sep='.')");
    if (program_ask(f->arena, "/", ask_version, &f->frozen.python, err) < 0)
        return -1;
    return add_indexes(f, requirements, err);
}

int pypi_freeze(struct freezing *f, struct error *err)
{
    struct buf requirements = { .arena = f->arena };
    bool is_new = f->requirements.len;
    if (configure(f, is_new ? f->runner.python : f->frozen.python, &requirements, err) < 0)
        return -1;
    if (is_new && resolve(f, buf_str(&requirements), err) < 0)
        return -1;
    if (install(f, &requirements, err) < 0)
        return -1;
    return make_portable(f, err);
}

int pypi_newest(struct freezing *f, const char **newest, struct error *err)
{
    const char *name = f->runner.requirements.at[0].name;
    struct buf wanted = { .arena = f->arena };
    if (configure(f, f->runner.python, &wanted, err) < 0)
        return -1;
    buf_printf(&wanted, "%s\n", requirement_package(f->arena, SOURCE_PYPI, name));
    if (file_replace(freezing_path(f, "wanted.txt"), buf_str(&wanted), 0600, err) < 0)
        return -1;
    f->installer.doing = str_format(f->arena, "looking up %s with uv", name);
    const char *const *words = WORDS("compile", "../wanted.txt", "--output-file", "../lock.txt",
                                     "--no-deps", "--no-header", "--no-annotate");
    if (run_step(f, words, err) < 0 || read_lock(f, err) < 0)
        return -1;
    *newest = str_dup(f->arena, frozen_version(f->arena, &f->frozen, SOURCE_PYPI, name));
    return 0;
}
