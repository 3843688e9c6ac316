#include "launch/program.h"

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
