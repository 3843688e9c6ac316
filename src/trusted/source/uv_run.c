#include "trusted/source/uv_run.h"

#include "base/file.h"
#include "base/path.h"
#include "trusted/launch/program.h"
#include "trusted/launch/venv.h"
#include "trusted/python/programs.h"

#define MANIFEST "pyproject.toml"
#define LOCK "uv.lock"
#define PYTHON_VERSION ".python-version"
#define METADATA_START "# /// script"
#define TEXT_MAX (32 * MIB)
#define COPY "copy" /* in the installer's folder: pinned files, each under its absolute path */

/* Manifests, by their lines. Whatever must be exact is left to uv and to python/project.py. */

static struct str text_of(struct arena *arena, const char *folder, const char *name)
{
    struct str text;
    struct error ignored;
    if (file_read(arena, path_join(arena, folder, name), TEXT_MAX, &text, &ignored) < 0)
        return STR("");
    return text;
}

/* Takes `rest` up to the next line that starts `KEY = "VALUE"`, maybe in a comment, and returns
 * VALUE. NULL if there is none. */
static const char *next_value(struct arena *arena, struct str *rest, const char *key)
{
    for (struct str line; str_next(rest, '\n', &line);) {
        while (line.len && strchr("# \t\"'", line.ptr[0]))
            line = str_from(line, 1);
        struct str after = str_from(line, strlen(key));
        size_t gap = 0;
        while (gap < after.len && strchr("\"' \t=", after.ptr[gap]))
            gap++;
        if (str_starts(line, key) && str_find(str_head(after, gap), STR("=")))
            return str_dup(arena, str_until(str_from(after, gap), "\"'"));
    }
    return NULL;
}

/* A script's inline metadata, or nothing. */
static struct str metadata_of(struct str script)
{
    const char *start = str_find(script, STR(METADATA_START));
    if (!start)
        return STR("");
    struct str rest = str_from(script, (size_t)(start - script.ptr));
    const char *end = str_find(rest, STR("\n# ///"));
    return end ? str_head(rest, (size_t)(end - start)) : STR("");
}

/* The nearest folder from `folder` upward that has `name`, where `top` stands for the root. */
static const char *upward(struct arena *arena, const char *top, const char *folder,
                          const char *name)
{
    for (; folder; folder = strlen(folder) > 1 ? path_parent(arena, folder) : NULL)
        if (file_is_regular(str_format(arena, "%s%s/%s", top, folder, name)))
            return folder;
    return NULL;
}

/* The folder with the project's lock: its own, or that of the workspace that lists it. */
static const char *lock_folder(struct arena *arena, const char *top, const char *project)
{
    const char *root = upward(arena, top, project, LOCK);
    if (!root || strcmp(root, project) == 0)
        return root;
    const char *member = str_format(arena, " = \"%s\" }", path_below(project, root));
    struct str lock = text_of(arena, str_format(arena, "%s%s", top, root), LOCK);
    return str_find(lock, str_of(member)) ? root : NULL;
}

/* What the command names */

struct named {
    const char *folder; /* where it starts; NULL if the pin does not say */
    const char *script; /* the one that uv itself is given, or NULL */
    const char *project;
    struct strv locals;
};

static int expand(struct arena *arena, const struct subject *subject, const char *folder,
                  const char *word, const char **out, struct error *err)
{
    if (!word)
        return 0;
    if (portable_expand(arena, &subject->machine, word, &word, err) < 0)
        return -1;
    *out = path_tidy(arena, path_from(arena, folder ? folder : "/", word));
    return 0;
}

static int read_named(struct arena *arena, const struct subject *subject,
                      const struct source *source, const char *cwd, struct named *out,
                      struct error *err)
{
    const struct uv_options *uv = &source->runner.uv;
    const char *script = uv->is_script ? source->command.at[source->runner.first_argument] : NULL;
    *out = (struct named){ .folder = cwd };
    if (expand(arena, subject, cwd, source->cwd, &out->folder, err) < 0 ||
        expand(arena, subject, out->folder, uv->directory, &out->folder, err) < 0 ||
        expand(arena, subject, out->folder, uv->project, &out->project, err) < 0 ||
        expand(arena, subject, out->folder, script, &out->script, err) < 0)
        return -1;
    EACH(word, uv->locals) {
        const char *path = NULL;
        if (expand(arena, subject, out->folder, *word, &path, err) < 0)
            return -1;
        strv_add(arena, &out->locals, path);
    }
    return 0;
}

