#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"
#include "base/path.h"
#include "base/text.h"
#include "trusted/state/store.h"

#define JOBS_PER_THREAD 16 /* files or folders; fewer are not worth starting one */
#define DEPTH_MAX 256

struct tree_walker {
    struct arena *arena;
    const struct walk_options *options;
    const char *name; /* of the root, for errors */
    int root, copy;
    struct strv level; /* the folders that are being listed, all at `depth` */
    size_t depth;

    /* Threads that list folders hold this to use `arena` and the next three. Those that read files
     * allocate nothing, and each has its entry to itself. */
    pthread_mutex_t adding;
    struct tree tree;
    struct strv deeper;
    size_t folders;

    atomic_size_t next, bytes;
    atomic_bool failed;
    struct error failure;
};

/* An entry with no path is a folder, which is only counted: four count as one file. */
static int add_entry(struct tree_walker *w, struct tree_entry entry, struct error *err)
{
    if (w->tree.len + w->folders / 4 >= w->options->limits->files)
        return error_set(err, "%s holds more than the `files` limit of %zu", w->name,
                         w->options->limits->files);
    if (entry.path)
        VEC_ADD(w->arena, &w->tree, entry);
    else
        w->folders++;
    return 0;
}

static int add_link(struct tree_walker *w, int dir, const char *name, const char *path,
                    struct error *err)
{
    char target[PATH_MAX];
    ssize_t len = readlinkat(dir, name, target, sizeof(target));
    if (len < 0)
        return error_errno(err, "cannot read the link %s/%s", w->name, path);
    struct str text = { target, (size_t)len };
    if (!utf8_valid(text))
        return error_set(err, "the target of the link %s/%s is not UTF-8", w->name, path);
    return add_entry(w, (struct tree_entry){ .path = path, .link = str_dup(w->arena, text) }, err);
}

