#include "trusted/monitor/hints.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/launch/subject.h"
#include "trusted/monitor/lost_output.h"

#define HINTS_MAX 6
#define RUNS_LATER "what it writes there can run later, outside the sandbox"

struct hinter {
    struct arena *arena;
    const struct pin *pin;
    const struct tree *files;
    const struct process *process;
    const struct places *places;
    struct str errors;
    struct strv hints;
};

static void remark(struct hinter *h, const char *text)
{
    if (h->hints.len < HINTS_MAX)
        strv_add_once(h->arena, &h->hints, text);
}

/* `flags` are words for `approve`. */
static void hint_all(struct hinter *h, const char *why, const char *const *flags)
{
    struct buf text = { .arena = h->arena };
    buf_printf(&text, "%s; to allow that: pinlatch approve %s", why, h->pin->name);
    for (; *flags; flags++) {
        buf_putc(&text, ' ');
        text_shell_quote(&text, *flags);
    }
    remark(h, buf_str(&text).ptr);
}

static void hint(struct hinter *h, const char *why, const char *flag, const char *value)
{
    hint_all(h, why, WORDS(flag, value));
}

static bool says(const struct hinter *h, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (str_find(h->errors, str_of(*phrases)))
            return true;
    return false;
}

static bool is_granted(const struct hinter *h, const char *path, bool to_write)
{
    const struct strv *granted = &h->process->granted[to_write];
    const char *own;
    struct error ignored;
    if (portable_expand(h->arena, &h->process->launch->subject->machine,
                        pin_skill_root(h->pin)->path, &own, &ignored) == 0 &&
        path_below(path, own))
        return true; /* no grant would change what it can do there */
    EACH(folder, *granted)
        if (path_below(path, *folder))
            return true;
    return false;
}

static bool failed_write(const struct hinter *h)
{
    return says(h, WORDS("Read-only file system", "read-only file system", "EROFS"));
}

static bool failed_read(const struct hinter *h)
{
    return says(h, WORDS("No such file", "ENOENT", "Permission denied", "EACCES", "not found",
                         "not exist"));
}

/* The caller's folder serves for the next file too, and makes a relative path work. */
static const char *grant_for(const struct hinter *h, const char *path)
{
    return h->process->may_have_cwd && path_below(path, h->places->cwd) ? CALLER_FOLDER : path;
}

static void hint_path(struct hinter *h, const char *why, bool to_write, const char *path)
{
    struct error ignored;
    if (path_below(h->places->home, path))
        remark(h, str_format(h->arena,
                             "%s; %s cannot be granted, as that would take in your whole home, so "
                             "use a folder below it",
                             why, path));
    else if (grant_for(h, path) == path && subject_check_path(h->places, path, &ignored) < 0)
        remark(h, why);
    else
        hint(h, why, to_write ? "--write" : "--read", grant_for(h, path));
}

/* The absolute path that an argument would stand for, or NULL. */
static const char *argument_path(const struct hinter *h, const char *argument)
{
    const char *word =
        argument[0] == '-' && strchr(argument, '=') ? strchr(argument, '=') + 1 : argument;
    const char *path;
    struct error ignored;
    if (!*word || word[0] == '-' || path_resolve_partly(h->arena, word, &path, &ignored) < 0)
        return NULL;
    return view_is_system(path) || path_below(path, "/dev") ? NULL : path;
}

/* A script that ends well may have had no use for a file, so then it has to have complained. */
static void hint_arguments(struct hinter *h, const struct strv *arguments, bool failed)
{
    EACH(argument, *arguments) {
        const char *path = argument_path(h, *argument);
        if (!path)
            continue;
        const char *folder = file_is_dir(path) ? path : path_parent(h->arena, path);
        bool complains = (failed_write(h) || failed_read(h)) && says(h, WORDS(path_base(path)));
        if (complains && (failed_write(h) || !file_exists(path)) && strpbrk(*argument, "/.") &&
            file_is_dir(folder) && !is_granted(h, path, true))
            hint_path(h, str_format(h->arena, "it cannot write %s", path), true, folder);
        else if ((failed || complains) && file_exists(path) && !is_granted(h, path, false))
            hint_path(h, str_format(h->arena, "it cannot see %s", path), false, path);
    }
}

static void hint_folder(struct hinter *h)
{
    bool to_write = failed_write(h);
    if ((to_write || failed_read(h)) && !is_granted(h, h->places->cwd, to_write))
        hint_path(h, to_write ? "it cannot write in this folder" : "it cannot see this folder",
                  to_write, h->places->cwd);
}

