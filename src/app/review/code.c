#include "app/review/code.h"

#include "base/file.h"
#include "trusted/launch/verify.h"
#include "trusted/source/freeze.h"

static int gather_root(struct arena *arena, const struct launch *launch, bool repair,
                       struct code_root *root, struct error *err)
{
    const struct places *places = launch->subject->places;
    const char *origin;
    if (!repair && file_exists(store_tree(arena, places, &root->tree)) &&
        root->tree.state == DIGEST_KNOWN &&
        store_verify(places, &launch->limits, &root->tree, err) < 0)
        return error_advise(err, "`pinlatch approve %s` stores it again", launch->subject->name);
    if (portable_expand(arena, &launch->subject->machine, root->path, &origin, err) < 0)
        return -1;
    if (store_import(places, &launch->limits, origin, &root->tree, err) == 0)
        return 0;
    return error_prefix(err, "its code cannot be pinned");
}

static int gather_packages(struct arena *arena, const struct launch *launch, struct gathering how,
                           struct pin *pin, struct error *err)
{
    if (how.update || !pin->code.frozen.packages)
        return freeze_resolve(arena, launch, pin, how.update, err);
    if (!code_is_frozen(&pin->code))
        return freeze_restore(arena, launch, pin, err); /* the same packages, built otherwise */
    if (store_verify(launch->subject->places, &launch->limits, &pin->code.frozen.tree, err) == 0)
        return 0;
    if (how.approving)
        return freeze_restore(arena, launch, pin, err);
    return error_advise(err, "`pinlatch approve %s` stores it again", pin->name);
}

int code_gather(struct arena *arena, const struct launch *launch, struct gathering how,
                struct pin *pin, struct error *err)
{
    const char *moved = code_moved_link(arena, launch->subject, pin);
    if (moved)
        pin_skill_root(pin)->path = moved;
    EACH(root, pin->code.roots)
        if (gather_root(arena, launch, how.approving, root, err) < 0)
            return -1;
    if (!how.update && !source_has_packages(&pin->source))
        return 0;

    /* The installer goes by the pin's setting, which a preview must not always honour. */
    bool no_sandbox = pin->settings.no_sandbox;
    pin->settings.no_sandbox = may_install_unconfined(how, pin, &pin->code.frozen);
    int result = gather_packages(arena, launch, how, pin, err);
    pin->settings.no_sandbox = no_sandbox;
    return result;
}

int code_restore(struct arena *arena, const struct launch *launch, const struct pin *pin,
                 struct error *err)
{
    const struct places *places = launch->subject->places;
    struct pin *copy = pin_copy(arena, pin);
    EACH(root, copy->code.roots)
        if (store_verify(places, &launch->limits, &root->tree, err) < 0 &&
            gather_root(arena, launch, true, root, err) < 0)
            return -1;
    if (code_is_frozen(&pin->code) &&
        store_verify(places, &launch->limits, &pin->code.frozen.tree, err) < 0 &&
        freeze_restore(arena, launch, copy, err) < 0)
        return -1;
    if (!pin_same_launch(pin, copy))
        return error_refuse(
            err,
            "the code here is not what the pin names; `pinlatch approve %s` reviews what is here",
            pin->name);
    return 0;
}
