/* Where Node and TypeScript look for code and settings. */
#include "base/file.h"
#include "base/path.h"
#include "trusted/infer/inference.h"

void node_resolve_import(const struct inference *n, struct str name, struct imports *found)
{
    /* What a clone's script names must not bring in the projects beside it. */
    const char *workspace = n->subject->machine.workspace;
    const char *bound = workspace && path_below(n->script, workspace) ? workspace : NULL;
    if (str_ends(name, ".js")) /* which in TypeScript is how a .ts file is named */
        name.len -= strlen(".js");
    for (const char *const *ending = WORDS("", ".js", ".json", ".ts", ".tsx"); *ending; ending++) {
        const char *path = path_tidy(
            n->arena, str_format(n->arena, "%s/%.*s%s", n->folder, STR_ARG(name), *ending));
        if (file_exists(path) && (!bound || path_below(path, bound)) && inference_may_pin(n, path))
            strv_add_once(n->arena, &found->paths, path);
    }
}

/* A package that npm installed: with its siblings in a project, and alone if it is global.
 * Returns its name or its scope, or NULL if the script is in none. */
const char *node_add_installed(const struct inference *n)
{
    const char *marker = strstr(n->script, "/node_modules/");
    if (!marker)
        return NULL;
    const char *name = marker + strlen("/node_modules/");
    const char *end = name - 1;
    if (str_ends((struct str){ n->script, (size_t)(marker - n->script) }, "/lib")) {
        end = name + strcspn(name, "/");
        if (name[0] == '@' && *end)
            end += 1 + strcspn(end + 1, "/");
    }
    inference_add(n, str_dup(n->arena, (struct str){ n->script, (size_t)(end - n->script) }));
    return str_dup(n->arena, (struct str){ name, strcspn(name, "/") });
}

bool is_typescript(const char *path)
{
    return word_in(str_of(strrchr(path, '.')), ".ts .mts .cts .tsx");
}

bool node_preloads(const struct pin *pin)
{
    return command_has_word(pin, "--import --require -r --loader --experimental-loader");
}

/* package.json says whether a .js file is a module. A package.json that does not is left out, since
 * each release of the project would change it. TypeScript looks for its settings from the folder
 * that it is started in. */
void node_add_settings(struct inference *n)
{
    const char *package = inference_nearest(n, WORDS("package.json"), MANIFEST_DEPTH);
    const char *compiler = is_typescript(n->script)
                               ? inference_nearest(n, WORDS("tsconfig.json"), MANIFEST_DEPTH)
                               : NULL;
    struct str text;
    struct error ignored;
    if (package && !str_ends(str_of(n->script), ".mjs") && !str_ends(str_of(n->script), ".cjs") &&
        inference_may_pin(n, package) && file_read(n->arena, package, MIB, &text, &ignored) == 0 &&
        (str_find(text, STR("\"module\"")) || str_find(text, STR("\"imports\""))))
        inference_add(n, package);
    if (compiler && inference_may_pin(n, compiler))
        inference_add(n, compiler);
    n->needs_cwd |= compiler != NULL;
}
