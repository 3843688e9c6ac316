#include "trusted/sandbox/guard_rules.h"

#include "base/path.h"

#define DEPTH_MAX 3 /* how far below a grant a project is looked for */

SHAPE(guard_rules, FIELD(guard_rules, names), FIELD(guard_rules, paths), FIELD(guard_rules, near),
      FIELD(guard_rules, checkouts), FIELD(guard_rules, git_folders));

/* Large, and no place for a project. */
static const char *const package_folders[] = { "node_modules", ".venv", "venv", "__pycache__",
                                               NULL };

static const char *innermost(const struct strv *folders, const char *path, const char *best)
{
    EACH(folder, *folders)
        if (path_below(path, *folder) && (!best || strlen(*folder) > strlen(best)))
            best = *folder;
    return best;
}

const char *guard_grant_of(const struct guard_rules *rules, const char *path)
{
    const char *grant = innermost(&rules->near, path, NULL);
    grant = innermost(&rules->checkouts, path, grant);
    return innermost(&rules->git_folders, path, grant);
}

/* Which names count in a folder. */
struct name_scope {
    size_t levels; /* all of them, in so many levels of folders, of which this is the first */
    bool repository_names;
};

static struct name_scope scope_at_top(const struct guard_rules *rules, const char *grant)
{
    if (strv_has(&rules->git_folders, grant))
        return (struct name_scope){ 0 };
    bool is_in_git = strstr(grant, "/.git/") || str_ends(str_of(grant), "/.git");
    if (!is_in_git && innermost(&rules->checkouts, grant, NULL))
        return (struct name_scope){ SIZE_MAX, true };
    return (struct name_scope){ DEPTH_MAX + 1, false };
}

static struct name_scope scope_inside(struct name_scope scope, struct str folder)
{
    scope.levels = !scope.levels || str_among(folder, package_folders) ? 0 : scope.levels - 1;
    return scope;
}

static bool name_counts(const struct guard_rules *rules, struct name_scope scope, struct str name)
{
    if (scope.repository_names && str_among(name, GUARD_REPOSITORY_NAMES))
        return true;
    return scope.levels && rules->names.len && str_among(name, rules->names.at);
}

struct str guard_forbids(const struct guard_rules *rules, const char *path)
{
    const char *grant = guard_grant_of(rules, path);
    if (!grant)
        return STR("");
    struct name_scope scope = scope_at_top(rules, grant);
    for (struct str rest = str_of(path_below(path, grant)), name; str_next(&rest, '/', &name);) {
        if (name_counts(rules, scope, name))
            return (struct str){ path, (size_t)(name.ptr - path) + name.len };
        scope = scope_inside(scope, name);
    }
    EACH(guarded, rules->paths)
        if (path_below(path, *guarded) && strlen(*guarded) > strlen(grant))
            return (struct str){ path, strlen(*guarded) };
    return STR("");
}

bool guard_forbids_link(const struct guard_rules *rules, const char *path)
{
    const char *grant = guard_grant_of(rules, path);
    if (grant && strv_has(&rules->git_folders, grant))
        return true;
    const struct strv *lists[] = { &rules->paths, &rules->near, &rules->checkouts,
                                   &rules->git_folders };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        EACH(end, *lists[i])
            if (path_below(*end, path))
                return true;
    return false;
}

bool guard_looks_into(const struct guard_rules *rules, const char *path)
{
    const char *grant = guard_grant_of(rules, path);
    if (!grant)
        return false;
    struct name_scope scope = scope_at_top(rules, grant);
    for (struct str rest = str_of(path_below(path, grant)), name; str_next(&rest, '/', &name);)
        scope = scope_inside(scope, name);
    return scope.levels || scope.repository_names || guard_forbids_link(rules, path);
}
