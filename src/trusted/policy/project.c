#include "trusted/policy/project.h"

#include <ctype.h>

#include "base/path.h"
#include "trusted/policy/tool.h"

static const char *without_suffix(struct arena *arena, const char *path)
{
    struct str name = str_of(path);
    while (str_ends(name, "/") || str_ends(name, ".git"))
        name.len -= str_ends(name, "/") ? 1 : strlen(".git");
    return str_dup(arena, name);
}

static const char *local_name(struct arena *arena, const char *path, const char *checkout)
{
    struct error ignored;
    const char *resolved;
    path = path_from(arena, checkout, path);
    return without_suffix(arena, path_resolve(arena, path, &resolved, &ignored) == 0
                                     ? resolved
                                     : path_tidy(arena, path));
}

const char *project_name_of(struct arena *arena, const char *address, const char *checkout)
{
    size_t lead = strcspn(address, ":/");
    if (str_starts(str_of(address), "file://"))
        return local_name(arena, address + strlen("file://"), checkout);
    if (address[lead] != ':')
        return local_name(arena, address, checkout);

    bool has_scheme = str_starts(str_of(address + lead), "://");
    const char *start = has_scheme ? address + lead + 3 : address;
    struct str host = { start, has_scheme ? strcspn(start, "/?#\\") : lead };
    const char *path = start + host.len + !has_scheme;
    const char *at = memrchr(host.ptr, '@', host.len);
    host = at ? str_from(host, (size_t)(at + 1 - host.ptr)) : host;
    const char *port = str_ends(host, "]") ? NULL : memrchr(host.ptr, ':', host.len);
    host = port ? str_head(host, (size_t)(port - host.ptr)) : host;

    struct buf name = { .arena = arena };
    buf_add(&name, host);
    buf_printf(&name, "/%s", path + strspn(path, "/"));
    for (size_t i = 0; i < name.len; i++)
        name.ptr[i] = (char)tolower((unsigned char)name.ptr[i]);
    return without_suffix(arena, buf_str(&name).ptr);
}

static int rank_of(struct str key)
{
    return str_is(key, "pinlatch.project")                       ? 0
           : str_is(key, "remote.upstream.url")                  ? 1
           : str_is(key, "remote.origin.url")                    ? 2
           : str_starts(key, "remote.") && str_ends(key, ".url") ? 3
                                                                 : -1;
}

static int add_remotes(struct arena *arena, const char *checkout, struct strv *out,
                       struct error *err)
{
    struct str config;
    int status =
        tool_git(arena, checkout, WORDS("config", "--local", "--null", "--list"), &config, err);
    if (status != 0)
        return status < 0 ? -1 : 0; /* no repository that git will read, so it has no remote */
    for (int rank = 0; rank <= 3; rank++) {
        for (struct str rest = config, value, key; str_next(&rest, '\0', &value);) {
            if (!str_next(&value, '\n', &key) || !value.len || rank_of(key) != rank)
                continue;
            const char *text = str_dup(arena, value);
            strv_add_once(arena, out,
                          rank || strchr(text, ':') ? project_name_of(arena, text, checkout)
                                                    : text);
        }
    }
    return 0;
}

int project_names(struct arena *arena, const struct subject *subject, struct strv *out,
                  struct error *err)
{
    *out = (struct strv){ 0 };
    if (!subject->checkout) {
        strv_add(arena, out,
                 portable_path(arena, &(struct machine){ .home = subject->machine.home },
                               subject->pins));
        return 0;
    }
    if (add_remotes(arena, subject->checkout, out, err) < 0)
        return -1;
    const char *pins = path_below(subject->pins, subject->checkout);
    const char *folder = path_below(subject->machine.workspace, subject->checkout);
    struct str own = str_head(str_of(subject->project), strlen(subject->project) - strlen(pins));
    strv_add_once(arena, out, without_suffix(arena, str_dup(arena, own)));
    if (*folder)
        EACH(name, *out)
            *name = str_format(arena, "%s:%s", *name, folder);
    return 0;
}
