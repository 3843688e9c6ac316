#include "trusted/state/endings.h"

#include "base/file.h"
#include "base/path.h"

#define TEXT_MAX (4 * MIB)

/* Leaves the entry as it is unless the file is text. */
static void hash_without_returns(const char *path, struct tree_entry *entry)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str rest;
    struct error ignored;
    struct sha256 sha;
    if (entry->link || (size_t)entry->size > TEXT_MAX ||
        file_read(&scratch, path, TEXT_MAX, &rest, &ignored) < 0 || str_find(rest, STR("\0")))
        return;
    entry->size = (int64_t)rest.len;
    sha256_start(&sha);
    for (const char *end; (end = str_find(rest, STR("\r\n"))); entry->size--) {
        sha256_add(&sha, str_head(rest, (size_t)(end - rest.ptr)));
        rest = str_from(rest, (size_t)(end - rest.ptr) + 1);
    }
    sha256_add(&sha, rest);
    entry->sha256 = sha256_finish(&sha);
}

bool only_returns_were_added(const char *origin, const struct tree *found,
                             const struct digest *pinned)
{
    AUTO_ARENA struct arena scratch = { 0 };
    bool is_folder = file_is_dir(origin);
    struct tree plain = { 0 };
    EACH(entry, *found) {
        VEC_ADD(&scratch, &plain, *entry);
        hash_without_returns(is_folder ? path_join(&scratch, origin, entry->path) : origin,
                             &plain.at[plain.len - 1]);
    }
    struct digest digest = tree_digest(&plain);
    return digest_match(&digest, pinned);
}
