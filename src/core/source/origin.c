#include "core/source/origin.h"

#define PREFIX "git+"

bool origin_is_named(const char *text)
{
    return repository_is_named(REPOSITORY_PLAIN, text);
}

int origin_parse(struct arena *arena, const char *text, struct origin *out, struct error *err)
{
    const char *url = str_starts(str_of(text), PREFIX) ? text + strlen(PREFIX) : "";
    struct str host = str_until(str_of(url), ":/");
    if (url[0] == '/')
        text = str_format(arena, PREFIX "file://%s", url);
    else if (url[host.len] == ':' && !str_starts(str_of(url + host.len), "://"))
        text = str_format(arena, PREFIX "ssh://%s/%s", str_dup(arena, host),
                          url + host.len + 1 + (url[host.len + 1] == '/'));
    *out = (struct origin){ 0 };
    return repository_parse(arena, REPOSITORY_PLAIN, text, &out->repository, err);
}

const char *origin_text(struct arena *arena, const struct origin *origin)
{
    struct repository whole = origin->repository;
    const char *path = whole.path;
    if (!whole.url)
        return NULL;
    whole.path = NULL;
    return str_format(arena, "%s%s%s", repository_text(arena, REPOSITORY_PLAIN, &whole),
                      path ? "#" : "", path ? path : "");
}

void origin_write(struct json_writer *w, const struct origin *origin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (!origin->repository.url)
        return;
    json_put_text(w, "repository", origin_text(&scratch, origin));
    json_put_text(w, "commit", origin->commit);
}

int origin_read(struct arena *arena, const struct json *source, struct origin *out,
                struct error *err)
{
    const char *text = json_text(arena, json_get(source, "repository"));
    *out = (struct origin){ 0 };
    if (!json_get(source, "repository") && !json_get(source, "commit"))
        return 0;
    if (origin_parse(arena, text ? text : "", out, err) < 0)
        return error_prefix(err, "source.repository");
    out->commit = json_text(arena, json_get(source, "commit"));
    if (!revision_is_commit(str_of(out->commit)))
        return error_set(err, "its repository's commit is not given in full");
    return 0;
}
