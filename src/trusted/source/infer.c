#include "trusted/source/infer.h"

#include "base/file.h"
#include "base/path.h"
#include "core/pin/source.h"
#include "core/pin/tree.h"
#include "trusted/launch/program.h"
#include "trusted/sandbox/sandbox.h"
#include "trusted/source/inference.h"
#include "trusted/state/walk.h"

#define MANIFEST_DEPTH 3 /* dist/cli/index.js is still its package's */

static const char *portable(const struct inference *n, const char *path)
{
    return portable_path(n->arena, &n->subject->machine, path);
}

static bool may_grant(const struct inference *n)
{
    return n->how.reach && !n->pin->settings.no_sandbox;
}

/* Its keys differ from one user to the next, and are changed without a review. */
static void grant_variables_file(const struct inference *n, const char *path)
{
    struct error ignored;
    if (may_grant(n) && file_is_regular(path) && !file_is_link(path) &&
        !code_holds(&n->pin->code, portable(n, path)) &&
        grants_add(n->arena, &n->pin->grants, GRANT_READ, portable(n, path), &ignored) < 0)
        return;
}

/* Parts make a folder only among namespaces, and a file that is new beside them is absent only
 * there. So one is split just for a file of variables that must stay out of a shared pin. */
static bool is_worth_splitting(const struct inference *n, const char *folder,
                               const struct strv *names)
{
    struct limits limits = limits_default();
    struct error ignored;
    bool has_variables = false;
    EACH(name, *names)
        has_variables |= is_variables_file(*name);
    if (!has_variables || !n->subject->machine.workspace || !may_grant(n) ||
        sandbox_probe_namespaces(&ignored) < 0)
        return false;
    EACH(name, *names) {
        AUTO_ARENA struct arena scratch = { 0 };
        const char *part = path_join(n->arena, folder, *name);
        struct tree tree;
        if (!tree_ignores(*name) &&
            (file_is_link(part) ||
             tree_walk(&scratch, part, &(struct walk_options){ .limits = &limits }, &tree,
                       &ignored) < 0))
            return false;
    }
    return true;
}

static void add(const struct inference *n, const char *path)
{
    struct strv names = { 0 };
    struct error ignored;
    if (is_variables_file(path_base(path)) && may_grant(n)) {
        grant_variables_file(n, path);
        return;
    }
    if (!file_is_dir(path) || dir_list(n->arena, path, &names, &ignored) < 0 ||
        !is_worth_splitting(n, path, &names)) {
        code_add_root(n->arena, &n->pin->code, portable(n, path));
        return;
    }
    EACH(name, names) {
        const char *part = path_join(n->arena, path, *name);
        if (is_variables_file(*name))
            grant_variables_file(n, part);
        else if (!tree_ignores(*name))
            code_add_root(n->arena, &n->pin->code, portable(n, part));
    }
}

static const char *nearest(const struct inference *n, const char *const *names, size_t levels)
{
    for (const char *folder = n->folder; levels-- && strcmp(folder, "/") != 0;
         folder = path_parent(n->arena, folder))
        for (const char *const *name = names; *name; name++)
            if (file_exists(path_join(n->arena, folder, *name)))
                return path_join(n->arena, folder, *name);
    return NULL;
}

/* A package that npm installed: with its siblings in a project, and alone if it is global.
 * Returns its name or its scope, or NULL if the script is in none. */
static const char *add_installed_package(const struct inference *n)
{
    const char *marker = strstr(n->script, "/node_modules/");
    if (!marker)
        return NULL;
    const char *name = marker + strlen("/node_modules/");
    const char *end = name - 1;
    if (str_ends((struct str){ n->script, (size_t)(marker - n->script) }, "/lib")) {
        end = strchrnul(name, '/');
        end = name[0] == '@' && *end ? strchrnul(end + 1, '/') : end;
    }
    add(n, str_dup(n->arena, (struct str){ n->script, (size_t)(end - n->script) }));
    return str_dup(n->arena, (struct str){ name, strcspn(name, "/") });
}

static bool is_typescript(const char *path)
{
    return str_among(str_of(strrchr(path, '.')), WORDS(".ts", ".mts", ".cts", ".tsx"));
}

static bool has_word(const struct pin *pin, const char *const *words)
{
    EACH(word, pin->source.command)
        if (str_among((struct str){ *word, strcspn(*word, "=") }, words))
            return true;
    return false;
}

static bool preloads(const struct pin *pin)
{
    return has_word(pin, WORDS("--import", "--require", "-r", "--loader", "--experimental-loader"));
}

