/* Commands that name a project's program indirectly. Each is rewritten to name the program, so that
 * the pin says what runs, and a later edit of package.json cannot choose something else. */
#include "base/file.h"
#include "base/path.h"
#include "trusted/infer/go_run.h"
#include "trusted/launch/program.h"
#include "trusted/source/command.h"
#include "trusted/source/npm.h"

#define REWRITES_MAX 4 /* as from `npm start` to `npx tsx` to the project's own tsx */

struct meaning {
    struct arena *arena;
    const struct subject *subject;
    struct strv words;
};

/* Puts `front` in the place of the first `count` words. */
static void replace(struct meaning *m, size_t count, const char *const *front)
{
    struct strv words = { 0 };
    strv_add_all(m->arena, &words, front);
    strv_add_all(m->arena, &words, m->words.at + count);
    m->words = words;
}

/* The path that a word names, or NULL if one of its variables has no value here. */
static const char *path_of(const struct meaning *m, const char *word)
{
    struct error ignored;
    if (portable_expand(m->arena, &m->subject->machine, word, &word, &ignored) < 0)
        return NULL;
    return path_tidy(m->arena, path_from(m->arena, m->subject->places->cwd, word));
}

/* The nearest file of this name in the current folder or above it, or NULL. */
static const char *upwards(const struct meaning *m, const char *name)
{
    for (const char *folder = m->subject->places->cwd; strlen(folder) > 1;
         folder = path_parent(m->arena, folder))
        if (file_is_regular(path_join(m->arena, folder, name)))
            return path_join(m->arena, folder, name);
    return NULL;
}

static const struct json *manifest_at(const struct meaning *m, const char *path)
{
    struct json *manifest;
    struct error ignored;
    return path && json_read_file(m->arena, path, &manifest, &ignored) == 0 ? manifest : NULL;
}

/* The file of one of the programs of the package whose package.json is at `path`, or NULL. */
static const char *program_of(const struct meaning *m, const char *path, const char *named)
{
    const char *file = npm_program_file(m->arena, manifest_at(m, path), named);
    file = file ? path_join(m->arena, path_parent(m->arena, path), file) : NULL;
    return file && file_is_regular(file) ? file : NULL;
}

/* The path that the link leads to shows whose program it is, to the reviewer and to recipes. */
static const char *in_bin(const struct meaning *m, const char *name)
{
    const char *path =
        strchr(name, '/') ? NULL : upwards(m, path_join(m->arena, "node_modules/.bin", name));
    struct error ignored;
    return path && path_resolve(m->arena, path, &path, &ignored) == 0 ? path : NULL;
}

/* As npx looks: the project's own programs, then those that it has installed, then its packages. */
static const char *installed_program(const struct meaning *m, const char *name)
{
    const char *found = program_of(m, upwards(m, "package.json"), name);
    if (!found)
        found = in_bin(m, name);
    if (!found)
        found = program_of(
            m, upwards(m, str_format(m->arena, "node_modules/%s/package.json", name)), NULL);
    return found;
}

/* bun reads a file of its own, and npm would fetch the same name from some other registry. */
static int check_bun_settings(const struct meaning *m, struct error *err)
{
    const char *const files[] = { path_of(m, "bunfig.toml"), path_of(m, "~/.bunfig.toml") };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct str text;
        struct error ignored;
        if (files[i] && file_read(m->arena, files[i], MIB, &text, &ignored) == 0 &&
            (str_find(text, STR("registry")) || str_find(text, STR("scopes"))))
            return error_set(err,
                             "%s chooses where its package comes from, and npm installs it here; "
                             "move that setting to .npmrc, which bun reads too",
                             files[i]);
    }
    return 0;
}

static int follow_launcher(struct meaning *m, const struct source *source, struct error *err)
{
    const struct runner *runner = &source->runner;
    const char *name = runner->requirements.at[0].name;
    const char *found =
        runner->prefers_installed && !source_repository(source) ? installed_program(m, name) : NULL;
    if (found && runner->interpreter)
        replace(m, runner->first_argument, WORDS(runner->interpreter, found));
    else if (found)
        replace(m, runner->first_argument, WORDS(found));
    else if (runner->may_not_fetch)
        return error_set(
            err, "%s is not installed in the project, and the command may not fetch it", name);
    else if (str_starts(str_of(path_base(m->words.at[0])), "bun"))
        return check_bun_settings(m, err);
    return 0;
}

/* The words of one of the project's scripts, if no shell is needed to run them. A script that has
 * another to go before it, or that would start in another folder, is left alone. */
