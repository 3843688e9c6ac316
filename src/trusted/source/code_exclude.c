/* Taking a server's data back out of what was pinned as its code. */
#include "base/file.h"
#include "base/path.h"
#include "core/pin/tree.h"
#include "trusted/source/infer.h"
#include "trusted/state/walk.h"

static bool holds_what_runs(const struct pin *pin, const char *portable)
{
    EACH(word, pin->source.command)
        if (path_below(*word, portable) &&
            (word == pin->source.command.at || is_source_file(*word)))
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

/* Each part of the folder becomes a new root, and a review does not compare a new root's files with
 * anything. So the folder must be as it was approved, and no link may leave it. */
static int check_whole(struct arena *arena, const struct subject *subject,
                       const struct code_root *root, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct limits limits = limits_default();
    struct tree tree;
    const char *path;
    if (portable_expand(arena, &subject->machine, root->path, &path, err) < 0 ||
        tree_walk(&scratch, path, &(struct walk_options){ .limits = &limits }, &tree, err) < 0)
        return -1;
    struct digest digest = tree_digest(&tree);
    if (root->tree.state == DIGEST_KNOWN && !digest_match(&digest, &root->tree))
        return error_set(
            err,
            "it is part of code that has changed; first review that with `pinlatch approve %s`",
            subject->name);
    return 0;
}

int infer_take_out(struct arena *arena, const struct subject *subject, struct pin *pin,
                   const char *portable, struct error *err)
{
    struct code kept = { .frozen = pin->code.frozen };
    const struct code_root *outer = NULL;
    if (!code_holds(&pin->code, portable) || pin->settings.no_sandbox)
        return 0;
    if (holds_what_runs(pin, portable))
        return error_set(err, "that is its pinned code, which cannot be written");
    EACH(root, pin->code.roots) {
        if (code_holds(&(struct code){ .roots = { root, 1, 1 } }, portable))
            outer = root;
        else
            VEC_ADD(arena, &kept.roots, *root);
    }
    if (outer && strcmp(outer->path, portable) != 0 &&
        (check_whole(arena, subject, outer, err) < 0 ||
         pin_all_but(arena, subject, &kept, outer->path, portable, err) < 0))
        return -1;
    pin->code = kept;
    return 0;
}