static int add_name(struct tree_walker *w, int dir, const struct dirent *entry, const char *prefix,
                    struct error *err)
{
    const char *path = path_join(w->arena, prefix, entry->d_name);
    unsigned type = entry->d_type;
    struct stat st;
    if (type == DT_UNKNOWN && fstatat(dir, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
        type = IFTODT(st.st_mode);
    if (!utf8_valid(str_of(entry->d_name)))
        return error_set(err, "the name of %s/%s is not UTF-8", w->name, path);
    if (type == DT_REG)
        return add_entry(w, (struct tree_entry){ .path = path }, err);
    if (type == DT_LNK)
        return add_link(w, dir, entry->d_name, path, err);
    if (type != DT_DIR)
        return error_set(err, "%s/%s is a special file, which cannot be pinned", w->name, path);
    if (w->depth == DEPTH_MAX)
        return error_set(err, "%s has folders more than %d deep", w->name, DEPTH_MAX);
    strv_add(w->arena, &w->deeper, path);
    return add_entry(w, (struct tree_entry){ 0 }, err);
}

static int list_folder(struct tree_walker *w, const char *prefix, struct error *err)
{
    int fd = os_open(w->root, *prefix ? prefix : ".", O_DIRECTORY, OS_BENEATH | OS_NO_LINKS);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    int status = 0;
    if (!dir) {
        fd_close(&fd);
        return error_errno(err, "cannot list %s/%s", w->name, prefix);
    }
    for (struct dirent *entry; status == 0 && (errno = 0, entry = readdir(dir));) {
        if (str_among(str_of(entry->d_name), WORDS(".", "..")) ||
            (!w->options->in_store && !w->options->is_whole && tree_ignores(entry->d_name)))
            continue;
        pthread_mutex_lock(&w->adding);
        status = add_name(w, fd, entry, prefix, err);
        pthread_mutex_unlock(&w->adding);
    }
    if (status == 0 && errno)
        status = error_errno(err, "cannot list %s/%s", w->name, prefix);
    closedir(dir);
    return status;
}

static void *list_folders(void *context)
{
    struct tree_walker *w = context;
    struct error err;
    for (size_t i; !w->failed && (i = atomic_fetch_add(&w->next, 1)) < w->level.len;)
        if (list_folder(w, w->level.at[i], &err) < 0 && !atomic_exchange(&w->failed, true))
            w->failure = err;
    return NULL;
}

/* Threads share out the `count` jobs that `work` takes by `w->next`. */
static int share_out(struct tree_walker *w, size_t count, void *(*work)(void *), struct error *err)
{
    w->next = 0;
    parallel_run(count / JOBS_PER_THREAD, work, w);
    if (w->failed)
        *err = w->failure;
    return w->failed ? -1 : 0;
}

/* One depth at a time, so that there are many folders to list at once. */
static int list_tree(struct tree_walker *w, struct error *err)
{
    for (strv_add(w->arena, &w->deeper, ""); w->deeper.len; w->depth++) {
        w->level = w->deeper;
        w->deeper = (struct strv){ 0 };
        if (share_out(w, w->level.len, list_folders, err) < 0)
            return -1;
    }
    return 0;
}

static int read_file(struct tree_walker *w, struct tree_entry *entry, struct error *err)
{
    char block[64 * KIB] __attribute__((uninitialized));
    struct sha256 sha;
    struct stat st;
    /* O_NONBLOCK: a FIFO that has taken the file's place must not hang us. */
    AUTO_CLOSE int fd =
        os_open(w->root, entry->path, O_RDONLY | O_NONBLOCK | O_NOCTTY, OS_BENEATH | OS_NO_LINKS);
    if (fd < 0 || fstat(fd, &st) < 0)
        return error_errno(err, "cannot open %s/%s", w->name, entry->path);
    if (!S_ISREG(st.st_mode))
        return error_set(err, "%s/%s is a special file, which cannot be pinned", w->name,
                         entry->path);
    if (atomic_fetch_add(&w->bytes, (size_t)st.st_size) + (size_t)st.st_size >
        w->options->limits->tree)
        return error_set(err, "with %s, %s is larger than the `tree` limit of %s", entry->path,
                         w->name, unit_format(UNIT_BYTES, w->options->limits->tree).text);
    entry->executable = st.st_mode & S_IXUSR;
    mode_t mode = entry->executable ? 0500 : 0400;
    AUTO_CLOSE int copy =
        w->copy < 0 ? -1
                    : openat(w->copy, entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (w->copy >= 0 && copy < 0)
        return error_errno(err, "cannot store a copy of %s", entry->path);
    sha256_start(&sha);
    for (ssize_t n = 1; n > 0 && entry->size < st.st_size; entry->size += n) {
        if ((n = read(fd, block, sizeof(block))) < 0)
            return error_errno(err, "cannot read %s/%s", w->name, entry->path);
        for (size_t i = 0, at = (size_t)entry->size; at < sizeof(entry->start) && i < (size_t)n;)
            entry->start[at++] = block[i++];
        sha256_add(&sha, (struct str){ block, (size_t)n });
        if (copy >= 0 && fd_write_all(copy, (struct str){ block, (size_t)n }) < 0)
            return error_errno(err, "cannot store a copy of %s", entry->path);
    }
    entry->sha256 = sha256_finish(&sha);
    return 0;
}

static void *read_files(void *context)
{
    struct tree_walker *w = context;
    struct error err;
    for (size_t i; !w->failed && (i = atomic_fetch_add(&w->next, 1)) < w->tree.len;)
        if (!w->tree.at[i].link && read_file(w, &w->tree.at[i], &err) < 0 &&
            !atomic_exchange(&w->failed, true))
            w->failure = err;
    return NULL;
}

/* For a link that dangles: how far up it goes must be plain from its text. */
static bool stays_inside(const struct tree_entry *entry)
{
    size_t depth = 0;
    bool descended = false;
    for (const char *p = entry->path; *p; p++)
        depth += *p == '/';
    for (struct str rest = str_of(entry->link), part; str_next(&rest, '/', &part);) {
        if (!str_is(part, ".."))
            descended |= !str_among(part, WORDS("", "."));
        else if (descended || depth-- == 0)
            return false;
    }
    return entry->link[0] != '/';
}

/* The kernel is asked, since a chain of links can leave where no single link seems to. Links are
 * made last, so that nothing is ever written through a link. */
static int copy_and_check_links(struct tree_walker *w, struct error *err)
{
    EACH(entry, w->tree)
        if (entry->link && w->copy >= 0 && symlinkat(entry->link, w->copy, entry->path) < 0)
            return error_errno(err, "cannot store the link %s", entry->path);
    EACH(entry, w->tree) {
        if (!entry->link)
            continue;
        AUTO_CLOSE int fd =
            os_open(w->copy >= 0 ? w->copy : w->root, entry->path, 0, OS_HANDLE | OS_BENEATH);
        if (fd < 0 && (errno == EXDEV || !stays_inside(entry)))
            return error_set(err,
                             "%s/%s is a link that leaves the tree, to %s; delete the link, or put "
                             "a copy in its place",
                             w->name, entry->path, entry->link);
    }
    return 0;
}

int tree_walk(struct arena *arena, const char *root, const struct walk_options *options,
              struct tree *out, struct error *err)
{
    if (path_resolve(arena, root, &root, err) < 0)
        return -1;
    bool is_dir = file_is_dir(root);
    const char *folder = is_dir ? root : path_parent(arena, root);
    AUTO_CLOSE int fd = os_open(AT_FDCWD, folder, O_DIRECTORY, OS_HANDLE);
    if (fd < 0)
        return error_errno(err, "cannot open %s", folder);
    AUTO_CLOSE int copy = options->copy_to ? open(options->copy_to, O_DIRECTORY | O_CLOEXEC) : -1;
    if (copy < 0 && options->copy_to)
        return error_errno(err, "cannot open %s", options->copy_to);
    struct tree_walker w = { arena,      options,      folder,
                             .root = fd, .copy = copy, .adding = PTHREAD_MUTEX_INITIALIZER };
    int status = is_dir ? list_tree(&w, err)
                        : add_entry(&w, (struct tree_entry){ .path = path_base(root) }, err);
    if (status < 0)
        return -1;
    tree_sort(&w.tree);

    const char *made = "";
    for (size_t i = 0; copy >= 0 && i < w.tree.len; i++) {
        const char *parent = path_parent(arena, w.tree.at[i].path);
        if (strcmp(parent, made) != 0 &&
            dir_make(path_join(arena, options->copy_to, parent), 0700, err) < 0)
            return -1;
        made = parent;
    }
    if (share_out(&w, w.tree.len, read_files, err) < 0)
        return -1;
    if (!options->in_store && copy_and_check_links(&w, err) < 0)
        return -1;
    *out = w.tree;
    return 0;
}
