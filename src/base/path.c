#include "base/path.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *path_join(struct arena *arena, const char *dir, const char *name)
{
    bool slash = *dir && *name && !str_ends(str_of(dir), "/");
    return str_format(arena, "%s%s%s", dir, slash ? "/" : "", name);
}

const char *path_from(struct arena *arena, const char *dir, const char *path)
{
    return path[0] == '/' ? path : path_join(arena, dir, path);
}

const char *path_parent(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : str_dup(arena, (struct str){ path, (size_t)(slash - path) });
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_below(const char *path, const char *dir)
{
    size_t len = strcmp(dir, "/") == 0 ? 0 : strlen(dir);
    if (strncmp(path, dir, len) != 0)
        return NULL;
    if (path[len] == '/')
        return path + len + 1;
    return path[len] ? NULL : path + len;
}

bool path_is_plain(const char *path)
{
    struct str rest = str_of(path + (path[0] == '/'));
    bool plain = *path && !str_ends(rest, "/");
    for (struct str name; str_next(&rest, '/', &name);)
        plain &= !str_among(name, WORDS("", ".", ".."));
    return plain;
}

const char *path_tidy(struct arena *arena, const char *path)
{
    struct buf out = { .arena = arena };
    for (struct str rest = str_of(path), part; str_next(&rest, '/', &part);) {
        if (str_is(part, "..")) {
            while (out.len && out.ptr[--out.len] != '/')
                continue;
        } else if (part.len && !str_is(part, ".")) {
            buf_putc(&out, '/');
            buf_add(&out, part);
        }
    }
    return out.len ? buf_str(&out).ptr : "/";
}

const char *path_uri(struct arena *arena, const char *path)
{
    struct buf uri = { .arena = arena };
    buf_puts(&uri, path[0] == '/' ? "file://" : "");
    for (; *path; path++) {
        if (strchr(ALPHANUMERIC "/-._~", *path))
            buf_putc(&uri, *path);
        else
            buf_printf(&uri, "%%%02X", (unsigned char)*path);
    }
    return buf_str(&uri).ptr;
}

int path_resolve(struct arena *arena, const char *path, const char **out, struct error *err)
{
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        return error_errno(err, "cannot find %s", path);
    *out = str_dup(arena, str_of(resolved));
    return 0;
}

int path_resolve_partly(struct arena *arena, const char *path, const char **out, struct error *err)
{
    const char *missing = "";
    while (path_resolve(arena, path, out, err) < 0) {
        const char *parent = path_parent(arena, path);
        if (err->code != ENOENT || strcmp(parent, path) == 0)
            return -1;
        missing = path_join(arena, path_base(path), missing);
        path = parent;
    }
    *out = path_tidy(arena, path_join(arena, *out, missing));
    return 0;
}

const char *path_which(struct arena *arena, const char *program, const char *search)
{
    for (struct str rest = str_of(search), dir; str_next(&rest, ':', &dir);) {
        if (!str_starts(dir, "/"))
            continue; /* what runs must not depend on the folder that a client starts us in */
        const char *path = path_join(arena, str_dup(arena, dir), program);
        struct stat st;
        if (stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}
