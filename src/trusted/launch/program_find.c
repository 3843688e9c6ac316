/* Finding a program, by asking the user's own tools if it is a version manager's shim. */
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/launch/program.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define ASK_TIMEOUT (30 * SECONDS)
#define REMEMBER_SECONDS 3600

static int read_back(struct arena *arena, int fd, const char **out, struct error *err)
{
    struct str text;
    if (lseek(fd, 0, SEEK_SET) < 0 ||
        fd_read_all(arena, fd, "its output", 16 * MIB, &text, err) < 0)
        return error_errno(err, "cannot read a program's output");
    *out = str_dup(arena, str_trim(text));
    return 0;
}

int program_ask(struct arena *arena, const char *cwd, const char *const *argv, const char **out,
                struct error *err)
{
    __attribute__((cleanup(sandbox_close))) struct sandbox child = SANDBOX_CLOSED;
    struct sandbox_plan plan = { .mode = SANDBOX_NONE,
                                 .program = argv[0],
                                 .cwd = file_is_dir(cwd) ? cwd : "/" };
    AUTO_CLOSE int nothing = memfd_create("input", MFD_CLOEXEC);
    AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
    const char *said = NULL;
    strv_add_all(arena, &plan.argv, argv);
    strv_add_all(arena, &plan.environment, (const char *const *)environ);
    if (sandbox_start(&child, &plan, (int[]){ nothing, output, errors }, err) < 0)
        return -1;
    if (reaper_wait(&child.reaper, ASK_TIMEOUT) && child.reaper.status == 0)
        return read_back(arena, output, out, err);
    if (read_back(arena, errors, &said, err) == 0)
        error_set(err, "`%s` failed", strv_join(arena, &plan.argv, " "));
    err->detail = said;
    return -1;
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

/* What version managers choose by. The hour stands for whatever else one of them may read. */
static struct hash circumstances(struct arena *arena, const struct subject *subject,
                                 const char *folder, const char *asked)
{
    struct buf all = { .arena = arena };
    buf_printf(&all, "%jd %s\n", (intmax_t)(time(NULL) / REMEMBER_SECONDS), folder);
    for (char **assignment = environ; *assignment; assignment++)
        for (const char *const *start =
                 WORDS("PATH=", "PYENV_", "NODENV_", "RBENV_", "ASDF_", "MISE_", "VOLTA_", "UV_");
             *start; start++)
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

/* Asking where a program is takes several times as long as starting it, so the answer is kept in
 * the subject's state, which no sandbox shows. */
static int ask_where(struct arena *arena, const struct subject *subject, const char *cwd,
                     const char *const *argv, const char **out, struct error *err)
{
    struct strv words = { 0 };
    struct str kept;
    struct error ignored;
    if (!subject->state || !file_is_dir(subject->state))
        return program_ask(arena, cwd, argv, out, err);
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
    if (program_ask(arena, cwd, argv, out, err) < 0)
        return -1;
    if (file_replace(file, str_of(str_format(arena, "%s %s", now.hex, *out)), 0600, &ignored) < 0)
        unlink(file); /* it is asked again next time */
    return 0;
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
    if (see_through_shim(arena, subject, path, out, err) < 0)
        return -1;
    return (*out)[0] == '/' ? 0
                            : error_set(err, "the shim %s does not say what it stands for", path);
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