/* package.json says whether a .js file is a module. One that does not is left out, since each
 * release of the project would change it. Returns whether there are settings for TypeScript, which
 * are looked for from the folder that it starts in. */
static bool add_node_settings(const struct inference *n)
{
    const char *package = nearest(n, WORDS("package.json"), MANIFEST_DEPTH);
    const char *compiler =
        is_typescript(n->script) ? nearest(n, WORDS("tsconfig.json"), MANIFEST_DEPTH) : NULL;
    struct str text;
    struct error ignored;
    if (package && !str_ends(str_of(n->script), ".mjs") && !str_ends(str_of(n->script), ".cjs") &&
        inference_may_pin(n, package) && file_read(n->arena, package, MIB, &text, &ignored) == 0 &&
        (str_find(text, STR("\"module\"")) || str_find(text, STR("\"imports\""))))
        add(n, package);
    if (compiler && inference_may_pin(n, compiler))
        add(n, compiler);
    return compiler;
}

static const char *top_of(const struct inference *n, const char *project)
{
    const char *workspace = n->subject->machine.workspace;
    const char *const candidates[] = { workspace, project, n->subject->places->cwd };
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i] && path_below(n->script, candidates[i]) &&
            !path_below(n->subject->machine.home, candidates[i]))
            return candidates[i];
    return n->folder;
}

/* Returns whether the script needs the folder that it is started in. */
static bool add_script(struct inference *n, bool is_node)
{
    const char *manifest =
        nearest(n, WORDS("package.json", "pyproject.toml", "setup.py", "deno.json", "Gemfile"),
                MANIFEST_DEPTH);
    const char *project = manifest ? path_parent(n->arena, manifest) : NULL;
    n->top = top_of(n, project);
    struct imports used = imports_find(n, is_node);
    add(n, n->script);
    bool at_top = project && n->text.len && strcmp(project, n->folder) == 0;
    bool built = project && n->text.len &&
                 str_among(str_of(path_below(n->folder, project)),
                           WORDS("src", "dist", "build", "lib", "bin", "out"));
    if (project && (at_top || built || used.above) && inference_may_pin(n, project))
        add(n, project);
    else if ((built || used.paths.len) && inference_may_pin(n, n->folder))
        add(n, n->folder);
    EACH(path, used.paths)
        add(n, *path);

    bool needs_packages = used.packages || (is_node && preloads(n->pin));
    const char *modules = needs_packages ? nearest(n, WORDS("node_modules"), SIZE_MAX) : NULL;
    if (modules && inference_may_pin(n, modules))
        add(n, modules);
    bool is_compiled = is_node && add_node_settings(n);
    const char *variables = used.dotenv ? nearest(n, WORDS(".env"), MANIFEST_DEPTH) : NULL;
    if (variables &&
        (!path_below(variables, n->top) || path_below(n->subject->machine.home, n->top)))
        variables = NULL;
    if (variables)
        grant_variables_file(n, variables);
    return variables || is_compiled;
}

/* `python -m NAME` finds it in the folder that it starts in. */
static void add_module(const struct inference *n, const struct strv *argv)
{
    for (size_t i = 1; i + 1 < argv->len; i++) {
        const char *top = argv->at[i + 1];
        if (strcmp(argv->at[i], "-m") != 0 || !*top || *top == '.' || *top == '/')
            continue;
        const char *path =
            str_format(n->arena, "%s/%.*s", n->subject->places->cwd, (int)strcspn(top, "./"), top);
        path = file_is_dir(path) ? path : str_format(n->arena, "%s.py", path);
        if (file_exists(path) && inference_may_pin(n, path))
            add(n, path);
        return;
    }
}

/* A script that a package is given runs too. What it loads is looked for only if the package is
 * made to run scripts: for others it is a file of settings. Returns as add_script() does. */
static bool add_given_script(struct inference *n, const char *package, const struct strv *argv)
{
    bool runs_scripts = str_among(str_of(package), WORDS("tsx", "ts-node", "vite-node", "jiti",
                                                         "esno", "bun", "deno", "fastmcp", "mcp"));
    for (size_t i = 1; i < argv->len; i++) {
        const char *word = argv->at[i];
        if (*word != '/' || !is_source_file(word) || !file_is_regular(word) ||
            strstr(word, "/node_modules/"))
            continue;
        inference_open(n, word);
        if (runs_scripts)
            return add_script(n, !str_ends(str_of(word), ".py"));
        add(n, word);
    }
    return false;
}