static struct strv script_words(const struct meaning *m, const struct json *scripts,
                                const char *name)
{
    struct str line = json_string(json_get(scripts, name));
    struct strv words = { 0 };
    if (!str_only(line, ALPHANUMERIC " ._/@:,+=-") || str_find(str_until(line, " "), STR("=")) ||
        json_get(scripts, str_format(m->arena, "pre%s", name)))
        return words;
    for (struct str word; str_next(&line, ' ', &word);)
        if (word.len)
            strv_add(m->arena, &words, str_dup(m->arena, word));
    if (words.len && in_bin(m, words.at[0]))
        words.at[0] = in_bin(m, words.at[0]);
    return words;
}

static size_t skip_quiet(const struct meaning *m, size_t at)
{
    while (word_in(str_of(m->words.at[at]), "-s --silent -q --quiet"))
        at++;
    return at;
}

/* `npm run SCRIPT`, `pnpm exec PROGRAM`, and the short forms that all but npm have. */
static void follow_manager(struct meaning *m, bool is_npm)
{
    size_t at = skip_quiet(m, 1);
    struct str verb = str_of(m->words.at[at]);
    if (word_in(verb, is_npm ? "run run-script" : "run exec"))
        at = skip_quiet(m, at + 1);
    else if (is_npm && !str_is(verb, "start"))
        return;
    const char *name = m->words.at[at++];
    if (!name)
        return;
    if (is_npm) {
        at = skip_quiet(m, at);
        if (m->words.at[at] && strcmp(m->words.at[at++], "--") != 0)
            return;
    }
    const struct json *scripts = json_get(manifest_at(m, path_of(m, "package.json")), "scripts");
    struct strv script = str_is(verb, "exec") ? (struct strv){ 0 } : script_words(m, scripts, name);
    bool is_script = json_get(scripts, name);
    if (script.len)
        replace(m, at, script.at);
    else if (!is_npm && (!is_script || str_is(verb, "exec")) && in_bin(m, name))
        replace(m, at, WORDS(in_bin(m, name)));
}

static const char *first_file(const struct meaning *m, const char *path, const char *const *endings)
{
    for (; *endings; endings++)
        if (file_is_regular(str_format(m->arena, "%s%s", path, *endings)))
            return str_format(m->arena, "%s%s", path, *endings);
    return NULL;
}

static const char *node_main(const struct meaning *m, const char *path)
{
    const struct json *manifest = manifest_at(m, path_join(m->arena, path, "package.json"));
    const char *main = json_text(m->arena, json_get(manifest, "main"));
    const char *found = first_file(m, path, WORDS(".js"));
    if (!found && main)
        found = first_file(m, path_tidy(m->arena, path_from(m->arena, path, main)),
                           WORDS("", ".js", "/index.js"));
    return found ? found : first_file(m, path, WORDS("/index.js"));
}

/* `node FOLDER` and `python FOLDER`. After a flag that could take a value, nothing is guessed. */
static void follow_folder(struct meaning *m, bool is_node)
{
    size_t at = 1;
    for (const char *word; (word = m->words.at[at]) && word[0] == '-'; at++)
        if (!strchr(word, '=') && !word_in(str_of(word), "-u -B -I --enable-source-maps") &&
            !str_starts(str_of(word), "--no-"))
            return;
    const char *path = m->words.at[at] ? path_of(m, m->words.at[at]) : NULL;
    if (!path || file_is_regular(path))
        return;
    const char *main = is_node ? node_main(m, path) : first_file(m, path, WORDS("/__main__.py"));
    if (!main)
        return;
    m->words = strv_copy(m->arena, &m->words);
    m->words.at[at] = main;
}

/* After `go -C FOLDER`, a relative package is in that folder and not in the current one. */
static void follow_go(struct meaning *m)
{
    struct go_run run = go_run_read(&m->words);
    const char *folder =
        run.package && run.directory ? path_of(m, m->words.at[run.directory]) : NULL;
    if (!folder || m->words.at[run.package][0] != '.')
        return;
    m->words = strv_copy(m->arena, &m->words);
    m->words.at[run.package] =
        path_tidy(m->arena, path_join(m->arena, folder, m->words.at[run.package]));
}

int source_find_meant(struct arena *arena, const struct subject *subject, struct strv *words,
                      struct error *err)
{
    struct meaning m = { arena, subject, *words };
    for (size_t i = 0; i < REWRITES_MAX && words->len; i++) {
        struct str program = str_of(path_base(words->at[0]));
        struct source source = { 0 };
        if (source_set_words(arena, &source, *words, err) < 0)
            return -1;
        if (source.kind == SOURCE_NPM && follow_launcher(&m, &source, err) < 0)
            return -1;
        if (source.kind == SOURCE_LOCAL && word_in(program, "npm pnpm yarn bun"))
            follow_manager(&m, str_is(program, "npm"));
        else if (word_in(program, "node nodejs"))
            follow_folder(&m, true);
        else if (str_is(str_of(program_language(words->at[0])), "python"))
            follow_folder(&m, false);
        else
            follow_go(&m);
        if (m.words.at == words->at)
            break;
        *words = m.words;
    }
    return 0;
}
