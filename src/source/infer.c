#include "source/infer.h"

#include "base/file.h"
#include "base/path.h"
#include "launch/program.h"
#include "model/runner.h"

#define SCRIPT_MAX (32 * MIB)
#define MANIFEST_DEPTH 3 /* dist/cli/index.js is still its package's */

struct inference {
    struct arena *arena;
    const struct subject *subject;
    struct pin *pin;
    const char *script, *folder;
    struct str text; /* empty for a binary */
};

int infer_check_command(const struct pin *pin, struct error *err)
{
    struct str program = str_of(path_base(pin->command.at[0]));
    struct str first = str_of(pin->command.at[1]);
    if (pin->settings.no_sandbox)
        return 0;
    if (str_among(program, WORDS("docker", "podman", "nerdctl")))
        return error_set(err, "a container cannot be confined or hashed from here; to pin its "
                              "words only, pass --no-sandbox");
    if (str_among(program, WORDS("npm", "pnpm", "pnpx", "yarn", "bunx", "pipx", "poetry")) ||
        (str_is(program, "uv") && !str_is(first, "tool")))
        return error_set(
            err,
            "%.*s chooses and fetches code at each start, which cannot be pinned; use npx or uvx, "
            "or name the interpreter and the script",
            STR_ARG(program));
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
           !path_below(n->subject->machine.home, path) &&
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

/* The neighbours that the script imports, runs or, in a sandbox, would fail to open. */
static struct strv used_neighbours(const struct inference *n)
{
    struct strv names = { 0 };
    struct strv used = { 0 };
    struct error ignored;
    if (!n->text.len || dir_list(n->arena, n->folder, &names, &ignored) < 0 || names.len > 2000)
        return used;
    EACH(name, names) {
        const char *path = path_join(n->arena, n->folder, *name);
        const char *dot = strrchr(*name, '.');
        struct str stem = dot ? (struct str){ *name, (size_t)(dot - *name) } : str_of(*name);
        bool is_source =
            file_is_dir(path) || str_among(str_of(dot), WORDS(".js", ".mjs", ".cjs", ".ts", ".py",
                                                              ".sh", ".rb", ".pl", ".php"));
        bool imported = is_source && (mentions(n, "./", stem) || mentions(n, "import ", stem) ||
                                      mentions(n, "from ", stem));
        bool named =
            dot && (is_source || !n->pin->settings.no_sandbox) && mentions(n, "", str_of(*name));
        if (stem.len && strcmp(path, n->script) != 0 && (imported || named) && is_suitable(n, path))
            strv_add(n->arena, &used, path);
    }
    return used;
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

/* Whether a script for Node imports a package, and whether it imports from a folder above. */
static void survey_imports(const struct inference *n, bool *packages, bool *above)
{
    for (const char *const *opener = WORDS("from ", "import ", "import(", "require("); *opener;
         opener++) {
        struct str rest = n->text;
        for (const char *at; (at = str_find(rest, str_of(*opener)));) {
            rest = str_from(rest, (size_t)(at - rest.ptr) + strlen(*opener));
            struct str quoted = str_head(str_from(rest, 1), 256);
            struct str name;
            if (!rest.len || !str_only(str_head(rest, 1), "\"'") ||
                !str_next(&quoted, rest.ptr[0], &name))
                continue;
            *above |= str_starts(name, "../");
            *packages |= name.len && str_only(name, ALPHANUMERIC "@/._-") &&
                         !str_starts(name, ".") && !str_starts(name, "/") && !is_node_builtin(name);
        }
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
    struct strv used = used_neighbours(n);
    bool packages = false;
    bool above = false;
    if (is_node)
        survey_imports(n, &packages, &above);
    add(n, n->script);
    bool at_top = project && n->text.len && strcmp(project, n->folder) == 0;
    bool built = project && n->text.len &&
                 str_among(str_of(path_below(n->folder, project)),
                           WORDS("src", "dist", "build", "lib", "bin", "out"));
    if (project && (at_top || built || above) && is_suitable(n, project))
        add(n, project);
    else if (used.len && is_suitable(n, n->folder))
        add(n, n->folder);
    EACH(path, used)
        add(n, *path);

    const char *modules = is_node && (packages || used.len || above)
                              ? nearest(n, WORDS("node_modules"), SIZE_MAX)
                              : NULL;
    if (modules && (packages || at_top || built) && is_suitable(n, modules))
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

/* Programs that the system's package manager keeps belong to the machine, as an interpreter does.
 */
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
    if (runner.registry)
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