/* An editable install is a .pth file that names the folder of the package's source. Any package
 * can bring one, so only a folder of the environment's own project is taken. */
static void add_editable(const struct inference *n, const char *site, const char *project)
{
    struct strv names = { 0 };
    struct error ignored;
    if (dir_list(n->arena, site, &names, &ignored) < 0)
        return;
    EACH(name, names) {
        struct str text;
        if (!str_ends(str_of(*name), ".pth") ||
            file_read(n->arena, path_join(n->arena, site, *name), 64 * KIB, &text, &ignored) < 0)
            continue;
        for (struct str line; str_next(&text, '\n', &line);) {
            const char *path = str_dup(n->arena, str_trim(line));
            if (*path == '/' && path_resolve(n->arena, path, &path, &ignored) == 0 &&
                path_below(path, project) && !path_below(n->subject->machine.home, project) &&
                inference_may_pin(n, path))
                add(n, path);
        }
    }
}

/* A virtual environment's interpreter is the machine's, but its packages are the subject's code. */
static void add_site_packages(const struct inference *n, const char *venv)
{
    struct strv versions = { 0 };
    struct error ignored;
    if (dir_list(n->arena, path_join(n->arena, venv, "lib"), &versions, &ignored) < 0)
        return;
    EACH(version, versions) {
        const char *path = str_format(n->arena, "%s/lib/%s/site-packages", venv, *version);
        if (!file_is_dir(path))
            continue;
        add(n, path);
        add_editable(n, path, path_parent(n->arena, venv));
    }
}

/* What the system's package manager keeps belongs to the machine, as an interpreter does. */
static bool is_the_machines(const char *path)
{
    return view_is_system(path) && !path_below(path, "/usr/local") &&
           !path_below(path, "/usr/src") && !strstr(path, "/node_modules/");
}

static const char *script_of(const struct program *program)
{
    if (program->own)
        return program->own;
    for (size_t i = 1; i < program->argv.len; i++) {
        const char *word = program->argv.at[i];
        if (str_among(str_of(word), WORDS("-m", "-c", "-e")))
            return NULL;
        if (word[0] == '/' && file_is_regular(word) && !program_language(word))
            return word;
    }
    return NULL;
}

/* Returns whether what it runs needs the folder that it is started in. */
static bool add_program(struct inference *n, const struct program *program, const struct strv *argv)
{
    struct str language = str_of(program_language(program->path));
    const char *script = script_of(program);
    bool chosen = n->pin->code.roots.len;
    if (program->venv)
        add_site_packages(n, program->venv);
    if (!script && str_is(language, "python"))
        add_module(n, argv);
    if (!script)
        return has_word(n->pin, WORDS("-m", "-c"));
    if (is_the_machines(script))
        return false;
    inference_open(n, script);
    if (program->own == program->path)
        n->text = STR("");
    if (chosen) {
        add(n, script); /* whatever --code says, what is run must be pinned */
        return preloads(n->pin) || is_typescript(script);
    }
    const char *package = add_installed_package(n);
    if (package)
        return add_given_script(n, package, argv);
    return add_script(n, str_is(language, "node")) || preloads(n->pin);
}

/* That folder is there in the sandbox if it holds some of the code. */
static void start_here(const struct inference *n)
{
    const char *here = portable(n, n->subject->places->cwd);
    if (!n->how.folder || grants_cover(&n->pin->grants, GRANT_WRITE, CALLER_FOLDER) ||
        path_below(n->subject->machine.home, n->subject->places->cwd))
        return;
    EACH(root, n->pin->code.roots)
        if (path_below(root->path, here) || path_below(here, root->path))
            n->pin->source.cwd = here;
}

int infer_code(struct arena *arena, const struct subject *subject, struct inferring how,
               struct pin *pin, struct error *err)
{
    struct inference n = { .arena = arena, .subject = subject, .how = how, .pin = pin };
    struct strv argv = { 0 };
    struct program program;
    const char *package = source_package(arena, &pin->source);
    struct error ignored;
    if (!package && has_unseen_code(pin))
        return 0;
    EACH(word, pin->source.command) {
        const char *expanded;
        strv_add(arena, &argv,
                 portable_expand(arena, &subject->machine, *word, &expanded, &ignored) == 0
                     ? expanded
                     : *word);
    }
    if (!package && program_resolve(arena, subject, &argv, &program, err) < 0)
        return -1;
    if (package ? add_given_script(&n, package, &argv) : add_program(&n, &program, &argv))
        start_here(&n);
    return 0;
}
