#include "trusted/launch/program.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define LINKS_MAX 16
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define REMEMBER_SECONDS 3600

const char *program_language(const char *path)
{
    static const char *const names[][2] = {
        { "node", "node" },     { "nodejs", "node" }, { "bun", "node" },  { "deno", "node" },
        { "python", "python" }, { "pypy", "python" }, { "sh", "sh" },     { "bash", "sh" },
        { "dash", "sh" },       { "zsh", "sh" },      { "env", "sh" },    { "ruby", "ruby" },
        { "perl", "perl" },     { "php", "php" },     { "java", "java" }, { "dotnet", "dotnet" },
        { "pwsh", "pwsh" },
    };
    struct str name = str_of(path_base(path));
    while (name.len && str_only(str_from(name, name.len - 1), DIGITS "."))
        name.len--;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_is(name, names[i][0]))
            return names[i][1];
    return NULL;
}

const char *program_folder(const struct subject *subject)
{
    return subject->machine.workspace ? subject->machine.workspace : subject->machine.home;
}

static const char *search_path(const struct subject *subject)
{
    const char *search = machine_variable(&subject->machine, "PATH");
    return search ? search : DEFAULT_PATH;
}

static void note_file(struct buf *out, const char *path)
{
    struct stat st;
    if (stat(path, &st) == 0)
        buf_printf(out, "%s %jd.%ld\n", path, (intmax_t)st.st_ctim.tv_sec, st.st_ctim.tv_nsec);
}

/* What version managers choose by. The hour stands for whatever else a manager may read. */
static struct hash circumstances(struct arena *arena, const struct subject *subject,
                                 const char *folder, const char *asked)
{
    const char *const *variables =
        WORDS("PATH=", "PYENV_", "NODENV_", "RBENV_", "ASDF_", "MISE_", "VOLTA_", "UV_");
    struct buf all = { .arena = arena };
    buf_printf(&all, "%jd %s\n", (intmax_t)(time(NULL) / REMEMBER_SECONDS), folder);
    for (char **assignment = environ; *assignment; assignment++)
        for (const char *const *start = variables; *start; start++)
            if (str_starts(str_of(*assignment), *start))
                buf_printf(&all, "%s\n", *assignment);
    note_file(&all, asked);
    note_file(&all, path_join(arena, path_parent(arena, path_parent(arena, asked)), "version"));
    for (const char *const *name =
             WORDS(".tool-versions", ".config/mise/config.toml", ".volta/tools/user/platform.json");
         *name; name++)
        note_file(&all, path_join(arena, subject->machine.home, *name));
    for (;; folder = path_parent(arena, folder)) {
        for (const char *const *name =
                 WORDS(".python-version", ".node-version", ".ruby-version", ".nvmrc",
                       ".tool-versions", "mise.toml", ".mise.toml", "package.json");
             *name; name++)
            note_file(&all, path_join(arena, folder, *name));
        if (strlen(folder) <= 1)
            return sha256_of(buf_str(&all));
    }
}

static int ask_for_path(struct arena *arena, const char *cwd, const char *const *argv,
                        const char **out, struct error *err)
{
    if (program_ask(arena, cwd, argv, out, err) < 0)
        return -1;
    if ((*out)[0] != '/')
        return error_set(err, "%s does not say what it stands for: it printed `%.*s`, and no path",
                         argv[0], STR_ARG(str_of(*out)));
    return 0;
}

/* Asking where a program is takes several times as long as starting it, so the answer is kept in
 * the subject's state, which no sandbox shows. */
static int ask_where(struct arena *arena, const struct subject *subject, const char *cwd,
                     const char *const *argv, const char **out, struct error *err)
{
    struct strv words = { 0 };
    struct str kept;
    struct error ignored;
    if (!subject->state || !file_is_dir(subject->state))
        return ask_for_path(arena, cwd, argv, out, err);
    strv_add_all(arena, &words, argv);
    struct hash question = sha256_of(str_of(strv_join(arena, &words, "\n")));
    struct hash now = circumstances(arena, subject, cwd, argv[0]);
    const char *file = str_format(arena, "%s/where-%.16s", subject->state, question.hex);
    if (file_read(arena, file, (size_t)PATH_MAX * 2, &kept, &ignored) == 0 &&
        str_starts(kept, now.hex)) {
        *out = str_dup(arena, str_from(kept, SHA256_HEX_LEN + 1));
        if (access(*out, X_OK) == 0)
            return 0;
    }
    if (ask_for_path(arena, cwd, argv, out, err) < 0)
        return -1;
    if (file_replace(file, str_of(str_format(arena, "%s %s", now.hex, *out)), 0600, &ignored) < 0)
        unlink(file); /* it is asked again next time */
    return 0;
}

/* A shim is run outside the sandbox, even for a pin that nobody has approved. So a folder that is
 * merely called shims will not do: the user or an administrator must have set it up. */
