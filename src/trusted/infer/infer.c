#include "trusted/infer/infer.h"

#include "base/file.h"
#include "base/path.h"
#include "trusted/infer/go_run.h"
#include "trusted/infer/inference.h"
#include "trusted/infer/installed.h"
#include "trusted/sandbox/sandbox.h"
#include "trusted/source/shown.h"
#include "trusted/source/uv_run.h"

/* The application is usually the project, which holds the pin, so it is pinned part by part. */
static void add_application(struct inference *n, const struct application *application)
{
    inference_add(n, n->script);
    EACH(path, application->code)
        if (inference_may_pin(n, *path))
            inference_add(n, *path);
    EACH(path, application->data)
        if (inference_may_grant(n) && !file_is_link(*path))
            shown_grant_path(n->arena, n->subject, GRANT_WRITE, *path, n->pin);
    if (!path_below(n->subject->machine.home, application->top))
        inference_grant_variables(n, path_join(n->arena, application->top, ".env"));
    n->needs_cwd = true;
}

/* Returns 1 if the command is `go run` and its source was found. */
static int add_go_module(struct inference *n, const struct strv *argv, struct error *err)
{
    if (!go_run_read(argv).package)
        return 0;
    struct strv code = go_run_find_code(n->arena, n->subject, argv);
    if (!code.len)
        return 0;
    bool has_dependencies = false;
    EACH(path, code) {
        has_dependencies |= file_is_dir(*path) ? file_exists(path_join(n->arena, *path, "go.sum"))
                                               : strcmp(path_base(*path), "go.sum") == 0;
        if (inference_may_pin(n, *path))
            inference_add(n, *path);
    }
    n->needs_cwd = true;
    if (has_dependencies && go_run_propose(n->arena, n->subject, n->how.reach, n->pin, err) < 0)
        return -1;
    return 1;
}

/* .NET loads a program's settings and libraries from beside it. */
static bool add_dotnet_folder(const struct inference *n)
{
    struct str stem = str_of(n->script);
    stem.len -= str_ends(stem, ".dll") ? strlen(".dll") : 0;
    const char *settings = str_format(n->arena, "%s.runtimeconfig.json", str_dup(n->arena, stem));
    if (!file_is_regular(settings) || !inference_may_pin(n, n->folder))
        return false;
    inference_add(n, n->folder);
    return true;
}

static const char *script_of(const struct program *program)
{
    if (program->own)
        return program->own;
    for (size_t i = 1; i < program->argv.len; i++) {
        const char *word = program->argv.at[i];
        if (word_in(str_of(word), "-m -c -e"))
            return NULL;
        if (word[0] == '/' && file_is_regular(word) && !program_language(word))
            return word;
    }
    return NULL;
}

/* Such a command cannot start, and would otherwise pass for one whose code cannot be seen. */
static int check_script_exists(const struct program *program, struct error *err)
{
    const char *const *script = program->argv.at + 1;
    script += str_is(str_of(*script), "-jar");
    const char *word = *script;
    if (!word || word[0] == '-' || !(is_source_file(word) || is_on_windows_drive(word)) ||
        strstr(word, "${"))
        return 0;
    error_set(err, "its script %s does not exist", word);
    return infer_explain_absence(script, err);
}

/* What the system's package manager keeps belongs to the machine, as an interpreter does. But a
 * binary that is itself the server can be pinned wherever it lies. Pinning a script there, or a
 * program that runs others, would vouch for code that is elsewhere. */
static bool is_the_machines(const struct program *program, const char *script)
{
    if (!view_is_system(script) || path_below(script, "/usr/local") ||
        path_below(script, "/usr/src") || strstr(script, "/node_modules/"))
        return false;
    EACH(word, program->argv)
        if (program_language(*word) || is_source_file(*word))
            return true;
    return program->own != program->path || runs_other_code(program->argv.at[0]);
}

static int add_program(struct inference *n, const struct program *program, const struct strv *argv,
                       struct error *err)
{
    struct str language = str_of(program_language(program->path));
    const char *script = script_of(program);
    bool chosen = n->pin->code.roots.len;
    if (program->venv)
        python_add_venv(n, program->venv);
    if (!script) {
        n->needs_cwd = command_has_word(n->pin, "-m -c");
        if (str_is(language, "python") && python_add_module(n, program, argv, err) < 0)
            return -1;
        return check_script_exists(program, err);
    }
    if (is_the_machines(program, script))
        return 0;
    inference_open(n, script);
    if (program->own == program->path)
        n->text = STR("");
    if (chosen) {
        inference_add(n, script); /* whatever --code says, what is run must be pinned */
        n->needs_cwd = node_preloads(n->pin) || is_typescript(script);
        return 0;
    }
    struct application application;
    if (infer_application(n->arena, script, &application)) {
        add_application(n, &application);
        return 0;
    }
    if (add_dotnet_folder(n))
        return 0;
    const char *module = installed_behind_stub(n->arena, n->text);
    if (module && python_add_installed(n, program, module, err) < 0)
        return -1;
    const char *package = node_add_installed(n);
    if (package)
        return script_add_given(n, package, argv, err);
    n->needs_cwd = node_preloads(n->pin);
    if (script_add(n, str_is(language, "node"), err) < 0)
        return -1;
    /* As in `.venv/bin/mcp run server.py`. */
    return runs_scripts(path_base(script)) ? script_add_given(n, path_base(script), argv, err) : 0;
}

int infer_code(struct arena *arena, const struct subject *subject, struct inferring how,
               struct pin *pin, struct error *err)
{
    const struct limits limits = limits_default();
    AUTO_INSPECTOR struct inspector scanner = inspector_for_scan(&limits);
    struct inference n = { arena, subject, how, pin, .scanner = &scanner };
    struct strv argv = { 0 };
    struct program program;
    const char *package = source_package(arena, &pin->source);
    struct error ignored;
    if (uv_run_has_local_side(&pin->source.runner))
        return python_add_uv_run(&n, err);
    if (!package && has_unseen_code(pin))
        return 0;
    EACH(word, pin->source.command) {
        const char *expanded;
        bool expands = portable_expand(arena, &subject->machine, *word, &expanded, &ignored) == 0;
        strv_add(arena, &argv, expands ? expanded : *word);
    }
    if (!package && program_resolve(arena, subject, &argv, &program, err) < 0)
        return infer_explain_absence(argv.at, err);
    int status =
        package ? script_add_given(&n, package, &argv, err) : add_go_module(&n, &argv, err);
    if (!package && status == 0)
        status = add_program(&n, &program, &argv, err);
    if (status < 0)
        return -1;
    if (n.needs_cwd && how.folder && !grants_cover(&pin->grants, GRANT_WRITE, CALLER_FOLDER))
        inference_start_in(&n, subject->places->cwd);
    return 0;
}
