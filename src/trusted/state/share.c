/* Keeps once each file that several stored trees have. files/SHA256, or files/SHA256.x for a
 * program, is one more hard link to it, by which the next import finds it.
 *
 * Sharing only saves room. A tree is whole without files/, so any step here may fail, as it does on
 * a file system with no hard links, and the tree then keeps a copy of its own. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/state/store.h"

const char *share_folder(struct arena *arena, const struct places *places)
{
    return path_join(arena, places->state, "files");
}

static mode_t mode_of(const struct tree_entry *entry)
{
    return entry->executable ? 0500 : 0400;
}

/* Whether the file at `path` is as `entry` says. Its bytes also go to `copy`, unless that is -1. */
static bool matches(const char *path, const struct tree_entry *entry, int copy)
{
    char block[64 * KIB] __attribute__((uninitialized));
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct sha256 sha;
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) || st.st_size != entry->size ||
        !(st.st_mode & S_IXUSR) != !entry->executable)
        return false;
    sha256_start(&sha);
    for (ssize_t n; (n = read(fd, block, sizeof(block))) != 0;) {
        if (n < 0 || (copy >= 0 && fd_write_all(copy, (struct str){ block, (size_t)n }) < 0))
            return false;
        sha256_add(&sha, (struct str){ block, (size_t)n });
    }
    struct hash hash = sha256_finish(&sha);
    return hash_equal(&hash, &entry->sha256);
}

/* Writes over the damaged file itself, which mends every tree that has it. */
static bool mend(const char *shared, const char *sound, const struct tree_entry *entry)
{
    if (file_is_link(shared) || !file_is_regular(shared) ||
        chmod(shared, mode_of(entry) | S_IWUSR) < 0)
        return false;
    AUTO_CLOSE int fd = open(shared, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool mended = fd >= 0 && matches(sound, entry, fd) && ftruncate(fd, entry->size) == 0;
    return chmod(shared, mode_of(entry)) == 0 && mended;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a;
    struct stat b;
    return lstat(one, &a) == 0 && lstat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void share_file(const char *folder, const char *stored, const struct tree_entry *entry)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *own = str_format(&scratch, "%s/tree/%s", stored, entry->path);
    const char *shared =
        str_format(&scratch, "%s/%s%s", folder, entry->sha256.hex, entry->executable ? ".x" : "");
    if (link(own, shared) == 0 || errno != EEXIST || is_same_file(own, shared))
        return;
    if (!matches(shared, entry, -1) && !mend(shared, own, entry)) {
        unlink(shared); /* the next import puts a sound file there */
        return;
    }
    /* The link is made beside the tree, so that the tree is whole at every moment. */
    const char *next = path_join(&scratch, stored, "link");
    unlink(next);
    if (link(shared, next) == 0 && rename(next, own) < 0)
        unlink(next);
}

void share_files(const struct places *places, const char *stored, const struct tree *tree)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *folder = share_folder(&scratch, places);
    struct error ignored;
    if (dir_make(folder, 0700, &ignored) < 0)
        return;
    EACH(entry, *tree)
        if (!entry->link && entry->size)
            share_file(folder, stored, entry);
}

void share_drop_unused(const struct places *places)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_CLOSE int dir = open(share_folder(&scratch, places), O_DIRECTORY | O_CLOEXEC);
    struct strv names;
    struct stat st;
    if (dir < 0 || dir_names(&scratch, dir, &names) < 0)
        return;
    EACH(name, names)
        if (fstatat(dir, *name, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_nlink == 1)
            unlinkat(dir, *name, 0);
}
