#include "app/clients/newcomers.h"

#include <fcntl.h>
#include <unistd.h>

#include "app/clients/local.h"
#include "base/file.h"
#include "base/path.h"

#define MET_MAX 4096

static const char *met_folder(struct arena *arena, const struct places *places)
{
    return path_join(arena, places->state, "unguarded");
}

/* An empty file, which is there if `init` has come across the entry. */
static const char *met_path(struct arena *arena, const struct places *places,
                            const struct entry *entry)
{
    const char *key =
        str_format(arena, "%s\n%s", entry->config->path, strv_join(arena, &entry->path, "\n"));
    return str_format(arena, "%s/%.32s", met_folder(arena, places), sha256_of(str_of(key)).hex);
}

static bool is_unguarded(const struct entry *entry)
{
    return (entry->kind == ENTRY_COMMAND || entry->kind == ENTRY_URL) && !entry->disabled &&
           !entry->hidden_by;
}

entry_list newcomers_find(struct arena *arena, const struct places *places)
{
    struct discovery found = discover(arena, places, SCOPE_PROJECT | SCOPE_USER);
    entry_list newcomers = { 0 };
    EACH(entry, found.entries)
        if (is_unguarded(entry) ? !file_exists(met_path(arena, places, entry))
                                : local_copy_is_stale(arena, places, entry))
            VEC_ADD(arena, &newcomers, *entry);
    return newcomers;
}

void newcomers_meet(const struct places *places, const struct strv *names)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct discovery found = discover(&arena, places, SCOPE_PROJECT | SCOPE_USER);
    struct error ignored;
    EACH(entry, found.entries) {
        const char *path = met_path(&arena, places, entry);
        if (!is_unguarded(entry)) {
            unlink(path);
        } else if ((!names->len || strv_has(names, entry->name)) &&
                   places_make(places, met_folder(&arena, places), &ignored) == 0) {
            int made = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
            fd_close(&made);
        }
    }
    dir_trim(met_folder(&arena, places), MET_MAX, SIZE_MAX);
}
