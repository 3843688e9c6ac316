#include "trusted/infer/go_run.h"

#include <fnmatch.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/source/command.h"
#include "trusted/source/shown.h"

#define DEPTH_MAX 8
#define FLAGS_WITH_VALUE "-p -asmflags -buildmode -gcflags -ldflags -mod -pgo -tags"
#define BUILT_ENDINGS ".go .c .h .s .cc .cpp .syso"

struct go_run go_run_read(const struct strv *words)
{
    struct go_run run = { 0 };
    bool has_verb = false;
    if (!words->len || strcmp(path_base(words->at[0]), "go") != 0)
        return run;
    for (size_t i = 1; i < words->len; i++) {
        struct str word = str_of(words->at[i]);
        if (str_is(word, "-C")) {
            run.directory = ++i;
        } else if (!has_verb) {
            if (!str_is(word, "run"))
                break;
            has_verb = true;
        } else if (str_starts(word, "-")) {
            i += word_in(word, FLAGS_WITH_VALUE);
        } else {
            /* NAME@VERSION is fetched, whatever module the command starts in. */
            run.package = strchr(path_base(word.ptr), '@') ? 0 : i;
            break;
        }
    }
    return run;
}

static bool holds_go(struct arena *arena, const char *folder, size_t depth)
{
    struct strv names = { 0 };
    struct error ignored;
    if (!depth || path_base(folder)[0] == '.' || strcmp(path_base(folder), "node_modules") == 0 ||
        file_is_link(folder) || dir_list(arena, folder, &names, &ignored) < 0)
        return false;
    EACH(name, names)
        if (str_ends(str_of(*name), ".go") ||
            holds_go(arena, path_join(arena, folder, *name), depth - 1))
            return true;
    return false;
}

/* A package's folder is pinned whole, with what it embeds. For a file at the module's top, the
 * patterns of its `//go:embed` lines are added, each up to its first slash. */
static void add_embedded(struct arena *arena, const char *file, struct strv *patterns)
{
    struct str text;
    struct error ignored;
    if (file_read(arena, file, MIB, &text, &ignored) < 0)
        return;
    for (struct str line, word; str_next(&text, '\n', &line);) {
        line = str_trim(line);
        if (!str_next(&line, ' ', &word) || !str_is(word, "//go:embed"))
            continue;
        while (str_next(&line, ' ', &word)) {
            word = str_from(word, str_starts(word, "\""));
            word = str_from(word, str_starts(word, "all:") ? strlen("all:") : 0);
            strv_add(arena, patterns, str_dup(arena, str_until(word, "/\"")));
        }
    }
}

static void add_module(struct arena *arena, const char *top, struct strv *out)
{
    struct strv names = { 0 };
    struct strv patterns = { 0 };
    struct error ignored;
    if (dir_list(arena, top, &names, &ignored) < 0)
        return;
    strv_add_all(arena, &patterns, WORDS("go.mod", "go.sum", "go.work", "go.work.sum"));
    EACH(name, names)
        if (str_ends(str_of(*name), ".go"))
            add_embedded(arena, path_join(arena, top, *name), &patterns);
    EACH(name, names) {
        const char *path = path_join(arena, top, *name);
        struct str file = str_of(*name);
        bool is_read =
            word_in(str_of(strrchr(file.ptr, '.')), BUILT_ENDINGS) && !str_ends(file, "_test.go");
        EACH(pattern, patterns)
            is_read |= fnmatch(*pattern, file.ptr, FNM_PERIOD) == 0;
        if (is_read || holds_go(arena, path, DEPTH_MAX))
            strv_add(arena, out, path);
    }
}

struct strv go_run_find_code(struct arena *arena, const struct subject *subject,
                             const struct strv *argv)
{
    struct go_run run = go_run_read(argv);
    struct strv code = { 0 };
    const char *cwd = subject->places->cwd;
    const char *start = run.directory ? path_from(arena, cwd, argv->at[run.directory]) : cwd;
    const char *top = places_upward(arena, start, "go.work");
    top = top ? top : places_upward(arena, start, "go.mod");
    if (top && !path_below(subject->machine.home, top)) /* a stray go.mod in the home */
        add_module(arena, top, &code);
    for (const char *const *word = argv->at + run.package; str_ends(str_of(*word), ".go"); word++)
        if (file_is_regular(path_from(arena, start, *word)))
            strv_add(arena, &code, path_from(arena, start, *word));
    return code;
}

static const char *archives_of(struct arena *arena, const struct machine *machine)
{
    struct str cache = str_of(machine_variable(machine, "GOMODCACHE"));
    struct str path = str_until(str_of(machine_variable(machine, "GOPATH")), ":");
    if (str_starts(cache, "/"))
        return path_join(arena, cache.ptr, "cache/download");
    return path_join(
        arena, str_starts(path, "/") ? str_dup(arena, path) : path_join(arena, machine->home, "go"),
        "pkg/mod/cache/download");
}

int go_run_propose(struct arena *arena, const struct subject *subject, bool reach, struct pin *pin,
                   struct error *err)
{
    const char *archives;
    struct error none;
    if (pin->settings.no_sandbox || grants_variable(&pin->grants, STR("GOPROXY")) ||
        grants_variable(&pin->grants, STR("GOMODCACHE")) ||
        path_resolve(arena, archives_of(arena, &subject->machine), &archives, &none) < 0)
        return 0;
    if (reach)
        shown_grant_path(arena, subject, GRANT_READ, archives, pin);
    const char *portable = portable_path(arena, &subject->machine, archives);
    const char *proxy =
        str_format(arena, "GOPROXY=file://%s", source_path_in_word(arena, portable));
    if (grants_add(arena, &pin->grants, GRANT_ENV, proxy, err) < 0)
        return -1;
    return grants_add(arena, &pin->grants, GRANT_ENV, "GOMODCACHE=${data}/.cache/go-modules", err);
}
