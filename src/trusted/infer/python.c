/* Where Python and `uv run` look for code. */
#include "base/file.h"
#include "base/path.h"
#include "trusted/infer/inference.h"
#include "trusted/infer/installed.h"
#include "trusted/source/uv_run.h"

/* The interpreter's other packages stay the machine's. But a sandbox has none of the user's own
 * folder of packages, so that is pinned whole, as a virtual environment's is. */
int python_add_installed(struct inference *n, const struct program *program, const char *name,
                         struct error *err)
{
    struct installed_module found =
        installed_find(n->arena, n->subject->machine.home, program->path, name);
    /* These go on to run code that is elsewhere. */
    if (program->venv || !found.path || word_in(str_of(name), "uv pipx poetry pdm uvicorn") ||
        !inference_may_pin(n, found.path))
        return 0;
    inference_add(n, found.path);
    if (!found.user_site)
        return 0;
    inference_add(n, found.user_site);
    if (n->pin->settings.no_sandbox || grants_variable(&n->pin->grants, STR("PYTHONPATH")))
        return 0;
    const char *folder = path_parent(n->arena, found.path);
    const char *search = inference_portable(n, found.user_site);
    if (!path_below(folder, found.user_site))
        search = str_format(n->arena, "%s:%s", search, folder);
    return grants_add(n->arena, &n->pin->grants, GRANT_ENV,
                      str_format(n->arena, "PYTHONPATH=%s", search), err);
}

/* Python looks for a module first in the folder that it starts in. With no code here, that is the
 * private home, where the server could leave a module to be run in place of the pinned one. */
static int keep_start_folder_off_path(const struct inference *n, struct error *err)
{
    const char *here = inference_portable(n, n->subject->places->cwd);
    bool starts_at_home = n->pin->code.roots.len && !n->pin->source.cwd;
    EACH(root, n->pin->code.roots)
        starts_at_home &= strcmp(here, "~") == 0 || !path_below(root->path, here);
    if (!starts_at_home || n->pin->settings.no_sandbox ||
        grants_variable(&n->pin->grants, STR("PYTHONSAFEPATH")))
        return 0;
    return grants_add(n->arena, &n->pin->grants, GRANT_ENV, "PYTHONSAFEPATH=1", err);
}

/* `python -m NAME` finds it in the folder that it starts in, or else where it is installed. Code
 * that is pinned already, as a folder of PYTHONPATH is, is taken to hold it. */
int python_add_module(struct inference *n, const struct program *program, const struct strv *argv,
                      struct error *err)
{
    for (size_t i = 1; i + 1 < argv->len; i++) {
        const char *top = str_dup(n->arena, str_until(str_of(argv->at[i + 1]), "./"));
        if (strcmp(argv->at[i], "-m") != 0 || !*top)
            continue;
        const char *path = module_in(n->arena, n->subject->places->cwd, top);
        if (path && inference_may_pin(n, path))
            inference_add(n, path);
        if (!path && !n->pin->code.roots.len && python_add_installed(n, program, top, err) < 0)
            return -1;
        if (!path && keep_start_folder_off_path(n, err) < 0)
            return -1;
        /* As in `python -m fastmcp run server.py`. */
        return runs_scripts(top) ? script_add_given(n, top, argv, err) : 0;
    }
    return 0;
}

/* Any package can bring a .pth file, so only a folder of the environment's own project is taken. */
static void add_editable(const struct inference *n, const char *site, const char *project)
{
    struct strv folders = installed_editables(n->arena, site);
    EACH(folder, folders) {
        const char *path;
        struct error ignored;
        if (path_resolve(n->arena, *folder, &path, &ignored) == 0 && path_below(path, project) &&
            !path_below(n->subject->machine.home, project) && inference_may_pin(n, path))
            inference_add(n, path);
    }
}

/* A virtual environment's interpreter is the machine's, but its packages are the subject's. */
void python_add_venv(const struct inference *n, const char *venv)
{
    struct strv versions = { 0 };
    struct error ignored;
    if (dir_list(n->arena, path_join(n->arena, venv, "lib"), &versions, &ignored) < 0)
        return;
    EACH(version, versions) {
        const char *path = str_format(n->arena, "%s/lib/%s/site-packages", venv, *version);
        if (!file_is_dir(path))
            continue;
        inference_add(n, path);
        add_editable(n, path, path_parent(n->arena, venv));
    }
}

/* The parts of a project that a script imports, where the whole of it cannot be pinned. */
static int add_uv_script(struct inference *n, const struct uv_code *code, struct error *err)
{
    struct imports used = { 0 };
    struct imports_reply reply;
    inference_open(n, code->script);
    EACH(folder, code->search)
        if (n->text.len && script_read(n, *folder, &used, &reply, err) < 0)
            return -1;
    EACH(path, used.paths)
        inference_add(n, *path);
    return script_add(n, false, err);
}

int python_add_uv_run(struct inference *n, struct error *err)
{
    struct uv_code code;
    bool chosen = n->pin->code.roots.len;
    if (uv_run_find_code(n->arena, n->subject, &n->pin->source, &code, err) < 0)
        return -1;
    EACH(manifest, code.manifests)
        inference_add(n, *manifest);
    EACH(project, code.projects)
        if (!chosen && inference_may_pin(n, *project))
            inference_add(n, *project);
    EACH(module, code.modules) {
        struct uv_code own = { .script = *module };
        if (!chosen && is_source_file(*module) && add_uv_script(n, &own, err) < 0)
            return -1;
        inference_add(n, *module);
    }
    if (code.script && !chosen && add_uv_script(n, &code, err) < 0)
        return -1;
    if (code.script)
        inference_add(n, code.script);

    struct source *source = &n->pin->source;
    const struct uv_options *uv = &source->runner.uv;
    if (code.project && !source->cwd && !uv->project)
        source->cwd = inference_portable(n, code.project);
    inference_start_in(n, code.folder);
    if (uv->directory)
        source->cwd = inference_portable(n, code.folder);
    return 0;
}
