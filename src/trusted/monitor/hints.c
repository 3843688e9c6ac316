#include "trusted/monitor/skill.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "core/message/hints.h"

#define HINTS_MAX 6
#define DEPTH_MAX 16
#define VISITS_MAX 2000 /* names in the private /tmp, and again in the private home */
#define PATIENCE (10 * SECONDS)
#define RUNS_LATER "what it writes there can run later, outside the sandbox"

struct hinter {
    struct arena *arena;
    const struct pin *pin;
    const struct tree *files;
    const struct process *process;
    const struct reach *reach;
    const struct places *places;
    const struct strv *arguments;
    struct strv hints;

    struct script_output output;
    struct worker worker; /* most runs never need it */
    struct script_clues clues;

    struct strv argument_paths;
    size_t visits;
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

/* Starts the worker, unless that has been tried. Returns whether the worker is running. */
static bool search_output(struct hinter *h)
{
    struct worker_plan plan = { "hints", MSG(script_output, &h->output), .memory = 64 * MIB,
                                .processor = PATIENCE };
    struct script_clues clues;
    struct error ignored;
    if (h->worker.state == WORKER_NONE && worker_start(&h->worker, &plan, &ignored) == 0 &&
        worker_receive(&h->worker, h->arena, MSG(script_clues, &clues), clock_now() + PATIENCE,
                       &ignored) == 0)
        h->clues = clues;
    return h->worker.state == WORKER_RUNNING;
}

static bool mentions(struct hinter *h, const char *text, bool is_path)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct mention_query query = { text, is_path };
    struct mention mention;
    struct error ignored;
    if (!text || !(is_path ? h->output.all : h->output.complaints).len || !search_output(h))
        return false;
    if (worker_ask(&h->worker, &scratch, MSG(mention_query, &query), MSG(mention, &mention),
                   clock_now() + PATIENCE, &ignored) < 0)
        return false;
    return mention.found;
}