static bool is_users_shim(struct arena *arena, const struct subject *subject, const char *shim)
{
    const char *folder = path_parent(arena, shim);
    for (struct str rest = str_of(search_path(subject)), entry; str_next(&rest, ':', &entry);)
        if (str_is(str_of(path_which(arena, path_base(shim), str_dup(arena, entry))), shim))
            return true;
    if (!path_is_plain(folder))
        return false;
    const char *manager = path_parent(arena, folder);
    const char *in_home = path_below(path_parent(arena, manager), subject->machine.home);
    if (in_home && (*in_home ? strcmp(in_home, ".local/share") == 0 : path_base(manager)[0] == '.'))
        return true;
    struct stat st;
    return geteuid() != 0 && stat(folder, &st) == 0 && st.st_uid == 0 && access(folder, W_OK) < 0;
}

static int see_through_shim(struct arena *arena, const struct subject *subject, const char *shim,
                            const char **out, struct error *err)
{
    struct str language = str_of(program_language(shim));
    const char *cwd = program_folder(subject);
    if (str_is(language, "python"))
        return ask_where(arena, subject, cwd,
                         WORDS(shim, "-I", "-c", "import sys; print(sys.executable)"), out, err);
    if (strcmp(path_base(shim), "node") == 0)
        return ask_where(arena, subject, cwd, WORDS(shim, "-p", "process.execPath"), out, err);
    const char *root = path_parent(arena, path_parent(arena, shim));
    const char *name = path_base(root) + (path_base(root)[0] == '.');
    const char *manager =
        path_which(arena, name, str_format(arena, "%s/bin:%s", root, search_path(subject)));
    if (!manager)
        return error_set(err, "%s is a shim, and its manager is not on PATH; name the real program",
                         shim);
    return ask_where(arena, subject, cwd, WORDS(manager, "which", path_base(shim)), out, err);
}

int program_find(struct arena *arena, const struct subject *subject, const char *word,
                 const char **out, struct error *err)
{
    const char *path = strchr(word, '/') ? word : path_which(arena, word, search_path(subject));
    if (!path)
        return error_set(err, "cannot find %s on PATH", word);
    if (path[0] != '/')
        path = path_join(arena, program_folder(subject), path);
    const char *folder = path_parent(arena, path);
    *out = path;
    if (strcmp(path_base(folder), "shims") != 0 && !str_ends(str_of(folder), "/.volta/bin"))
        return 0;
    const char *project = subject->machine.workspace;
    if (project && path_below(path, project) && !path_below(subject->machine.home, project))
        return error_set(err,
                         "%s is a shim of the project's, which would run outside the sandbox; "
                         "name the real program",
                         path);
    if (!is_users_shim(arena, subject, path))
        return error_set(err,
                         "%s is a shim that is not on PATH, and would run outside the sandbox; "
                         "name the real program",
                         path);
    return see_through_shim(arena, subject, path, out, err);
}

int program_find_python(struct arena *arena, const struct subject *subject, const char *uv,
                        const char *version, const char **out, struct error *err)
{
    if (!uv && program_find(arena, subject, "uv", &uv, err) < 0)
        return program_find(arena, subject, str_format(arena, "python%s", version ? version : "3"),
                            out, err);
    return ask_where(arena, subject, subject->machine.home,
                     WORDS(uv, "python", "find", "--system", "--no-project", "--offline", version),
                     out, err);
}

/* The words of a #! line, less a leading `env`. None if the file has no such line. */
static struct strv shebang_of(struct arena *arena, const char *path)
{
    char head[512];
    struct strv words = { 0 };
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t len = fd < 0 ? 0 : read(fd, head, sizeof(head));
    struct str text = { head, len > 0 ? (size_t)len : 0 };
    struct str line;
    if (!str_starts(text, "#!") || !str_next(&text, '\n', &line))
        return words;
    line = str_trim(str_from(line, 2));
    for (struct str word; str_next(&line, ' ', &word);)
        if (word.len && (words.len || !(str_ends(word, "/env") || str_is(word, "-S"))))
            strv_add(arena, &words, str_dup(arena, word));
    return words;
}

/* Only the parts of a prefix that hold programs: ~/.local is a prefix, and has much else in it. */
static void add_prefix(struct arena *arena, const char *file, struct strv *folders)
{
    const char *bin = path_parent(arena, file);
    const char *prefix = path_parent(arena, bin);
    if (strcmp(path_base(bin), "bin") != 0) {
        bool has_runtime = file_is_dir(path_join(arena, bin, "shared")); /* .NET */
        strv_add_once(arena, folders, has_runtime ? bin : file);
        return;
    }
    bool conda = file_is_dir(path_join(arena, prefix, "conda-meta"));
    for (const char *const *part = WORDS("bin", "lib", "lib64", "conf", "ssl", "share"); *part;
         part++) {
        const char *path = path_join(arena, prefix, *part);
        bool wanted = str_starts(str_of(*part), "lib") || strcmp(*part, "bin") == 0 || conda ||
                      (strcmp(*part, "conf") == 0 && strcmp(path_base(file), "java") == 0);
        if (wanted && file_is_dir(path))
            strv_add_once(arena, folders, path);
    }
}

