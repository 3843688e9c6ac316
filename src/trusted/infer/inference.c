/* What the parts of an inference share: whether a path may be pinned, and pinning it. */
#include "trusted/infer/inference.h"

#include "base/file.h"
#include "base/path.h"
#include "core/pin/tree.h"
#include "trusted/sandbox/sandbox.h"
#include "trusted/state/store.h"

#define SCRIPT_MAX (32 * MIB)

const char *inference_portable(const struct inference *n, const char *path)
{
    return portable_path(n->arena, &n->subject->machine, path);
}

bool inference_may_grant(const struct inference *n)
{
    return n->how.reach && !n->pin->settings.no_sandbox;
}

/* A folder with a virtual environment in it cannot be pinned, since that links to an interpreter
 * outside. One that is named .venv does no harm, because a tree leaves it out. */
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

/* The review shows a link by its own name, and a link named notes.txt could lead to a key. So a
 * link must stay in the project, or lead to code. */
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
    return word_in(str_of(folder), "/tmp /var/tmp /opt /srv /usr/local") ||
           word_in(str_of(path_base(folder)), "bin Downloads Desktop Documents");
}

/* A folder is not pinned if it holds a grant, since the subject's data would then be its code. */
bool inference_may_pin(const struct inference *n, const char *path)
{
    const char *wanted = inference_portable(n, path);
    struct error ignored;
    EACH(granted, n->pin->grants.of[GRANT_WRITE])
        if (path_below(granted->text, wanted))
            return false;
    EACH(granted, n->pin->grants.of[GRANT_READ])
        if (path_below(granted->text, wanted))
            return false;
    return infer_check_root(n->subject, path, &ignored) == 0 &&
           !path_below(n->subject->machine.home, path) && !holds_a_venv(n, path) &&
           is_what_it_seems(n, path) && !infer_is_shared(path);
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

/* A file of variables is granted and not pinned, since its keys differ from one user to the next
 * and are changed without a review. */
void inference_grant_variables(const struct inference *n, const char *path)
{
    struct error ignored;
    if (inference_may_grant(n) && file_is_regular(path) && !file_is_link(path) &&
        !code_holds(&n->pin->code, inference_portable(n, path)) &&
        grants_add(n->arena, &n->pin->grants, GRANT_READ, inference_portable(n, path), &ignored) <
            0)
        return;
}

/* A folder can be pinned entry by entry. But only a sandbox with namespaces can put those entries
 * together again, and only there is a new file beside them hidden. So a folder is split just to
 * keep a file of variables out of a shared pin. */
static bool is_worth_splitting(const struct inference *n, const char *folder,
                               const struct strv *names)
{
    struct limits limits = limits_default();
    struct error ignored;
    bool has_variables = false;
    EACH(name, *names)
        has_variables |= is_variables_file(*name);
    if (!has_variables || !n->subject->machine.workspace || !inference_may_grant(n) ||
        !sandbox_can_move_files())
        return false;
    EACH(name, *names) {
        AUTO_ARENA struct arena scratch = { 0 };
        const char *part = path_join(n->arena, folder, *name);
        struct tree tree;
        if (!tree_ignores(*name) &&
            (file_is_link(part) ||
             tree_walk(&scratch, part, &(struct walk_options){ .limits = &limits }, &tree,
                       &ignored) < 0))
            return false;
    }
    return true;
}

void inference_add(const struct inference *n, const char *path)
{
    struct strv names = { 0 };
    struct error ignored;
    if (is_variables_file(path_base(path)) && inference_may_grant(n)) {
        inference_grant_variables(n, path);
        return;
    }
    if (!file_is_dir(path) || dir_list(n->arena, path, &names, &ignored) < 0 ||
        !is_worth_splitting(n, path, &names)) {
        code_add_root(n->arena, &n->pin->code, inference_portable(n, path));
        return;
    }
    EACH(name, names) {
        const char *part = path_join(n->arena, path, *name);
        if (is_variables_file(*name))
            inference_grant_variables(n, part);
        else if (!tree_ignores(*name))
            code_add_root(n->arena, &n->pin->code, inference_portable(n, part));
    }
}

const char *inference_nearest(const struct inference *n, const char *const *names, size_t levels)
{
    for (const char *folder = n->folder; levels-- && strcmp(folder, "/") != 0;
         folder = path_parent(n->arena, folder))
        for (const char *const *name = names; *name; name++)
            if (file_exists(path_join(n->arena, folder, *name)))
                return path_join(n->arena, folder, *name);
    return NULL;
}

/* Has the pin start in `folder`, if that holds some of the code. Otherwise the folder does not
 * exist in the sandbox. */
void inference_start_in(const struct inference *n, const char *folder)
{
    const char *here = inference_portable(n, folder);
    EACH(root, n->pin->code.roots)
        if ((path_below(root->path, here) || path_below(here, root->path)) &&
            !path_below(n->subject->machine.home, folder))
            n->pin->source.cwd = here;
}

bool command_has_word(const struct pin *pin, const char *words)
{
    EACH(word, pin->source.command)
        if (word_in((struct str){ *word, strcspn(*word, "=") }, words))
            return true;
    return false;
}
