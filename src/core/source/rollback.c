#include "core/source/rollback.h"

#include "base/hashmap.h"
#include "core/source/version.h"

static struct str key_of(struct arena *arena, const struct package *package, bool with_version)
{
    return str_of(str_format(arena, "%s %d %s %s", package->holder->name, package->kind,
                             package->name, with_version ? package->version : ""));
}

/* For each package, its highest release among `these` that `those` lack, as a place from 1. */
static struct hashmap highest_surplus(struct arena *arena, const package_list *these,
                                      const package_list *those)
{
    struct hashmap present = { .arena = arena };
    struct hashmap places = { .arena = arena };
    EACH(package, *those)
        *hashmap_at(&present, key_of(arena, package, true)) = true;
    EACH(package, *these) {
        if ((package->kind != PACKAGE_NPM && package->kind != PACKAGE_PYPI) || !*package->version ||
            hashmap_get(&present, key_of(arena, package, true)))
            continue;
        size_t *place = hashmap_at(&places, key_of(arena, package, false));
        if (!*place ||
            version_compare(str_of(package->version), str_of(these->at[*place - 1].version)) > 0)
            *place = (size_t)(package - these->at) + 1;
    }
    return places;
}

rollback_list pin_rollbacks(struct arena *arena, const struct pin *old, const struct pin *new)
{
    package_list before = pin_packages(arena, old);
    package_list after = pin_packages(arena, new);
    struct hashmap went = highest_surplus(arena, &before, &after);
    struct hashmap came = highest_surplus(arena, &after, &before);
    struct hashmap upgraded = { .arena = arena }; /* by the name of the pin that holds them */
    rollback_list found = { 0 };
    EACH(package, after) {
        struct str key = key_of(arena, package, false);
        size_t place = hashmap_get(&went, key);
        if (!place || hashmap_get(&came, key) != (size_t)(package - after.at) + 1)
            continue;
        const char *from = before.at[place - 1].version;
        int order = version_compare(str_of(package->version), str_of(from));
        if (order < 0)
            VEC_ADD(arena, &found, { *package, .from = from });
        else if (order > 0 && package->is_asked)
            *hashmap_at(&upgraded, str_of(package->holder->name)) = true;
    }
    EACH(rollback, found)
        rollback->is_of_upgrade = !rollback->package.is_asked &&
                                  hashmap_get(&upgraded, str_of(rollback->package.holder->name));
    return found;
}