/* git needs the whole checkout, and a worktree keeps its history in another one. */
static void hint_repository(struct hinter *h)
{
    const char *top = places_upward(h->arena, h->places->cwd, ".git");
    struct strv flags = { 0 };
    if (!top || path_below(h->places->home, top))
        return;
    const char *history = places_git_folder(h->arena, top);
    if (failed_write(h) && says(h, WORDS(".git/")) && file_is_dir(history) &&
        !strv_has(&h->process->granted[true], history))
        hint(h, "it cannot change the git repository, since " RUNS_LATER, "--write", history);
    if (!says(h, WORDS("ot a git repository")))
        return;
    if (!is_granted(h, top, false))
        strv_add_all(h->arena, &flags, WORDS("--read", grant_for(h, top)));
    if (!path_below(history, top) && !is_granted(h, history, false))
        strv_add_all(h->arena, &flags, WORDS("--read", history));
    if (flags.len)
        hint_all(h, "it cannot see this git repository", flags.at);
}

static void hint_git_identity(struct hinter *h)
{
    if (!says(h, WORDS("Please tell me who you are")))
        return;
    for (const char *const *name = WORDS(".gitconfig", ".config/git/config"); *name; name++) {
        const char *path = path_join(h->arena, h->places->home, *name);
        if (file_is_regular(path) && !is_granted(h, path, false))
            hint(h, "it cannot see your git settings", "--read", path);
    }
}

/* Other guarded names. The pins are never offered. */
static void hint_guarded(struct hinter *h)
{
    EACH(path, h->process->guard.covered) {
        const char *name = path_base(*path);
        const char *below = path_below(*path, h->places->cwd);
        if (name[0] == '.' && !str_among(str_of(name), WORDS(".git", ".pinlatch")) &&
            failed_write(h) && says(h, WORDS(*path, below)))
            hint(h, str_format(h->arena, "it cannot change %s, since " RUNS_LATER, *path),
                 "--write", *path);
    }
}

/* A grant has to exist, so it is the nearest folder that does. */
static void hint_lost_output(struct hinter *h, const struct lost_output *file)
{
    const char *why =
        file->kept ? str_format(h->arena, "what it wrote to %s stayed in its sandbox, at %s",
                                file->path, file->kept)
                   : str_format(h->arena, "what it wrote to %s stayed in its sandbox, and is gone",
                                file->path);
    const char *folder = file->path;
    const char *missing = NULL;
    for (; !file_is_dir(folder); folder = path_parent(h->arena, folder))
        missing = folder;
    if (missing && missing != file->path && strcmp(folder, h->places->home) == 0)
        hint(h, str_format(h->arena, "%s; you would have to make the folder %s", why, missing),
             "--write", missing);
    else
        hint_path(h, why, true, folder);
}

static void hint_output(struct hinter *h, const struct strv *arguments, struct str output)
{
    struct strv paths = { 0 };
    struct buf said = { .arena = h->arena };
    EACH(argument, *arguments) {
        const char *path = argument_path(h, *argument);
        if (path)
            strv_add(h->arena, &paths, path);
    }
    buf_add(&said, output);
    buf_putc(&said, '\n');
    buf_add(&said, h->errors);
    lost_output_list files = lost_output_find(h->arena, h->process, &paths, buf_str(&said));
    EACH(file, files)
        hint_lost_output(h, file);
}

/* A variable that the caller has, that the script names in its complaint or was seen to read. */
static void hint_variables(struct hinter *h)
{
    for (char **assignment = environ; *assignment; assignment++) {
        const char *name = str_dup(h->arena, variable_name(*assignment));
        bool wanted = strlen(name) > 5 && strchr(name, '_') && says(h, WORDS(name));
        EACH(use, h->pin->skill.scan.observed)
            wanted |= use->capability == CAPABILITY_ENV && strcmp(use->what, name) == 0;
        EACH(grant, h->pin->grants.of[GRANT_ENV])
            wanted &= !str_is(variable_name(*grant), name);
        if (wanted && !is_loader_variable(str_of(name)) &&
            !str_among(str_of(name), WORDS("HOME", "PATH", "USER", "TMPDIR", "LANG")))
            hint(h, str_format(h->arena, "it is not given %s", name), "--env", name);
    }
}

