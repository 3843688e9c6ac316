/* Taking a server's data back out of what was pinned as its code. */
#include "base/file.h"
#include "base/path.h"
#include "model/tree.h"
#include "source/inference.h"

static bool holds_what_runs(const struct pin *pin, const char *portable)
{
    EACH(word, pin->command)
        if (path_below(*word, portable) && (word == pin->command.at || is_source_file(*word)))
            return true;
    return is_source_file(portable);
}

static int pin_all_but(struct arena *arena, const struct subject *subject, struct code *code,
                       const char *folder, const char *portable, struct error *err)
{
    struct strv names = { 0 };
    const char *path;
    if (portable_expand(arena, &subject->machine, folder, &path, err) < 0 ||
        dir_list(arena, path, &names, err) < 0)
        return -1;
    EACH(name, names) {
        const char *part = portable_path(arena, &subject->machine, path_join(arena, path, *name));
        if (tree_ignores(*name) || strcmp(part, portable) == 0)
            continue;
        if (!path_below(portable, part))
            code_add_root(arena, code, part);
        else if (pin_all_but(arena, subject, code, part, portable, err) < 0)
            return -1;
    }
    return 0;
}

int infer_take_out(struct arena *arena, const struct subject *subject, struct pin *pin,
                   const char *portable, struct error *err)
{
    struct code kept = { .frozen = pin->code.frozen };
    const char *outer = NULL;
    if (!code_holds(&pin->code, portable))
        return 0;
    if (holds_what_runs(pin, portable))
        return error_set(err, "that is its pinned code, which cannot be written");
    EACH(root, pin->code.roots) {
        if (path_below(portable, root->path))
            outer = root->path;
        else
            VEC_ADD(arena, &kept.roots, *root);
    }
    pin->code = kept;
    return !outer || strcmp(outer, portable) == 0
               ? 0
               : pin_all_but(arena, subject, &pin->code, outer, portable, err);
}