/* As uv chooses it. A script with inline metadata has no project. */
static const char *find_project(struct arena *arena, const char *top, const struct source *source,
                                const struct named *named)
{
    if (!source->runner.uv.has_project ||
        (named->script && metadata_of(text_of(arena, *top ? top : "/", named->script + 1)).len))
        return NULL;
    return upward(arena, top, named->project ? named->project : named->folder, MANIFEST);
}

bool uv_run_has_local_side(const struct runner *runner)
{
    return runner->uv.is_run || runner->uv.locals.len;
}

/* When a command is first pinned */

/* `value` is one of the words, or the end of one. */
static const char *anchor(struct arena *arena, const char *folder, struct strv *words,
                          const char *value)
{
    if (!value || value[0] == '~' || strstr(value, "${"))
        return value;
    const char *path = path_tidy(arena, path_from(arena, folder, value));
    EACH(word, *words) {
        const char *equals = strchr(*word, '=');
        if (*word == value)
            *word = path;
        else if (equals && equals + 1 == value)
            *word = str_format(arena, "%.*s=%s", (int)(equals - *word), *word, path);
    }
    return path;
}

const char *uv_run_anchor(struct arena *arena, const struct machine *machine, const char *cwd,
                          struct strv *words)
{
    struct source typed = { 0 };
    struct error ignored;
    if (source_set_words(arena, &typed, strv_copy(arena, words), &ignored) < 0)
        return cwd;
    const struct uv_options *uv = &typed.runner.uv;
    const char *folder = anchor(arena, cwd, words, uv->directory);
    if (!folder || portable_expand(arena, machine, folder, &folder, &ignored) < 0)
        folder = cwd;
    anchor(arena, folder, words, uv->project);
    EACH(local, uv->locals)
        anchor(arena, folder, words, *local);
    return folder;
}

/* The first argument that is a file of Python's, as in `fastmcp run server.py:app`. */
static const char *script_argument(struct arena *arena, const struct subject *subject,
                                   const struct source *source, const char *folder)
{
    for (size_t i = source->runner.first_argument; i < source->command.len; i++) {
        const char *word = str_dup(arena, str_until(str_of(source->command.at[i]), ":"));
        struct error ignored;
        if (str_ends(str_of(word), ".py") &&
            expand(arena, subject, folder, word, &word, &ignored) == 0 && file_is_regular(word))
            return word;
    }
    return NULL;
}

/* The module that the command starts in `project`, or NULL. */
static const char *first_module(struct arena *arena, const struct source *source,
                                const char *project)
{
    const struct runner *runner = &source->runner;
    const char *const *arguments = source->command.at + runner->first_argument;
    struct str manifest = text_of(arena, project, MANIFEST);
    if (!runner->program)
        return NULL;
    if (runner->uv.is_module)
        return arguments[0];
    for (; strcmp(runner->program, "python") == 0 && *arguments; arguments++)
        if (strcmp(*arguments, "-m") == 0)
            return arguments[1];
    for (const char *value; (value = next_value(arena, &manifest, runner->program));)
        if (strchr(value, ':'))
            return value;
    return NULL;
}

/* Adds it if it exists, and returns whether it does. */
static bool add_file(struct arena *arena, struct strv *list, const char *folder, const char *name)
{
    if (!file_exists(path_join(arena, folder, name)))
        return false;
    strv_add_once(arena, list, path_join(arena, folder, name));
    return true;
}

/* Notes where the folder has that module, and returns whether it has it. */
static bool add_module(struct arena *arena, const char *module, const char *project,
                       struct uv_code *code)
{
    struct str top = str_until(str_of(module), ".:");
    bool is_found = false;
    if (!top.len || !str_only(top, ALPHANUMERIC "_"))
        return false;
    for (const char *const *below = WORDS("", "src/"); *below; below++)
        for (const char *const *ending = WORDS("", ".py"); *ending; ending++)
            is_found |= add_file(arena, &code->modules, project,
                                 str_format(arena, "%s%.*s%s", *below, STR_ARG(top), *ending));
    return is_found;
}