/* A registry's package of the same name as one of its own modules would be a stranger's code. */
static bool is_own_module(const struct hinter *h, const char *name)
{
    EACH(entry, *h->files)
        for (struct str rest = str_of(entry->path), part; str_next(&rest, '/', &part);)
            if (rest.len ? str_is(part, name) : str_is(part, str_format(h->arena, "%s.py", name)))
                return true;
    return false;
}

static void hint_packages(struct hinter *h)
{
    static const struct {
        const char *complaint, *prefix, *name_bytes;
    } missing[] = { { "No module named '", "", ALPHANUMERIC "_" },
                    { "Cannot find module '", "npm:", ALPHANUMERIC "@/_-" },
                    { "Cannot find package '", "npm:", ALPHANUMERIC "@/_-" } };
    /* Where Python's modules and packages commonly differ in name. */
    static const char *const renamed[][2] = {
        { "PIL", "pillow" },           { "yaml", "pyyaml" },
        { "bs4", "beautifulsoup4" },   { "cv2", "opencv-python" },
        { "sklearn", "scikit-learn" }, { "docx", "python-docx" },
        { "pptx", "python-pptx" },     { "fitz", "pymupdf" },
        { "dotenv", "python-dotenv" }, { "dateutil", "python-dateutil" },
        { "Bio", "biopython" },
    };
    for (size_t i = 0; i < COUNT_OF(missing); i++) {
        const char *at = str_find(h->errors, str_of(missing[i].complaint));
        if (!at)
            continue;
        at += strlen(missing[i].complaint);
        const char *name =
            str_dup(h->arena, (struct str){ at, LESSER(strspn(at, missing[i].name_bytes), 64) });
        if (!*missing[i].prefix && is_own_module(h, name))
            continue;
        for (size_t j = 0; !*missing[i].prefix && j < COUNT_OF(renamed); j++)
            name = strcmp(name, renamed[j][0]) == 0 ? renamed[j][1] : name;
        /* Many packages share these, and the one that has the bare name is none of them. */
        if (!*missing[i].prefix && str_among(str_of(name), WORDS("google", "azure")))
            hint(h,
                 str_format(h->arena,
                            "it lacks one of the %s packages, which its SKILL.md may name", name),
                 "--with", "PACKAGE");
        else if (*name && name[0] != '/' && name[0] != '-')
            hint(h, "it lacks a package (check that this is its name)", "--with",
                 str_format(h->arena, "%s%s", missing[i].prefix, name));
    }
}

static void hint_network(struct hinter *h)
{
    EACH(host, h->process->denied) {
        const char *why = str_format(h->arena, "it was denied %s", *host);
        /* These have only private addresses, which the grant of a name does not reach. */
        if (strstr(*host, ".internal:") || strstr(*host, ".local:"))
            remark(h, why);
        else
            hint(h, why, "--net", *host);
    }
    if (!h->process->denied.len &&
        says(h, WORDS("Connection refused", "ECONNREFUSED", "Network is unreachable", "ENETUNREACH",
                      "Failed to connect")))
        hint(h, "it can reach only the addresses and ports that it is granted", "--net",
             "HOST:PORT");
}

static void hint_files(struct hinter *h, const struct strv *arguments, bool failed)
{
    size_t before = h->hints.len;
    hint_repository(h);
    hint_git_identity(h);
    hint_guarded(h);
    hint_arguments(h, arguments, failed);
    if (failed && h->hints.len == before)
        hint_folder(h);
}

struct strv hints_for_run(struct arena *arena, const struct open_skill *skill,
                          const struct process *process, const struct strv *arguments,
                          struct str output, struct str errors)
{
    const struct pin *pin = skill->code.pin;
    struct hinter h = { arena,  pin,  &skill->files, process, process->launch->subject->places,
                        errors, { 0 } };
    bool failed = process_status(process);
    if (failed && !errors.len)
        h.errors = output; /* many scripts catch an error and print it */
    if (failed)
        hint_packages(&h);
    if (process->mode == SANDBOX_NONE)
        return h.hints;
    if (failed)
        hint_network(&h);
    if (failed && !pin->grants.of[GRANT_EXEC].len &&
        says(&h, WORDS("Operation not permitted", "EPERM", "annot fork")))
        hint(&h, "it may not start other programs", "--exec", NULL);
    hint_files(&h, arguments, failed); /* a shell script often goes on after a command fails */
    hint_output(&h, arguments, output);
    if (failed)
        hint_variables(&h);
    return h.hints;
}
