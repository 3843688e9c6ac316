/* A script, and what its text shows that it loads. */
#include "base/file.h"
#include "base/path.h"
#include "trusted/infer/inference.h"

#define NEIGHBOURS_MAX 2000 /* a folder with more is not searched */
#define FOLLOWED_MAX 500

/* Has the scanner read the script, and adds the entries of `folder` that the script imports, runs
 * or, in a sandbox, would fail to open. */
int script_read(const struct inference *n, const char *folder, struct imports *found,
                struct imports_reply *reply, struct error *err)
{
    struct imports_request request = { .script = n->text };
    struct strv names = { 0 };
    struct error ignored;
    if (dir_list(n->arena, folder, &names, &ignored) < 0 || names.len > NEIGHBOURS_MAX)
        names.len = 0;
    EACH(name, names) {
        const char *dot = strrchr(*name, '.');
        struct str stem = dot ? (struct str){ *name, (size_t)(dot - *name) } : str_of(*name);
        bool is_code = file_is_dir(path_join(n->arena, folder, *name)) || is_source_file(*name);
        bool may_be_opened = dot && stem.len && (is_code || !n->pin->settings.no_sandbox);
        VEC_ADD(n->arena, &request.neighbours,
                { .module = is_code ? stem : STR(""), .file = str_of(may_be_opened ? *name : "") });
    }
    if (inspect_imports(n->scanner, n->arena, &request, reply, err) < 0)
        return error_prefix(err, "cannot tell what %s loads", n->script);
    for (size_t i = 0; i < names.len; i++) {
        const char *path = path_join(n->arena, folder, names.at[i]);
        if (reply->is_mentioned.at[i] && !path_below(n->script, path) && inference_may_pin(n, path))
            strv_add_once(n->arena, &found->paths, path);
    }
    return 0;
}

static int find_imports(const struct inference *n, bool is_node, struct imports *found,
                        struct error *err)
{
    struct imports_reply reply;
    if (!n->text.len)
        return 0;
    if (script_read(n, n->folder, found, &reply, err) < 0)
        return -1;
    found->dotenv |= reply.dotenv;
    if (is_node) {
        found->packages |= reply.node_packages;
        found->above |= reply.above.len != 0;
        EACH(name, reply.above)
            node_resolve_import(n, str_of(*name), found);
        return 0;
    }

    /* A Python script that extends its search path nearly always adds a folder just above it. */
    const char *folder = n->folder;
    for (size_t level = 0; reply.python_path && level < 2; level++) {
        folder = path_parent(n->arena, folder);
        if (path_below(folder, n->top) && script_read(n, folder, found, &reply, err) < 0)
            return -1;
    }
    return 0;
}

int script_add(struct inference *n, bool is_node, struct error *err)
{
    const char *manifest = inference_nearest(
        n, WORDS("package.json", "pyproject.toml", "setup.py", "deno.json", "Gemfile"),
        MANIFEST_DEPTH);
    const char *project = manifest ? path_parent(n->arena, manifest) : NULL;
    const char *const tops[] = { n->subject->places->cwd, project, n->subject->machine.workspace };
    n->top = n->folder;
    for (size_t i = 0; i < COUNT_OF(tops); i++) /* the last that fits */
        if (tops[i] && path_below(n->script, tops[i]) &&
            !path_below(n->subject->machine.home, tops[i]))
            n->top = tops[i];

    struct imports used = { 0 };
    if (find_imports(n, is_node, &used, err) < 0)
        return -1;
    for (size_t i = 0; i < LESSER(used.paths.len, FOLLOWED_MAX); i++) {
        const char *path = used.paths.at[i];
        /* A folder is pinned whole and not looked into, so it may well use packages. */
        used.packages |= is_node && file_is_dir(path);
        if (!is_source_file(path))
            continue;
        struct inference imported = *n;
        inference_open(&imported, path);
        if (find_imports(&imported, is_node, &used, err) < 0)
            return -1;
    }

    inference_add(n, n->script);
    bool at_top = project && n->text.len && strcmp(project, n->folder) == 0;
    bool built = project && n->text.len &&
                 word_in(str_of(path_below(n->folder, project)), "src dist build lib bin out");
    if (project && (at_top || built || used.above) && inference_may_pin(n, project))
        inference_add(n, project);
    else if ((built || used.paths.len) && inference_may_pin(n, n->folder))
        inference_add(n, n->folder);
    EACH(path, used.paths)
        inference_add(n, *path);

    bool needs_packages = used.packages || (is_node && node_preloads(n->pin));
    const char *modules =
        needs_packages ? inference_nearest(n, WORDS("node_modules"), SIZE_MAX) : NULL;
    if (modules && inference_may_pin(n, modules))
        inference_add(n, modules);
    if (is_node)
        node_add_settings(n);
    const char *variables =
        used.dotenv ? inference_nearest(n, WORDS(".env"), MANIFEST_DEPTH) : NULL;
    if (variables && path_below(variables, n->top) &&
        !path_below(n->subject->machine.home, n->top)) {
        inference_grant_variables(n, variables);
        n->needs_cwd = true;
    }
    return 0;
}

bool runs_scripts(const char *name)
{
    return word_in(str_of(name), "tsx ts-node vite-node jiti esno bun deno fastmcp mcp");
}

/* A script that a package is given runs too. The script's imports are looked for only if the
 * package is made to run scripts: for any other package the script is a file of settings. */
int script_add_given(struct inference *n, const char *package, const struct strv *argv,
                     struct error *err)
{
    for (size_t i = 1; i < argv->len; i++) {
        const char *word = argv->at[i];
        if (*word != '/' || !is_source_file(word) || !file_is_regular(word) ||
            strstr(word, "/node_modules/"))
            continue;
        inference_open(n, word);
        if (runs_scripts(package))
            return script_add(n, !str_ends(str_of(word), ".py"), err);
        inference_add(n, word);
    }
    return 0;
}
