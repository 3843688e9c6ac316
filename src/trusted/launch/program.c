#include "trusted/launch/program.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define LINKS_MAX 16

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

/* Only the parts of a prefix that hold programs: ~/.local is one, and has much else in it. */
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
    add_folders(arena, real, out);
    strv_add_once(arena, &out->search, path_parent(arena, out->path));
    strv_add(arena, &out->argv, out->path);
    return 0;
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
        strv_add(arena, &out->argv,
                 path); /* some programs act by the name that they are called by */
    }
    strv_add_all(arena, &out->argv, argv->at + 1);
    return 0;
}

/* Whether the script that is run, or the code after -c, has the word in it. */
static bool speaks_of(const struct program *program, const char *word)
{
    AUTO_ARENA struct arena scratch = { 0 };
    for (size_t i = 1; i < LESSER(program->argv.len, (size_t)3); i++) {
        struct str text;
        struct error ignored;
        if (file_read(&scratch, program->argv.at[i], MIB, &text, &ignored) < 0)
            text = str_of(program->argv.at[i]);
        if (str_find(text, str_of(word)))
            return true;
    }
    return false;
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
    /* A broken shim must not stop a script that has no use for it. */
    if (status < 0 || use_interpreter(arena, path, &other, err) < 0)
        return speaks_of(program, language) ? error_prefix(err, "the %s that it may run", name) : 0;
    program->folders = other.folders;
    program->search = other.search;
    program->venv = other.venv;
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