/* An interpreter finds its library from its own path, so each link on the way has to be there. */
static void add_folders(struct arena *arena, const char *path, struct program *out)
{
    for (int links = 0; links < LINKS_MAX && !view_is_system(path); links++) {
        char target[PATH_MAX] = "";
        const char *prefix = path_parent(arena, path_parent(arena, path));
        if (file_is_regular(path_join(arena, prefix, "pyvenv.cfg"))) {
            out->venv = prefix;
            strv_add_once(arena, &out->folders, prefix);
        } else {
            add_prefix(arena, path, &out->folders);
        }
        if (readlink(path, target, sizeof(target) - 1) < 0)
            return;
        path = path_tidy(arena, path_from(arena, path_parent(arena, path), target));
    }
}

static int use_interpreter(struct arena *arena, const char *path, struct program *out,
                           struct error *err)
{
    const char *real;
    if (path_resolve(arena, path, &real, err) < 0)
        return -1;
    bool in_venv = file_is_regular(
        path_join(arena, path_parent(arena, path_parent(arena, path)), "pyvenv.cfg"));
    out->path = in_venv || (view_is_system(path) && view_is_system(real)) ? path : real;
    add_folders(arena, out->path, out);
    if (strcmp(real, out->path) != 0)
        add_folders(arena, real, out);
    strv_add_once(arena, &out->search, path_parent(arena, out->path));
    strv_add(arena, &out->argv, out->path);
    return 0;
}

/* go finds its compiler and its standard library from its own path. */
static void add_go_root(struct arena *arena, struct program *program)
{
    const char *root = path_parent(arena, path_parent(arena, program->path));
    if (!str_ends(str_of(program->path), "/bin/go") || view_is_system(root) ||
        !file_is_dir(path_join(arena, root, "pkg/tool")))
        return;
    for (const char *const *part = WORDS("bin", "pkg", "src", "lib", "go.env", "VERSION"); *part;
         part++)
        if (file_exists(path_join(arena, root, *part)) &&
            !file_is_link(path_join(arena, root, *part)))
            strv_add_once(arena, &program->folders, path_join(arena, root, *part));
}

int program_resolve(struct arena *arena, const struct subject *subject, const struct strv *argv,
                    struct program *out, struct error *err)
{
    const char *path;
    *out = (struct program){ 0 };
    if (!argv->len)
        return error_set(err, "the command is empty");
    if (program_find(arena, subject, argv->at[0], &path, err) < 0)
        return -1;
    struct strv shebang = shebang_of(arena, path);
    if (program_language(path) && !shebang.len) {
        if (use_interpreter(arena, path, out, err) < 0)
            return -1;
    } else if (path_resolve(arena, path, &out->own, err) < 0) {
        return -1;
    } else if (shebang.len) {
        if (program_find(arena, subject, shebang.at[0], &path, err) < 0 ||
            use_interpreter(arena, path, out, err) < 0)
            return error_prefix(err, "the interpreter of %s", out->own);
        strv_add_all(arena, &out->argv, shebang.at + 1);
        strv_add(arena, &out->argv, out->own);
    } else {
        out->path = out->own;
        add_go_root(arena, out);
        strv_add(arena, &out->argv, path); /* some programs act by the name in argv[0] */
    }
    strv_add_all(arena, &out->argv, argv->at + 1);
    return 0;
}

static int add_interpreter(struct arena *arena, const struct subject *subject, const char *name,
                           const char *version, struct program *program, struct error *err)
{
    const char *language = program_language(name);
    struct program other = *program;
    const char *path;
    if (str_is(str_of(program_language(program->path)), language))
        return 0;
    other.argv = (struct strv){ 0 };
    int status = version ? program_find_python(arena, subject, NULL, version, &path, err)
                         : program_find(arena, subject, name, &path, err);
    if (status == 0 && use_interpreter(arena, path, &other, err) == 0) {
        program->folders = other.folders;
        program->search = other.search;
        program->venv = other.venv;
        return 0;
    }
    /* A broken shim stops only a script, or the code after -c, that names the language. */
    for (size_t i = 1; i < LESSER(program->argv.len, (size_t)3); i++) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct str text;
        struct error ignored;
        if (file_read(&scratch, program->argv.at[i], MIB, &text, &ignored) < 0)
            text = str_of(program->argv.at[i]);
        if (str_find(text, str_of(language)))
            return error_prefix(err, "the %s that it may run", name);
    }
    return 0;
}

int program_add_interpreters(struct arena *arena, const struct subject *subject, const char *python,
                             struct program *program, struct error *err)
{
    struct strv names = { 0 };
    strv_add_all(arena, &names, WORDS("node", "ruby", python ? NULL : "python3"));
    if (python && add_interpreter(arena, subject, "python3", python, program, err) < 0)
        return -1;
    /* In the order of PATH, since one folder may hold several, as conda's does. */
    for (struct str rest = str_of(machine_variable(&subject->machine, "PATH")), folder;
         str_next(&rest, ':', &folder);) {
        struct strv left = strv_copy(arena, &names);
        EACH(name, left) {
            if (!path_which(arena, *name, str_dup(arena, folder)))
                continue;
            strv_remove(&names, *name);
            if (add_interpreter(arena, subject, *name, NULL, program, err) < 0)
                return -1;
        }
    }
    return 0;
}
