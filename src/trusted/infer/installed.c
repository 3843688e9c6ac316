#include "trusted/infer/installed.h"

#include "base/file.h"
#include "base/path.h"

#define STUB_MAX KIB

const char *module_in(struct arena *arena, const char *folder, const char *name)
{
    const char *path = path_join(arena, folder, name);
    path = file_is_dir(path) ? path : str_format(arena, "%s.py", path);
    return file_exists(path) ? path : NULL;
}

struct strv installed_editables(struct arena *arena, const char *site)
{
    struct strv folders = { 0 };
    struct strv files;
    struct error ignored;
    if (dir_list(arena, site, &files, &ignored) < 0)
        return folders;
    EACH(file, files) {
        struct str text;
        if (!str_ends(str_of(*file), ".pth") ||
            file_read(arena, path_join(arena, site, *file), 64 * KIB, &text, &ignored) < 0)
            continue;
        for (struct str line; str_next(&text, '\n', &line);)
            if (str_starts(str_trim(line), "/"))
                strv_add(arena, &folders, str_dup(arena, str_trim(line)));
    }
    return folders;
}

static const char *in_site(struct arena *arena, const char *site, const char *name)
{
    const char *found = module_in(arena, site, name);
    struct strv folders = found ? (struct strv){ 0 } : installed_editables(arena, site);
    for (size_t i = 0; !found && i < folders.len; i++)
        found = module_in(arena, folders.at[i], name);
    return found;
}

struct installed_module installed_find(struct arena *arena, const char *home, const char *python,
                                       const char *name)
{
    struct installed_module found = { 0 };
    struct error ignored;
    if (path_resolve(arena, python, &python, &ignored) < 0)
        return found;
    const char *version = path_base(python); /* "python3.11", once its links are followed */
    const char *prefix = path_parent(arena, path_parent(arena, python));
    const char *user = str_format(arena, "%s/.local/lib/%s/site-packages", home, version);
    found.path = in_site(arena, user, name);
    found.user_site = found.path ? user : NULL;

    /* In Python's own order. Debian and Fedora add to the usual folder. */
    for (const char *const *site = WORDS("local/lib/%/dist-packages", "local/lib64/%/site-packages",
                                         "local/lib/%/site-packages", "lib/python3/dist-packages",
                                         "lib64/%/site-packages", "lib/%/site-packages");
         *site && !found.path; site++)
        found.path = in_site(
            arena, path_join(arena, prefix, str_replace(arena, str_of(*site), "%", version)), name);
    if (found.path && path_resolve(arena, found.path, &found.path, &ignored) < 0)
        return (struct installed_module){ 0 };
    return found;
}

const char *installed_behind_stub(struct arena *arena, struct str script)
{
    const char *from = script.len <= STUB_MAX ? str_find(script, STR("\nfrom ")) : NULL;
    if (!from || !str_find(script, STR("sys.argv[0] = ")))
        return NULL;
    struct str name = str_until(str_from(script, (size_t)(from - script.ptr) + 6), ". ");
    return name.len && str_only(name, ALPHANUMERIC "_") ? str_dup(arena, name) : NULL;
}
