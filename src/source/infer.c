#include "source/infer.h"

#include "base/file.h"
#include "base/path.h"
#include "launch/program.h"
#include "model/runner.h"
#include "model/tree.h"

#define SCRIPT_MAX (32 * MIB)
#define FOLLOWED_MAX 500
#define MANIFEST_DEPTH 3 /* dist/cli/index.js is still its package's */

struct inference {
    struct arena *arena;
    const struct subject *subject;
    struct pin *pin;
    const char *script, *folder;
    struct str text; /* empty for a binary */
};

/* What a script loads, and what that loads in turn. */
struct imports {
    struct strv paths;
    bool packages; /* from node_modules */
    bool above;    /* from outside the script's folder */
};

static bool runs_containers(const struct pin *pin)
{
    return str_among(str_of(path_base(pin->command.at[0])), WORDS("docker", "podman", "nerdctl"));
}

static bool fetches_code(const struct pin *pin)
{
    struct str program = str_of(path_base(pin->command.at[0]));
    return str_among(program, WORDS("npm", "pnpm", "pnpx", "yarn", "bunx", "pipx", "poetry")) ||
           (str_is(program, "uv") && !str_is(str_of(pin->command.at[1]), "tool"));
}

/* As in `env A=1 npx …` and `sh -c 'npx …'`. */
static bool wraps_a_runner(const struct pin *pin)
{
    if (!str_is(str_of(program_language(pin->command.at[0])), "sh"))
        return false;
    EACH(argument, pin->command)
        for (struct str rest = str_of(*argument), word; str_next(&rest, ' ', &word);)
            if (str_among(word, WORDS("npx", "uvx")))
                return true;
    return false;
}

int infer_check_command(const struct pin *pin, struct error *err)
{
    if (pin->settings.no_sandbox)
        return 0;
    if (runs_containers(pin))
        return error_set(err, "a container cannot be confined or hashed from here; to pin its "
                              "words only, pass --no-sandbox");
    if (fetches_code(pin))
        return error_set(err,
                         "%s chooses and fetches code at each start, which cannot be pinned; use "
                         "npx or uvx, or name the interpreter and the script",
                         path_base(pin->command.at[0]));
    if (wraps_a_runner(pin))
        return error_set(err, "npx or uvx can be frozen only as the command's first word; set "
                              "variables with --env");
    return 0;
}

int infer_check_root(const struct subject *subject, const char *path, struct error *err)
{
    const struct places *places = subject->places;
    if (path_below(places->state, path) || path_below(path, places->state))
        return error_set(err, "%s overlaps pinlatch's own state; name a narrower folder", path);
    if (path_below(subject->pins, path))
        return error_set(
            err,
            "%s holds the pin, which would change its own digest; name the files and folders in it",
            path);
    return 0;
}

/* A virtual environment links to its interpreter, and only one named .venv is left out of a tree.
 */
static bool holds_a_venv(const struct inference *n, const char *path)
{
    struct strv names = { 0 };
    struct error ignored;
    if (dir_list(n->arena, path, &names, &ignored) == 0)
        EACH(name, names)
            if (!tree_ignores(*name) &&
                file_exists(str_format(n->arena, "%s/%s/pyvenv.cfg", path, *name)))
                return true;
    return file_exists(path_join(n->arena, path, "pyvenv.cfg"));
}

/* Not a folder that others share, and none with the subject's data in it. */
static bool is_suitable(const struct inference *n, const char *path)
{
    const char *portable = portable_path(n->arena, &n->subject->machine, path);
    struct error ignored;
    EACH(granted, n->pin->grants.of[GRANT_WRITE])
        if (path_below(*granted, portable))
            return false;
    EACH(granted, n->pin->grants.of[GRANT_READ])
        if (path_below(*granted, portable))
            return false;
    return infer_check_root(n->subject, path, &ignored) == 0 &&
           !path_below(n->subject->machine.home, path) && !holds_a_venv(n, path) &&
           !str_among(str_of(path), WORDS("/tmp", "/var/tmp", "/opt", "/srv", "/usr/local")) &&
           !str_among(str_of(path_base(path)), WORDS("bin", "Downloads", "Desktop", "Documents"));
}

