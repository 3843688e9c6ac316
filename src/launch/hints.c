#include "launch/hints.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define HINTS_MAX 6

struct hinter {
    struct arena *arena;
    const struct pin *pin;
    const struct tree *files;
    const struct process *process;
    struct str errors;
    struct strv hints;
};

static void hint(struct hinter *h, const char *why, const char *flag, const char *value)
{
    struct buf text = { .arena = h->arena };
    buf_printf(&text, "%s; to allow that: pinlatch approve %s %s%s", why, h->pin->name, flag,
               value ? " " : "");
    if (value)
        text_shell_quote(&text, value);
    if (h->hints.len < HINTS_MAX)
        strv_add_once(h->arena, &h->hints, buf_str(&text).ptr);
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
                        h->pin->code.roots.at[0].path, &own, &ignored) == 0 &&
        path_below(path, own))
        return true; /* no grant would change what it can do there */
    EACH(folder, *granted)
        if (path_below(path, *folder))
            return true;
    return false;
}

static void hint_paths(struct hinter *h, const struct strv *arguments)
{
    const char *cwd = h->process->launch->subject->places->cwd;
    bool failed_write = says(h, WORDS("Read-only file system", "EROFS"));
    bool failed_read = says(h, WORDS("No such file", "ENOENT", "Permission denied", "EACCES",
                                     "not found", "not exist"));
    size_t before = h->hints.len;
    EACH(argument, *arguments) {
        const char *word = (*argument)[0] == '-' && strchr(*argument, '=')
                               ? strchr(*argument, '=') + 1
                               : *argument;
        const char *path;
        struct error ignored;
        if (!*word || word[0] == '-' || path_resolve_partly(h->arena, word, &path, &ignored) < 0 ||
            view_is_system(path))
            continue;
        const char *folder = file_is_dir(path) ? path : path_parent(h->arena, path);
        if (file_exists(path) && !is_granted(h, path, false))
            hint(h, str_format(h->arena, "it cannot see %s", path), "--read", path);
        else if ((failed_write || (failed_read && !file_exists(path))) && strpbrk(word, "/.") &&
                 file_is_dir(folder) && !is_granted(h, path, true) &&
                 says(h, WORDS(path_base(path))))
            hint(h, str_format(h->arena, "it cannot write %s", path), "--write", folder);
    }
    if (h->hints.len > before || !(failed_write || failed_read) || is_granted(h, cwd, failed_write))
        return;
    if (path_below(h->process->launch->subject->places->home, cwd))
        strv_add(h->arena, &h->hints,
                 "a whole home is never granted; run it from a folder below that");
    else
        hint(h, str_format(h->arena, "it cannot %s this folder", failed_write ? "write in" : "see"),
             failed_write ? "--write" : "--read", cwd);
}

/* A variable that the caller has, that the script names in its complaint or was seen to read. */
static void hint_variables(struct hinter *h)
{
    for (char **assignment = environ; *assignment; assignment++) {
        const char *name = str_dup(h->arena, variable_name(*assignment));
        bool wanted = strlen(name) > 5 && strchr(name, '_') && says(h, WORDS(name));
        EACH(sighting, h->pin->skill.survey.observed)
            wanted |= sighting->capability == CAPABILITY_ENV && strcmp(sighting->what, name) == 0;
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
        if (*name && name[0] != '/' && name[0] != '-')
            hint(h, "it lacks a package (check that this is its name)", "--with",
                 str_format(h->arena, "%s%s", missing[i].prefix, name));
    }
}

struct strv hints_for_failure(struct arena *arena, const struct open_skill *skill,
                              const struct process *process, const struct strv *arguments,
                              struct str errors)
{
    const struct pin *pin = skill->code.pin;
    struct hinter h = { arena, pin, &skill->files, process, errors, { 0 } };
    hint_packages(&h);
    if (process->mode == SANDBOX_NONE)
        return h.hints;
    EACH(host, process->denied)
        hint(&h, str_format(arena, "it was denied %s", *host), "--net", *host);
    if (!process->denied.len &&
        says(&h, WORDS("Connection refused", "ECONNREFUSED", "Network is unreachable",
                       "ENETUNREACH", "Failed to connect")))
        hint(&h, "it can reach only the addresses and ports that it is granted", "--net",
             "HOST:PORT");
    if (!pin->grants.of[GRANT_EXEC].len &&
        says(&h, WORDS("Operation not permitted", "EPERM", "annot fork")))
        hint(&h, "it may not start other programs", "--exec", NULL);
    hint_paths(&h, arguments);
    hint_variables(&h);
    return h.hints;
}
