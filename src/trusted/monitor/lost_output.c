#include "trusted/monitor/lost_output.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"

#define DEPTH_MAX 16
#define VISITS_MAX 2000
#define NAME_BYTES ALPHANUMERIC "_-/"

struct search {
    struct arena *arena;
    const struct process *process;
    const struct strv *paths;
    struct str said;
    size_t visits;
    struct strv found;
};

/* A full stop or a slash may follow a path, but not as the way to a longer one. */
static bool mentions(struct str text, const char *path)
{
    const char *start = text.ptr;
    for (const char *at; (at = str_find(text, str_of(path)));) {
        text = str_from(text, (size_t)(at - text.ptr) + strlen(path));
        struct str next =
            str_head(str_from(text, str_starts(text, "/") || str_starts(text, ".")), 1);
        if ((at == start || !str_only((struct str){ at - 1, 1 }, ALPHANUMERIC "_-.")) &&
            (!next.len || !str_only(next, NAME_BYTES)))
            return true;
    }
    return false;
}

static bool is_named(const struct search *s, const char *path)
{
    const char *in_home = path_below(path, s->process->home);
    return strv_has(s->paths, path) || mentions(s->said, path) ||
           (in_home && mentions(s->said, path_join(s->arena, "~", in_home)));
}

/* An empty file may be only the place of a mount. */
static bool is_new_output(const struct search *s, const struct stat *st)
{
    const struct timespec *began = &s->process->began;
    return S_ISREG(st->st_mode) && st->st_size &&
           (st->st_ctim.tv_sec != began->tv_sec ? st->st_ctim.tv_sec > began->tv_sec
                                                : st->st_ctim.tv_nsec >= began->tv_nsec);
}

/* `named` is the innermost of the folders on the way that was named, or NULL. */
static void search_folder(struct search *s, int dir, const char *folder, const char *named,
                          size_t depth)
{
    struct strv names = { 0 };
    if (dir < 0 || depth == DEPTH_MAX || dir_names(s->arena, dir, &names) < 0)
        return;
    EACH(name, names) {
        struct stat st;
        if (++s->visits > VISITS_MAX)
            return;
        const char *path = path_join(s->arena, folder, *name);
        if (**name == '.' || strv_has(&s->process->granted[false], path) ||
            fstatat(dir, *name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        const char *own = is_named(s, path) ? path : named;
        if (S_ISDIR(st.st_mode)) {
            AUTO_CLOSE int inner = openat(dir, *name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
            search_folder(s, inner, path, own, depth + 1);
        } else if (own && is_new_output(s, &st)) {
            strv_add_once(s->arena, &s->found, own);
        }
    }
}

/* Any script may speak of /tmp or the home itself, so only an argument names one of those. */
static struct strv search_top(struct search s, int dir, const char *top)
{
    EACH(granted, s.process->granted[false])
        if (path_below(top, *granted))
            return s.found;
    search_folder(&s, dir, top, strv_has(s.paths, top) ? top : NULL, 0);
    return s.found;
}

lost_output_list lost_output_find(struct arena *arena, const struct process *process,
                                  const struct strv *paths, struct str said)
{
    struct search search = { .arena = arena, .process = process, .paths = paths, .said = said };
    lost_output_list all = { 0 };
    if (!process->private_home)
        return all;
    AUTO_CLOSE int home = open(process->private_home, O_DIRECTORY | O_CLOEXEC);
    struct strv lost = search_top(search, process->sandbox.tmp, "/tmp");
    struct strv kept = search_top(search, home, process->home);
    EACH(path, lost)
        VEC_ADD(arena, &all, { *path, NULL });
    EACH(path, kept)
        VEC_ADD(
            arena, &all,
            { *path, path_join(arena, process->private_home, path_below(*path, process->home)) });
    return all;
}