static void add(const struct inference *n, const char *path)
{
    code_add_root(n->arena, &n->pin->code, portable_path(n->arena, &n->subject->machine, path));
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

/* Whether the text has `prefix` and then `name`, with nothing more of a name after it. */
static bool mentions(const struct inference *n, const char *prefix, struct str name)
{
    struct str wanted = str_of(str_format(n->arena, "%s%.*s", prefix, STR_ARG(name)));
    struct str rest = n->text;
    for (const char *at; (at = str_find(rest, wanted));) {
        rest = str_from(rest, (size_t)(at - rest.ptr) + wanted.len);
        if (!rest.len || !str_only(str_head(rest, 1), ALPHANUMERIC "_-"))
            return true;
    }
    return false;
}

static bool is_source(const char *name)
{
    return str_among(str_of(strrchr(name, '.')),
                     WORDS(".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".rb", ".pl", ".php"));
}

/* The neighbours that the script imports, runs or, in a sandbox, would fail to open. */
static void survey_neighbours(const struct inference *n, struct imports *found)
{
    struct strv names = { 0 };
    struct error ignored;
    if (!n->text.len || dir_list(n->arena, n->folder, &names, &ignored) < 0 || names.len > 2000)
        return;
    EACH(name, names) {
        const char *path = path_join(n->arena, n->folder, *name);
        const char *dot = strrchr(*name, '.');
        struct str stem = dot ? (struct str){ *name, (size_t)(dot - *name) } : str_of(*name);
        bool is_code = file_is_dir(path) || is_source(*name);
        bool imported = is_code && (mentions(n, "./", stem) || mentions(n, "import ", stem) ||
                                    mentions(n, "from ", stem));
        bool named =
            dot && (is_code || !n->pin->settings.no_sandbox) && mentions(n, "", str_of(*name));
        if (stem.len && strcmp(path, n->script) != 0 && (imported || named) && is_suitable(n, path))
            strv_add_once(n->arena, &found->paths, path);
    }
}

static bool is_node_builtin(struct str name)
{
    struct str first = name;
    str_next(&name, '/', &first);
    return str_starts(first, "node:") ||
           str_among(first, WORDS("assert", "buffer", "child_process", "crypto", "dgram", "dns",
                                  "events", "fs", "http", "https", "module", "net", "os", "path",
                                  "process", "readline", "stream", "timers", "tls", "url", "util",
                                  "vm", "worker_threads", "zlib"));
}

static void take_import(const struct inference *n, struct str name, struct imports *found)
{
    found->packages |= name.len && str_only(name, ALPHANUMERIC "@/._-") && !str_starts(name, ".") &&
                       !str_starts(name, "/") && !is_node_builtin(name);
    if (!str_starts(name, "../"))
        return;
    found->above = true;
    for (const char *const *ending = WORDS("", ".js", ".json"); *ending; ending++) {
        const char *path = path_tidy(
            n->arena, str_format(n->arena, "%s/%.*s%s", n->folder, STR_ARG(name), *ending));
        if (file_exists(path) && is_suitable(n, path))
            strv_add_once(n->arena, &found->paths, path);
    }
}

static void survey_node_imports(const struct inference *n, struct imports *found)
{
    for (const char *const *opener = WORDS("from ", "import ", "import(", "require("); *opener;
         opener++) {
        struct str rest = n->text;
        for (const char *at; (at = str_find(rest, str_of(*opener)));) {
            rest = str_from(rest, (size_t)(at - rest.ptr) + strlen(*opener));
            struct str quoted = str_head(str_from(rest, 1), 256);
            struct str name;
            if (rest.len && str_only(str_head(rest, 1), "\"'") &&
                str_next(&quoted, rest.ptr[0], &name))
                take_import(n, name, found);
        }
    }
}

/* A folder is taken whole and not looked into, so it may well use packages. */
static struct imports survey(const struct inference *first, bool is_node)
{
    struct imports found = { 0 };
    struct inference n = *first;
    struct error ignored;
    for (size_t next = 0;; next++) {
        survey_neighbours(&n, &found);
        if (is_node)
            survey_node_imports(&n, &found);
        if (next == LESSER(found.paths.len, FOLLOWED_MAX))
            return found;
        n.script = found.paths.at[next];
        n.folder = path_parent(n.arena, n.script);
        found.packages |= is_node && file_is_dir(n.script);
        if (!is_source(n.script) || file_read(n.arena, n.script, SCRIPT_MAX, &n.text, &ignored) < 0)
            n.text = STR("");
    }
}

/* A package that npm installed: with its siblings in a project, and alone if it is global. */
static bool add_installed_package(const struct inference *n)
{
    const char *marker = strstr(n->script, "/node_modules/");
    if (!marker)
        return false;
    const char *name = marker + strlen("/node_modules/");
    const char *end = name - 1;
    if (str_ends((struct str){ n->script, (size_t)(marker - n->script) }, "/lib")) {
        end = strchrnul(name, '/');
        end = name[0] == '@' && *end ? strchrnul(end + 1, '/') : end;
    }
    add(n, str_dup(n->arena, (struct str){ n->script, (size_t)(end - n->script) }));
    return true;
}

static void add_script(const struct inference *n, bool is_node)
{
    const char *manifest =
        nearest(n, WORDS("package.json", "pyproject.toml", "setup.py", "deno.json", "Gemfile"),
                MANIFEST_DEPTH);
    const char *project = manifest ? path_parent(n->arena, manifest) : NULL;
    struct imports used = survey(n, is_node);
    add(n, n->script);
    bool at_top = project && n->text.len && strcmp(project, n->folder) == 0;
    bool built = project && n->text.len &&
                 str_among(str_of(path_below(n->folder, project)),
                           WORDS("src", "dist", "build", "lib", "bin", "out"));
    if (project && (at_top || built || used.above) && is_suitable(n, project))
        add(n, project);
    else if ((built || used.paths.len) && is_suitable(n, n->folder))
        add(n, n->folder);
    EACH(path, used.paths)
        add(n, *path);

    const char *modules = used.packages ? nearest(n, WORDS("node_modules"), SIZE_MAX) : NULL;
    if (modules && is_suitable(n, modules))
        add(n, modules);
    /* It says whether a .js file is a module. */
    const char *package = is_node && str_ends(str_of(n->script), ".js")
                              ? nearest(n, WORDS("package.json"), MANIFEST_DEPTH)
                              : NULL;
    if (package && is_suitable(n, package))
        add(n, package);
}

/* A virtual environment's interpreter is the machine's, but its packages are the subject's code. */
static void add_site_packages(const struct inference *n, const char *venv)
{
    struct strv versions = { 0 };
    struct error ignored;
    if (dir_list(n->arena, path_join(n->arena, venv, "lib"), &versions, &ignored) == 0)
        EACH(version, versions) {
            const char *path = str_format(n->arena, "%s/lib/%s/site-packages", venv, *version);
            if (file_is_dir(path))
                add(n, path);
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

int infer_code(struct arena *arena, const struct subject *subject, struct pin *pin,
               struct error *err)
{
    struct inference n = { .arena = arena, .subject = subject, .pin = pin };
    struct strv argv = { 0 };
    struct program program;
    struct runner runner;
    struct error ignored;
    if (runner_parse(arena, &pin->command, &runner, err) < 0)
        return -1;
    if (runner.registry || runs_containers(pin) || fetches_code(pin))
        return 0;
    EACH(word, pin->command) {
        const char *expanded;
        strv_add(arena, &argv,
                 portable_expand(arena, &subject->machine, *word, &expanded, &ignored) == 0
                     ? expanded
                     : *word);
    }
    if (program_resolve(arena, subject, &argv, &program, err) < 0)
        return -1;
    bool chosen = pin->code.roots.len;
    if (program.venv)
        add_site_packages(&n, program.venv);
    if (!(n.script = script_of(&program)) || is_the_machines(n.script))
        return 0;
    n.folder = path_parent(arena, n.script);
    if (program.own == program.path ||
        file_read(arena, n.script, SCRIPT_MAX, &n.text, &ignored) < 0)
        n.text = STR("");
    if (chosen)
        add(&n, n.script); /* whatever --code says, what is run must be pinned */
    else if (!add_installed_package(&n))
        add_script(&n, str_is(str_of(program_language(program.path)), "node"));
    return 0;
}
