#include "core/source/repository.h"

#include "base/path.h"
#include "base/url/url.h"

#define WORD_BYTES ALPHANUMERIC "._-"

static const struct forge {
    const char *prefix, *url;
} forges[] = {
    { "github:", "https://github.com/" },
    { "gitlab:", "https://gitlab.com/" },
    { "bitbucket:", "https://bitbucket.org/" },
};

static bool is_owner_and_name(struct str text)
{
    struct str owner;
    return str_next(&text, '/', &owner) && bytes_span(owner, BYTE_ALPHANUMERIC) && text.len &&
           str_only(owner, WORD_BYTES) && str_only(text, WORD_BYTES) && !str_ends(text, ".tgz") &&
           !str_ends(text, ".tar.gz");
}

/* Sets the URL that `text` stands for, in two parts. */
static bool expand(enum repository_syntax syntax, const char *text, const char **front,
                   const char **rest)
{
    struct str address = str_until(str_of(text), "#");
    bool is_npm = syntax == REPOSITORY_NPM;
    *front = "";
    *rest = text;
    if (str_starts(address, "git+")) {
        *rest += strlen("git+");
        return true;
    }
    for (const struct forge *forge = forges; forge < forges + COUNT_OF(forges); forge++) {
        if (str_starts(address, forge->prefix)) {
            *front = forge->url;
            *rest += strlen(forge->prefix);
            return true;
        }
        if (is_npm && str_starts(address, forge->url))
            return is_owner_and_name(str_from(address, strlen(forge->url)));
    }
    if (is_npm && is_owner_and_name(address))
        *front = forges[0].url;
    return **front || str_starts(address, "git://");
}

bool repository_is_named(enum repository_syntax syntax, const char *text)
{
    const char *front;
    const char *rest;
    return expand(syntax, text, &front, &rest);
}

int repository_check_ref(const char *ref, struct error *err)
{
    if (!*ref || strchr("-+./", *ref) || !str_only(str_of(ref), WORD_BYTES "/+@") ||
        strstr(ref, ".."))
        return error_set(err, "a repository's ref is the name of a branch or a tag, or a commit");
    return 0;
}

bool repository_ref_is_hex(const char *ref)
{
    return ref && strlen(ref) >= 7 && str_only(str_of(ref), HEX_DIGITS);
}

static int check_url(const char *url, struct error *err)
{
    struct str scheme = str_until(str_of(url), ":");
    struct str authority = str_until(url_after_scheme(str_of(url)), "/");
    bool is_ssh = str_is(scheme, "ssh");
    if (!word_in(scheme, "https http ssh git file") ||
        !str_starts(str_of(url + scheme.len), "://") || !authority.len != str_is(scheme, "file"))
        return error_set(err, "a repository's URL starts with https://, http://, ssh://, git:// "
                              "or file:///");
    if (str_find(authority, STR("@")) && (!is_ssh || str_find(str_until(authority, "@"), STR(":"))))
        return error_set(err, "a repository's URL may hold no credentials, since a pin is made to "
                              "be shared; leave them to git's credential helper");
    if (!str_only(str_of(url), WORD_BYTES ":/@~%+[]") || str_starts(authority, "-") ||
        strstr(url, "/../"))
        return error_set(err, "a repository's URL must be plain, with no variable, query or `..`");
    return 0;
}

static void read_npm_fragment(struct arena *arena, const char *fragment, struct repository *out)
{
    while (*fragment) {
        const char *end = strstr(fragment, "::");
        struct str part = { fragment, end ? (size_t)(end - fragment) : strlen(fragment) };
        if (str_starts(part, "path:"))
            out->path = str_dup(arena, str_from(part, strlen("path:")));
        else if (part.len)
            out->ref = str_dup(arena, part);
        fragment += part.len + (end ? strlen("::") : 0);
    }
}

static void read_plain_fragment(struct arena *arena, const char *fragment, struct repository *out)
{
    for (struct str rest = str_of(fragment), part; str_next(&rest, '&', &part);)
        if (str_starts(part, "subdirectory="))
            out->path = str_dup(arena, str_from(part, strlen("subdirectory=")));
        else if (!str_starts(part, "egg="))
            out->path = str_dup(arena, part);
}

/* The @ before a ref is in the URL's path, and does not begin a folder's name. */
static void split_ref(struct arena *arena, struct repository *out)
{
    const char *at = out->url + url_front(str_of(out->url)).len;
    while ((at = strchr(at, '@')) && at > out->url && at[-1] == '/')
        at++;
    if (!at)
        return;
    out->ref = at + 1;
    out->url = str_dup(arena, (struct str){ out->url, (size_t)(at - out->url) });
}

int repository_parse(struct arena *arena, enum repository_syntax syntax, const char *text,
                     struct repository *out, struct error *err)
{
    struct repository found = { 0 };
    const char *front;
    const char *rest;
    if (!expand(syntax, text, &front, &rest))
        return error_set(err, "a repository is named as git+URL or github:OWNER/NAME");
    struct str address = str_until(str_of(rest), "#");
    const char *fragment = str_from(str_of(rest), address.len + 1).ptr;
    found.url = str_format(arena, "%s%s", front, str_dup(arena, address));
    if (syntax == REPOSITORY_NPM) {
        read_npm_fragment(arena, fragment, &found);
    } else {
        read_plain_fragment(arena, fragment, &found);
        split_ref(arena, &found);
    }
    if (check_url(found.url, err) < 0 || (found.ref && repository_check_ref(found.ref, err) < 0))
        return -1;
    if (found.path) {
        struct str path = str_of(found.path + (found.path[0] == '/'));
        found.path = str_dup(arena, str_head(path, path.len - str_ends(path, "/")));
        if (!path_is_plain(found.path) || found.path[0] == '/' ||
            !str_only(str_of(found.path), WORD_BYTES "/@+") ||
            strstr(str_format(arena, "/%s/", found.path), "/.git/"))
            return error_set(err, "the path after a repository's URL must be a folder inside it");
    }
    *out = found;
    return 0;
}

const char *repository_text(struct arena *arena, enum repository_syntax syntax,
                            const struct repository *repository)
{
    bool is_npm = syntax == REPOSITORY_NPM;
    struct buf text = { .arena = arena };
    buf_printf(&text, "git+%s", repository->url);
    if (repository->ref)
        buf_printf(&text, "%c%s", is_npm ? '#' : '@', repository->ref);
    if (repository->path && is_npm)
        buf_printf(&text, "%spath:%s", repository->ref ? "::" : "#", repository->path);
    else if (repository->path)
        buf_printf(&text, "#subdirectory=%s", repository->path);
    return buf_str(&text).ptr;
}

bool revision_is_commit(struct str text)
{
    return text.len == 40 && str_only(text, HEX_DIGITS);
}

void revision_write(struct json_writer *w, const char *key, const struct revision *revision)
{
    json_open(w, key, '{');
    json_put_text(w, "commit", revision->commit);
    digest_write(w, "digest", &revision->tree);
    json_close(w, '}');
}

int revision_read(struct arena *arena, const struct json *object, struct revision *out,
                  struct error *err)
{
    out->commit = json_text(arena, json_get(object, "commit"));
    if (!revision_is_commit(str_of(out->commit)))
        return error_set(err, "its repository's commit is not given in full");
    return digest_read(json_get(object, "digest"), PROFILE_TREE, &out->tree, err);
}