static bool is_granted(const struct hinter *h, const char *path, bool to_write)
{
    const struct strv *granted = to_write ? &h->reach->writable : &h->reach->readable;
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

/* The caller's folder serves for the next file too, and makes a relative path work. */
static const char *grant_for(const struct hinter *h, const char *path)
{
    return h->reach->may_have_cwd && path_below(path, h->places->cwd) ? CALLER_FOLDER : path;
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

/* A script that ends well may have had no use for a file, so the script must then have complained.
 */
static void hint_arguments(struct hinter *h, bool failed)
{
    bool of_write = h->clues.has[COMPLAINS_OF_WRITE];
    EACH(argument, *h->arguments) {
        const char *path = argument_path(h, *argument);
        if (!path)
            continue;
        strv_add(h->arena, &h->argument_paths, path);
        const char *folder = file_is_dir(path) ? path : path_parent(h->arena, path);
        bool complains =
            (of_write || h->clues.has[COMPLAINS_OF_READ]) && mentions(h, path_base(path), false);
        if (complains && (of_write || !file_exists(path)) && strpbrk(*argument, "/.") &&
            file_is_dir(folder) && !is_granted(h, path, true))
            hint_path(h, str_format(h->arena, "it cannot write %s", path), true, folder);
        else if ((failed || complains) && file_exists(path) && !is_granted(h, path, false))
            hint_path(h, str_format(h->arena, "it cannot see %s", path), false, path);
    }
}

static void hint_folder(struct hinter *h)
{
    bool to_write = h->clues.has[COMPLAINS_OF_WRITE];
    if ((to_write || h->clues.has[COMPLAINS_OF_READ]) && !is_granted(h, h->places->cwd, to_write))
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
    if (h->clues.has[COMPLAINS_OF_WRITE] && mentions(h, ".git/", false) && file_is_dir(history) &&
        !strv_has(&h->reach->writable, history))
        hint(h, "it cannot change the git repository, since " RUNS_LATER, "--write", history);
    if (!h->clues.has[COMPLAINS_OF_REPOSITORY])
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
    if (!h->clues.has[COMPLAINS_OF_IDENTITY])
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
    EACH(name, h->process->guard.rules.names) {
        const char *path = path_join(h->arena, h->places->cwd, *name);
        if (!str_among(str_of(*name), WORDS(".git", ".pinlatch")) && file_exists(path) &&
            h->clues.has[COMPLAINS_OF_WRITE] &&
            (mentions(h, path, false) || mentions(h, *name, false)))
            hint(h, str_format(h->arena, "it cannot change %s, since " RUNS_LATER, path), "--write",
                 path);
    }
}

/* `top` is the private /tmp or home. A grant has to exist, so the nearest folder that does exist is
 * offered. */
static void hint_lost_output(struct hinter *h, const char *top, const char *path)
{
    const char *fate = "and is gone";
    if (top == h->reach->home)
        fate = str_format(h->arena, "at %s",
                          path_join(h->arena, h->reach->private_home, path_below(path, top)));
    const char *why =
        str_format(h->arena, "what it wrote to %s stayed in its sandbox, %s", path, fate);
    const char *folder = path;
    const char *missing = NULL;
    for (; !file_is_dir(folder); folder = path_parent(h->arena, folder))
        missing = folder;
    if (missing && missing != path && strcmp(folder, h->places->home) == 0)
        hint(h, str_format(h->arena, "%s; you would have to make the folder %s", why, missing),
             "--write", missing);
    else
        hint_path(h, why, true, folder);
}

/* An empty file may be only the place of a mount. */
static bool is_new_output(const struct hinter *h, const struct stat *st)
{
    const struct timespec *began = &h->reach->began;
    return S_ISREG(st->st_mode) && st->st_size &&
           (st->st_ctim.tv_sec != began->tv_sec ? st->st_ctim.tv_sec > began->tv_sec
                                                : st->st_ctim.tv_nsec >= began->tv_nsec);
}

/* Hints at the innermost path, on the way to each new file, that an argument or the output names.
 * Caches and scratch files are no loss, so hidden files and unnamed ones are passed over. Returns
 * whether `folder` holds a new file with no named path on the way to it. */
static bool find_lost_output(struct hinter *h, const char *top, int dir, const char *folder,
                             size_t depth)
{
    struct strv names = { 0 };
    bool unnamed = false;
    if (dir < 0 || depth == DEPTH_MAX || dir_names(h->arena, dir, &names) < 0)
        return false;
    EACH(name, names) {
        struct stat st;
        if (++h->visits > VISITS_MAX)
            break;
        const char *path = path_join(h->arena, folder, *name);
        if (**name == '.' || strv_has(&h->reach->readable, path) ||
            fstatat(dir, *name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        AUTO_CLOSE int inner =
            S_ISDIR(st.st_mode) ? openat(dir, *name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
        if (!is_new_output(h, &st) && !find_lost_output(h, top, inner, path, depth + 1))
            continue;
        const char *in_home = path_below(path, h->reach->home);
        if (strv_has(&h->argument_paths, path) || mentions(h, path, true) ||
            (in_home && mentions(h, path_join(h->arena, "~", in_home), true)))
            hint_lost_output(h, top, path);
        else
            unnamed = true;
    }
    return unnamed;
}

/* Any script may print "/tmp" or the home's path, so only an argument counts as naming `top`. */
static void hint_private_folder(struct hinter *h, const char *top, int dir)
{
    EACH(granted, h->reach->readable)
        if (path_below(top, *granted))
            return;
    h->visits = 0;
    if (find_lost_output(h, top, dir, top, 0) && strv_has(&h->argument_paths, top))
        hint_lost_output(h, top, top);
}

/* A variable that the caller has, that the script names in its complaint or was seen to read. */
static void hint_variables(struct hinter *h)
{
    for (char **assignment = environ; *assignment; assignment++) {
        const char *name = str_dup(h->arena, variable_name(*assignment));
        bool wanted = strlen(name) > 5 && strchr(name, '_') && mentions(h, name, false);
        EACH(use, h->pin->skill.scan.observed)
            wanted |= use->capability == CAPABILITY_ENV && strcmp(use->what, name) == 0;
        wanted &= !grants_variable(&h->pin->grants, str_of(name));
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
    /* Where Python's modules and packages commonly differ in name. */
    static const char *const renamed[][2] = {
        { "PIL", "pillow" },           { "yaml", "pyyaml" },
        { "bs4", "beautifulsoup4" },   { "cv2", "opencv-python" },
        { "sklearn", "scikit-learn" }, { "docx", "python-docx" },
        { "pptx", "python-pptx" },     { "fitz", "pymupdf" },
        { "dotenv", "python-dotenv" }, { "dateutil", "python-dateutil" },
        { "Bio", "biopython" },
    };
    const char *lacks = "it lacks a package (check that this is its name)";
    const char *name = is_own_module(h, h->clues.python_module) ? "" : h->clues.python_module;
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (strcmp(name, renamed[i][0]) == 0)
            name = renamed[i][1];
    /* Many packages share these two modules, and the package with the bare name is none of them. */
    if (str_among(str_of(name), WORDS("google", "azure")))
        hint(h,
             str_format(h->arena, "it lacks one of the %s packages, which its SKILL.md may name",
                        name),
             "--with", "PACKAGE");
    else if (*name)
        hint(h, lacks, "--with", name);
    for (size_t i = 0; i < COUNT_OF(h->clues.node_packages); i++) {
        name = h->clues.node_packages[i];
        if (*name && *name != '/' && *name != '-')
            hint(h, lacks, "--with", str_format(h->arena, "npm:%s", name));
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
    if (!h->process->denied.len && h->clues.has[COMPLAINS_OF_NETWORK])
        hint(h, "it can reach only the addresses and ports that it is granted", "--net",
             "HOST:PORT");
}

static void hint_sandbox(struct hinter *h, bool failed)
{
    if (failed)
        hint_network(h);
    if (failed && !h->pin->grants.of[GRANT_EXEC].len && h->clues.has[COMPLAINS_OF_FORK])
        hint(h, "it may not start other programs", "--exec", NULL);

    /* A shell script often goes on after a command fails. */
    size_t before = h->hints.len;
    hint_repository(h);
    hint_git_identity(h);
    hint_guarded(h);
    hint_arguments(h, failed);
    if (failed && h->hints.len == before)
        hint_folder(h);

    if (h->reach->private_home) {
        AUTO_CLOSE int home = open(h->reach->private_home, O_DIRECTORY | O_CLOEXEC);
        hint_private_folder(h, "/tmp", h->process->sandbox.tmp);
        hint_private_folder(h, h->reach->home, home);
    }
    if (failed)
        hint_variables(h);
}

struct strv hints_for_run(struct arena *arena, const struct open_skill *skill,
                          const struct process *process, const struct reach *reach,
                          const struct strv *arguments, struct str output, struct str errors)
{
    struct hinter h = { arena,
                        skill->pin,
                        &skill->files,
                        process,
                        reach,
                        process->launch->subject->places,
                        .arguments = arguments };
    struct buf all = { .arena = arena };
    bool failed = process_status(process);
    buf_add(&all, output);
    buf_putc(&all, '\n');
    buf_add(&all, errors);
    h.output.all = output.len || errors.len ? buf_str(&all) : STR("");
    /* Many scripts catch an error and print it. */
    h.output.complaints = failed && !errors.len ? output : errors;
    if (h.output.complaints.len)
        search_output(&h);
    if (failed)
        hint_packages(&h);
    if (process_is_confined(process))
        hint_sandbox(&h, failed);
    worker_stop(&h.worker);
    return h.hints;
}
