/* What a script loads, as far as its text shows. */
#include "base/file.h"
#include "base/path.h"
#include "core/pin/tree.h"
#include "trusted/source/inference.h"

#define SCRIPT_MAX (32 * MIB)
#define FOLLOWED_MAX 500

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

/* The review shows a link's own name, and notes.txt could lead to a key. */
static bool is_what_it_seems(const struct inference *n, const char *path)
{
    const char *workspace = n->subject->machine.workspace;
    const char *real;
    struct error ignored;
    if (!file_is_link(path))
        return true;
    return path_resolve(n->arena, path, &real, &ignored) == 0 &&
           (path_below(real, workspace ? workspace : path_parent(n->arena, path)) ||
            is_source_file(real) || strcmp(path_base(real), "node_modules") == 0);
}

bool infer_is_shared(const char *folder)
{
    return str_among(str_of(folder), WORDS("/tmp", "/var/tmp", "/opt", "/srv", "/usr/local")) ||
           str_among(str_of(path_base(folder)), WORDS("bin", "Downloads", "Desktop", "Documents"));
}

bool inference_may_pin(const struct inference *n, const char *path)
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
           is_what_it_seems(n, path) && !infer_is_shared(path);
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
static void find_neighbours(const struct inference *n, struct imports *found)
{
    struct strv names = { 0 };
    struct error ignored;
    if (!n->text.len || dir_list(n->arena, n->folder, &names, &ignored) < 0 || names.len > 2000)
        return;
    EACH(name, names) {
        const char *path = path_join(n->arena, n->folder, *name);
        const char *dot = strrchr(*name, '.');
        struct str stem = dot ? (struct str){ *name, (size_t)(dot - *name) } : str_of(*name);
        bool is_code = file_is_dir(path) || is_source_file(*name);
        bool imported = is_code && (mentions(n, "./", stem) || mentions(n, "import ", stem) ||
                                    mentions(n, "from ", stem));
        bool named =
            dot && (is_code || !n->pin->settings.no_sandbox) && mentions(n, "", str_of(*name));
        if (stem.len && !path_below(n->script, path) && (imported || named) &&
            inference_may_pin(n, path))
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

/* What a clone's script names must not bring in the projects beside it. */
static bool is_within_checkout(const struct inference *n, const char *path)
{
    const char *workspace = n->subject->machine.workspace;
    return !workspace || !path_below(n->script, workspace) || path_below(path, workspace);
}

static void take_import(const struct inference *n, struct str name, struct imports *found)
{
    found->packages |= name.len && str_only(name, ALPHANUMERIC "@/._-") && !str_starts(name, ".") &&
                       !str_starts(name, "/") && !is_node_builtin(name);
    if (!str_starts(name, "../"))
        return;
    found->above = true;
    if (str_ends(name, ".js")) /* which in TypeScript is how a .ts file is named */
        name.len -= strlen(".js");
    for (const char *const *ending = WORDS("", ".js", ".json", ".ts", ".tsx"); *ending; ending++) {
        const char *path = path_tidy(
            n->arena, str_format(n->arena, "%s/%.*s%s", n->folder, STR_ARG(name), *ending));
        if (file_exists(path) && is_within_checkout(n, path) && inference_may_pin(n, path))
            strv_add_once(n->arena, &found->paths, path);
    }
}

static void find_node_imports(const struct inference *n, struct imports *found)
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

/* A Python script that extends its search path nearly always adds a folder just above itself. */
static void find_python_path(const struct inference *n, struct imports *found)
{
    struct inference above = *n;
    if (!str_find(n->text, STR("sys.path.")))
        return;
    for (size_t level = 0; level < 2; level++) {
        above.folder = path_parent(n->arena, above.folder);
        if (!path_below(above.folder, n->top))
            return;
        find_neighbours(&above, found);
    }
}

void inference_open(struct inference *n, const char *script)
{
    struct error ignored;
    n->script = script;
    n->folder = path_parent(n->arena, script);
    if (file_read(n->arena, script, SCRIPT_MAX, &n->text, &ignored) < 0 ||
        str_find(str_head(n->text, 16), STR("\0")))
        n->text = STR("");
}

/* A folder is taken whole and not looked into, so it may well use packages. */
struct imports imports_find(const struct inference *first, bool is_node)
{
    struct imports found = { 0 };
    struct inference n = *first;
    for (size_t next = 0;; next++) {
        find_neighbours(&n, &found);
        if (is_node)
            find_node_imports(&n, &found);
        else
            find_python_path(&n, &found);
        found.dotenv |= str_find(n.text, STR("dotenv")) || str_find(n.text, STR("loadEnvFile"));
        if (next == LESSER(found.paths.len, FOLLOWED_MAX))
            return found;
        const char *path = found.paths.at[next];
        found.packages |= is_node && file_is_dir(path);
        n.text = STR("");
        if (is_source_file(path))
            inference_open(&n, path);
    }
}