static void add_project(struct arena *arena, const struct source *source, const char *project,
                        struct uv_code *code)
{
    add_file(arena, &code->manifests, project, MANIFEST);
    add_file(arena, &code->manifests, project, PYTHON_VERSION);
    add_file(arena, &code->search, project, "src");
    strv_add_once(arena, &code->search, project);
    if (add_module(arena, first_module(arena, source, project), project, code))
        strv_add_once(arena, &code->projects, project);
}

/* A lock names the workspace's other members, whose code the project may import. */
static void add_lock(struct arena *arena, const struct source *source, const char *root,
                     struct uv_code *code)
{
    add_file(arena, &code->manifests, root, LOCK);
    add_project(arena, source, root, code);
    for (const char *const *key = WORDS("source = { editable", "source = { directory"); *key;
         key++) {
        struct str lock = text_of(arena, root, LOCK);
        for (const char *member; (member = next_value(arena, &lock, *key));) {
            const char *folder = path_join(arena, root, member);
            if (!path_is_plain(member) || *member == '/' || strcmp(folder, code->project) == 0)
                continue;
            add_file(arena, &code->manifests, folder, MANIFEST);
            strv_add_once(arena, &code->projects, folder);
        }
    }
}

int uv_run_find_code(struct arena *arena, const struct subject *subject,
                     const struct source *source, struct uv_code *out, struct error *err)
{
    const struct uv_options *uv = &source->runner.uv;
    struct named named;
    if (read_named(arena, subject, source, subject->places->cwd, &named, err) < 0)
        return -1;
    *out = (struct uv_code){ .script = named.script, .folder = named.folder };
    if (!file_is_dir(named.folder))
        return error_set(err, "there is no folder %s to run it in", named.folder);
    if (named.script && !file_is_regular(named.script))
        return error_set(err, "there is no script %s", named.script);
    if (!named.script)
        out->script = script_argument(arena, subject, source, named.folder);
    else
        add_file(arena, &out->manifests, "/", str_format(arena, "%s.lock", named.script + 1));

    EACH(local, named.locals) {
        if (file_is_regular(*local)) {
            strv_add(arena, &out->manifests, *local);
        } else if (file_is_regular(path_join(arena, *local, MANIFEST))) {
            add_project(arena, source, *local, out);
            strv_add_once(arena, &out->projects, *local);
        } else {
            return error_set(
                err, "%s is neither a file of requirements nor a folder with a " MANIFEST, *local);
        }
    }

    /* `uv run --with NAME NAME` has no use for whichever project it happens to start in. */
    if (source->runner.has_no_package || out->script || uv->directory || uv->project)
        out->project = find_project(arena, "", source, &named);
    if (!out->project) {
        add_module(arena, first_module(arena, source, named.folder), named.folder, out);
        return 0;
    }
    add_project(arena, source, out->project, out);
    const char *root = lock_folder(arena, "", out->project);
    if (root)
        add_lock(arena, source, root, out);
    return 0;
}

/* The stored manifests */

struct stored_file {
    const char *path; /* where the command expects it */
    const struct digest *tree;
    const struct tree_entry *entry;
};

typedef VEC(struct stored_file) stored_files;

static int list_stored(struct arena *arena, const struct subject *subject, const struct code *code,
                       stored_files *out, struct error *err)
{
    EACH(root, code->roots) {
        const char *origin;
        struct tree files;
        if (portable_expand(arena, &subject->machine, root->path, &origin, err) < 0 ||
            store_manifest(arena, subject->places, &root->tree, &files, err) < 0)
            return -1;
        bool is_folder = file_is_dir(origin);
        EACH(entry, files)
            VEC_ADD(
                arena, out,
                { is_folder ? path_join(arena, origin, entry->path) : origin, &root->tree, entry });
    }
    return 0;
}

