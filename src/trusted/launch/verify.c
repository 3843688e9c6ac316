#include "trusted/launch/verify.h"

#include <errno.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/state/walk.h"

static bool same_but_for_returns(struct arena *arena, const struct launch *launch,
                                 const char *origin, const struct code_root *root,
                                 const struct tree_difference *d)
{
    struct str approved;
    struct str now;
    struct error ignored;
    return d->before && d->after && !d->before->link && !d->after->link &&
           d->before->size != d->after->size &&
           (size_t)GREATER(d->before->size, d->after->size) < 4 * MIB &&
           store_read(arena, launch->subject->places, &root->tree, d->before, &approved,
                      &ignored) == 0 &&
           file_read(arena, file_is_dir(origin) ? path_join(arena, origin, d->after->path) : origin,
                     4 * MIB, &now, &ignored) == 0 &&
           text_same_but_for_returns(approved, now);
}

static int source_differs(struct arena *arena, const struct launch *launch, const char *origin,
                          const struct code_root *root, const struct tree *found, struct error *err)
{
    struct tree approved;
    const char *what = "it is not the approved code";
    if (store_manifest(arena, launch->subject->places, &root->tree, &approved, err) == 0) {
        tree_differences differences = tree_compare(arena, &approved, found);
        bool only_endings = true;
        EACH(d, differences)
            only_endings = only_endings && same_but_for_returns(arena, launch, origin, root, d);
        what = str_format(arena, "%s%s", tree_differences_text(arena, &differences),
                          only_endings ? " (only line endings differ; see .gitattributes)" : "");
    }
    return error_refuse(
        err, "its code in %s differs from the pin: %s; review it with `pinlatch diff %s`", origin,
        what, launch->subject->name);
}

int store_is_unsound(const struct launch *launch, struct error *err)
{
    if (err->reason == ERR_NOT_STORED)
        return error_advise(err, "`pinlatch install %s` fetches it", launch->subject->name);
    return error_advise(err, "`pinlatch approve %s` stores it again", launch->subject->name);
}

static int verify_root(struct arena *arena, const struct launch *launch,
                       const struct code_root *root, struct placed *out, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct places *places = launch->subject->places;
    struct tree found;
    if (portable_expand(arena, &launch->subject->machine, root->path, &out->origin, err) < 0)
        return -1;
    if (tree_walk(&scratch, out->origin, &(struct walk_options){ .limits = &launch->limits },
                  &found, err) < 0) {
        err->refusal = true;
        return error_prefix(err, "its code is not as it was approved");
    }
    struct digest digest = tree_digest(&found);
    if (!digest_match(&digest, &root->tree))
        return source_differs(&scratch, launch, out->origin, root, &found, err);
    /* A copy that is merely absent can be made again from a source that is right. */
    if (!file_exists(store_tree(&scratch, places, &digest)) &&
        store_import(places, &launch->limits, out->origin, &digest, err) < 0)
        return -1;
    if (store_verify(places, &launch->limits, &root->tree, err) < 0)
        return store_is_unsound(launch, err);
    out->stored = store_tree(arena, places, &root->tree);
    if (!file_is_dir(out->origin) && found.len == 1)
        out->stored = path_join(arena, out->stored, found.at[0].path);
    return 0;
}

const char *code_moved_link(struct arena *arena, const struct subject *subject,
                            const struct pin *pin)
{
    const char *path;
    struct error ignored;
    if (!pin->source.link ||
        portable_expand(arena, &subject->machine, pin->source.link, &path, &ignored) < 0 ||
        path_resolve(arena, path, &path, &ignored) < 0)
        return NULL;
    path = portable_path(arena, &subject->machine, path);
    return strcmp(path, pin_skill_root(pin)->path) == 0 ? NULL : path;
}

int code_verify(struct arena *arena, const struct launch *launch, const struct pin *pin,
                struct verified *out, struct error *err)
{
    const struct places *places = launch->subject->places;
    bool has_packages = source_has_packages(&pin->source);
    *out = (struct verified){ .pin = pin };
    if (has_packages != code_is_frozen(&pin->code))
        return error_refuse(
            err, "its command and its packages do not agree; run `pinlatch approve %s`", pin->name);
    if (code_moved_link(arena, launch->subject, pin))
        return error_refuse(err,
                            "%s now leads to another folder; review that with `pinlatch diff %s`",
                            pin->source.link, pin->name);
    EACH(root, pin->code.roots) {
        struct placed placed;
        if (verify_root(arena, launch, root, &placed, err) < 0)
            return -1;
        VEC_ADD(arena, &out->roots, placed);
    }
    if (!has_packages)
        return 0;
    if (store_verify(places, &launch->limits, &pin->code.frozen.tree, err) < 0)
        return store_is_unsound(launch, err);
    out->frozen = store_tree(arena, places, &pin->code.frozen.tree);
    return 0;
}
