#include "app/review/autorun.h"

#include "trusted/inspect/inspector.h"
#include "trusted/state/store.h"

static bool is_abridged(const struct pin *pin)
{
    return pin->kind == SUBJECT_SKILL && !pin->skill.has_all_autorun &&
           scan_result_observed(&pin->skill.scan) & CAPABILITY_BIT(CAPABILITY_AUTORUN);
}

/* Only the files that the pin names for `autorun` are read. */
static int scan_again(struct arena *arena, const struct places *places, const struct pin *pin,
                      autorun_list *uses, struct error *err)
{
    const struct digest *digest = &pin_skill_root(pin)->tree;
    struct limits limits = limits_default();
    AUTO_INSPECTOR struct inspector scanner = inspector_for_scan(&limits);
    struct scan_result scan = { 0 };
    struct strv paths = { 0 };
    struct tree files;
    if (store_manifest(arena, places, digest, &files, err) < 0)
        return -1;
    EACH(use, *uses)
        strv_add_once(arena, &paths, use->file);
    EACH(path, paths) {
        const struct tree_entry *entry = tree_follow(arena, &files, *path);
        struct str text;
        if (!entry)
            return error_set(err, "the pin names a file that the skill lacks");
        if (store_read(arena, places, digest, entry, &text, err) < 0 ||
            inspect_autorun(&scanner, arena, *path, text, &scan, err) < 0)
            return -1;
    }
    *uses = autorun_in(arena, &scan);
    return 0;
}

autorun_list autorun_of(struct arena *arena, const struct places *places, const struct pin *pin)
{
    autorun_list uses = autorun_in(arena, &pin->skill.scan);
    autorun_list all = uses;
    struct error ignored;
    return places && is_abridged(pin) && scan_again(arena, places, pin, &all, &ignored) == 0 ? all
                                                                                             : uses;
}

autorun_list autorun_widenings(struct arena *arena, const struct places *places,
                               const struct pin *old, const struct pin *new)
{
    /* The same files do the same, however much of that the old pin has noted. */
    if (is_abridged(old) && pin_same_code(old, new))
        return (autorun_list){ 0 };
    autorun_list before = autorun_of(arena, places, old);
    autorun_list after = autorun_of(arena, places, new);
    return autorun_gained(arena, &before, &after);
}