/* Sets `out` to as much of the file as says what is needed. Returns 0 if it is no manifest. */
static int read_manifest(struct arena *arena, const struct subject *subject,
                         const struct named *named, const struct stored_file *file, struct str *out,
                         struct error *err)
{
    struct str name = str_of(path_base(file->path));
    bool is_script = str_is(str_of(named->script), file->path);
    if (file->entry->link || !(is_script || word_in(name, MANIFEST " " LOCK " " PYTHON_VERSION) ||
                               str_ends(name, ".py.lock") || strv_has(&named->locals, file->path)))
        return 0;
    if ((size_t)file->entry->size > TEXT_MAX)
        return error_set(err, "%s is too large to be read as a manifest", file->path);
    if (store_read(arena, subject->places, file->tree, file->entry, out, err) < 0)
        return -1;
    struct str metadata = metadata_of(*out);
    if (is_script)
        *out =
            str_of(metadata.len ? str_format(arena, "%s\n# ///\n", str_dup(arena, metadata)) : "");
    return 1;
}

/* Empty if they cannot be read. */
static struct hash hash_manifests(const struct subject *subject, const struct pin *pin)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct buf all = { .arena = &arena };
    stored_files files = { 0 };
    struct named named;
    struct error ignored;
    if (read_named(&arena, subject, &pin->source, NULL, &named, &ignored) < 0 ||
        list_stored(&arena, subject, &pin->code, &files, &ignored) < 0)
        return (struct hash){ 0 };
    EACH(file, files) {
        struct str text;
        if (read_manifest(&arena, subject, &named, file, &text, &ignored) > 0)
            buf_printf(&all, "%s %s\n", sha256_of(text).hex, file->path);
    }
    return sha256_of(buf_str(&all));
}

bool uv_run_asks_otherwise(const struct subject *subject, const struct pin *before,
                           const struct pin *after)
{
    if (!uv_run_has_local_side(&after->source.runner) || pin_same_code(before, after))
        return false;
    struct hash old = hash_manifests(subject, before);
    struct hash new = hash_manifests(subject, after);
    return !hash_equal(&old, &new);
}

/* When it is frozen */

/* A pin's files choose what uv is asked for outside the sandbox, so only a version passes. */
static void add_python(struct arena *arena, struct str request, struct uv_needs *needs)
{
    request = str_trim(request);
    if (request.len && str_only(request, PYTHON_REQUEST_BYTES))
        strv_add(arena, &needs->pythons, str_dup(arena, request));
}

static void add_pythons(struct arena *arena, const char *folder, struct uv_needs *needs)
{
    struct str manifest = text_of(arena, folder, MANIFEST);
    const char *required = next_value(arena, &manifest, "requires-python");
    add_python(arena, str_until(text_of(arena, folder, PYTHON_VERSION), "\n"), needs);
    if (required || needs->pythons.len)
        add_python(arena, str_of(required ? required : "3"), needs);
}

static int copy_manifests(const struct freezing *f, const struct named *named, const char *top,
                          struct error *err)
{
    const struct subject *subject = f->launch->subject;
    stored_files files = { 0 };
    const char *made = NULL;
    if (list_stored(f->arena, subject, &f->pin->code, &files, err) < 0)
        return -1;
    EACH(file, files) {
        const char *copy = str_format(f->arena, "%s%s", top, file->path);
        struct str text;
        int found = read_manifest(f->arena, subject, named, file, &text, err);
        if (found < 0 || (found && (dir_make(path_parent(f->arena, copy), 0700, err) < 0 ||
                                    file_replace(copy, text, 0600, err) < 0)))
            return -1;
        /* Whether a project has code in a folder named src says where its modules are. */
        for (const char *src = copy + strlen(top); (src = strstr(src + 1, "/src/"));) {
            const char *folder = str_dup(f->arena, (struct str){ copy, (size_t)(src - copy) + 4 });
            if (!str_is(str_of(made), folder) && dir_make((made = folder), 0700, err) < 0)
                return -1;
        }
    }
    return 0;
}

int uv_run_copy(const struct freezing *f, struct uv_needs *needs, struct error *err)
{
    const char *top = freezing_path(f, COPY);
    struct named named;
    if (f->checkout)
        add_pythons(f->arena, freezing_path(f, f->checkout), needs);
    if (!uv_run_has_local_side(&f->runner))
        return 0;
    if (read_named(f->arena, f->launch->subject, &f->pin->source, NULL, &named, err) < 0 ||
        copy_manifests(f, &named, top, err) < 0)
        return -1;
    needs->project = find_project(f->arena, top, &f->pin->source, &named);
    needs->script = needs->project ? NULL : named.script;
    needs->locals = named.locals;
    if (needs->script) {
        struct str metadata = text_of(f->arena, top, needs->script + 1);
        add_python(f->arena, str_of(next_value(f->arena, &metadata, "requires-python")), needs);
    }
    const char *project = needs->project || !named.locals.len ? needs->project : named.locals.at[0];
    if (project)
        add_pythons(f->arena, str_format(f->arena, "%s%s", top, project), needs);
    return 0;
}

/* Has uv write lock.txt from the lock of the project or the script, if there is one. Sets `root` to
 * the folder that the lock's paths start from. */
static int export_lock(struct uv *uv, const struct uv_needs *needs, const char **root,
                       struct error *err)
{
    struct freezing *f = uv->f;
    const char *top = freezing_path(f, COPY);
    const char *locked = needs->project ? needs->project : needs->script;
    struct strv words = { 0 };
    *root = needs->project ? lock_folder(f->arena, top, needs->project) : NULL;
    if (needs->script && file_exists(str_format(f->arena, "%s%s.lock", top, needs->script)))
        *root = path_parent(f->arena, needs->script);
    if (!*root)
        return 0;
    strv_add_all(f->arena, &words,
                 WORDS("export", "--frozen", "--no-header", "--no-annotate", "--output-file",
                       "../lock.txt", needs->project ? "--project" : "--script",
                       str_format(f->arena, "../" COPY "%s", locked)));
    EACH(option, f->runner.uv.for_lock)
        strv_add(f->arena, &words, *option);
    f->installer.doing = str_format(f->arena, "reading the lock in %s with uv", *root);
    return uv_step(uv, words.at, err);
}

static int read_lines(const struct freezing *f, const char *name, struct strv *out,
                      struct error *err)
{
    struct str text;
    if (file_read(f->arena, freezing_path(f, name), TEXT_MAX, &text, err) < 0)
        return -1;
    for (struct str line; str_next(&text, '\n', &line);)
        strv_add(f->arena, out, str_dup(f->arena, line));
    return 0;
}

int uv_run_read(struct uv *uv, struct uv_needs *needs, struct error *err)
{
    struct freezing *f = uv->f;
    struct strv words = { 0 };
    const char *root;
    const char *python;
    if (!needs->project && !needs->script && !needs->locals.len)
        return 0;
    if (export_lock(uv, needs, &root, err) < 0)
        return -1;
    needs->is_locked = root;
    if (!root && needs->project && f->runner.uv.for_lock.len)
        return error_set(err, "`%s` is for a project with a lock; run `uv lock` in %s",
                         f->runner.uv.for_lock.at[0], needs->project);

    strv_add_all(f->arena, &words,
                 WORDS(PROJECT_PY, path_join(f->arena, "..", COPY), str_of(needs->script).ptr,
                       str_of(root).ptr, root ? NULL : needs->project));
    EACH(local, needs->locals)
        strv_add(f->arena, &words, *local);
    if (program_find_python(f->arena, f->launch->subject, f->tool, ">=3.11", &python, err) < 0)
        return error_set(err, "reading a project's TOML takes Python 3.11 or later, which uv does "
                              "not find here; `uv python install` installs one");
    if (uv_run_ours(f, "reading what it needs", python, words.at, err) < 0)
        return -1;
    if (read_lines(f, "needs.txt", &needs->wanted, err) < 0)
        return -1;
    return read_lines(f, "paths.txt", &needs->paths, err);
}

int uv_run_finish(const struct freezing *f, const struct uv_needs *needs, struct error *err)
{
    const char *file = path_join(f->arena, freezing_path(f, "tree"), VENV_PATHS_FILE);
    struct buf text = { .arena = f->arena };
    EACH(path, needs->paths)
        buf_printf(&text, "%s\n", portable_path(f->arena, &f->launch->subject->machine, *path));
    return text.len ? file_replace(file, buf_str(&text), 0600, err) : dir_remove(file, err);
}
