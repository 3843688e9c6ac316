#include "confined/remote/discovery.h"

#define PROBE "{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"tools/list\",\"params\":{}}"

static const char *text_of(const struct oauth *oauth, const struct json *document, const char *key)
{
    return str_dup(oauth->arena, json_string(json_get(document, key)));
}

static const char *without_slash(struct arena *arena, const char *text)
{
    return str_dup(arena, str_head(str_of(text), strlen(text) - str_ends(str_of(text), "/")));
}

static bool skip_body(void *context, struct str bytes)
{
    (void)context, (void)bytes;
    return false;
}

/* A request with no token shows where the metadata is, and whether the server is on the intranet,
 * where its authorization server may be too. */
static int probe(const struct oauth *oauth, const struct url *server, const struct strv *headers,
                 struct error *err)
{
    struct login *login = oauth->login;
    struct http_request request = { .method = "POST",
                                    .url = *server,
                                    .headers = strv_copy(oauth->arena, headers),
                                    .body = STR(PROBE),
                                    .timeout = OAUTH_TIMEOUT,
                                    .on_body = skip_body };
    struct http_reply reply = { 0 };
    strv_add_all(
        oauth->arena, &request.headers,
        WORDS("Content-Type: application/json", "Accept: application/json, text/event-stream"));
    if (http_fetch(oauth->arena, oauth->client, &request, &reply, err) < 0 && !reply.status)
        return -1;
    struct str challenge = str_of(reply.challenge);
    const char *metadata = oauth_challenge_value(oauth->arena, challenge, "resource_metadata");
    login->allow_private |= reply.from_private;
    login->metadata_url = *metadata ? metadata : login->metadata_url;
    login->wanted_scope = oauth_scope_union(
        oauth->arena, login->wanted_scope, oauth_challenge_value(oauth->arena, challenge, "scope"));
    return 0;
}

/* Leaves NULL if none of `places` has a document with the member `key`. */
static int fetch_first(const struct oauth *oauth, const char *const *places, const char *key,
                       struct json **out, struct error *err)
{
    for (; *places; places++) {
        struct http_request request = { .method = "GET" };
        long status;
        if (!**places)
            continue;
        if (oauth_url(oauth, *places, &request.url, err) < 0 ||
            oauth_request(oauth, request, &status, out, err) < 0)
            return -1;
        if (status == 200 && json_get(*out, key))
            return 0;
        if (status == 429 || status >= 500)
            return error_set(err, "%s answered %s", request.url.text,
                             http_status_text(oauth->arena, status));
    }
    *out = NULL;
    return 0;
}

/* A server that could name any resource would be handed the user's token for another. */
static bool covers(struct arena *arena, const char *resource, const struct url *server)
{
    struct url url;
    struct error ignored;
    return url_parse(arena, str_of(resource), &url, &ignored) == 0 &&
           url_same_origin(&url, server) &&
           str_starts(str_of(str_format(arena, "%s/", server->path)),
                      str_format(arena, "%s/", without_slash(arena, url.path)));
}

static int read_resource(const struct oauth *oauth, const struct json *document,
                         const struct url *server, struct authorization_server *out,
                         struct error *err)
{
    struct strv scopes = { 0 };
    const struct json *issuers = json_get(document, "authorization_servers");
    out->resource = text_of(oauth, document, "resource");
    if (!covers(oauth->arena, out->resource, server))
        return error_refuse(err, "it asks for a token for `%.200s`, which is not its own address",
                            out->resource);
    if (json_count(issuers))
        out->issuer = str_dup(oauth->arena, json_string(json_first(issuers)));
    JSON_EACH(issuer, issuers)
        if (*oauth->login->issuer && str_is(json_string(issuer), oauth->login->issuer))
            out->issuer = oauth->login->issuer;
    JSON_EACH(scope, json_get(document, "scopes_supported"))
        strv_add(oauth->arena, &scopes, str_dup(oauth->arena, json_string(scope)));
    out->scopes = strv_join(oauth->arena, &scopes, " ");
    return 0;
}

static bool is_same_issuer(struct arena *arena, const char *a, const char *b)
{
    return strcmp(without_slash(arena, a), without_slash(arena, b)) == 0;
}

static int read_metadata(const struct oauth *oauth, const struct json *metadata,
                         struct authorization_server *out, struct error *err)
{
    const char *issuer = text_of(oauth, metadata, "issuer");
    if (!is_same_issuer(oauth->arena, issuer, out->issuer) &&
        !(oauth->other_issuer && is_same_issuer(oauth->arena, issuer, oauth->other_issuer)))
        return error_refuse(err,
                            "the metadata of %.120s is that of another issuer, `%.120s`; if you "
                            "trust %.120s with your login there, name that issuer with --issuer",
                            out->issuer, issuer, text_of(oauth, metadata, "token_endpoint"));
    if (!json_has_string(json_get(metadata, "code_challenge_methods_supported"), STR("S256")))
        return error_refuse(err, "%.200s does not offer PKCE with S256, which MCP requires",
                            issuer);
    out->issuer = issuer;
    out->metadata = metadata;
    out->authorization_endpoint = text_of(oauth, metadata, "authorization_endpoint");
    out->token_endpoint = text_of(oauth, metadata, "token_endpoint");
    out->registration_endpoint = text_of(oauth, metadata, "registration_endpoint");
    return 0;
}

static int find_metadata(const struct oauth *oauth, const char *issuer, struct json **out,
                         struct error *err)
{
    struct arena *arena = oauth->arena;
    struct url url;
    if (oauth_url(oauth, issuer, &url, err) < 0)
        return -1;
    const char *path = without_slash(arena, url.path);
    return fetch_first(
        oauth,
        WORDS(str_format(arena, "%s/.well-known/oauth-authorization-server%s", url.origin, path),
              str_format(arena, "%s/.well-known/openid-configuration%s", url.origin, path),
              *path ? str_format(arena, "%s%s/.well-known/openid-configuration", url.origin, path)
                    : ""),
        "issuer", out, err);
}

/* Behind a proxy, a server may name its metadata by an address that is of use only there. */
static int find_resource(const struct oauth *oauth, const struct url *server, struct json **out,
                         struct error *err)
{
    struct arena *arena = oauth->arena;
    const char *path = without_slash(arena, server->path);
    const char *root = str_format(arena, "%s/.well-known/oauth-protected-resource", server->origin);
    const char *named = oauth->login->metadata_url;
    struct url url;
    struct error why;
    if (*named == '/' && url_resolve(arena, server, str_of(named), &url, &why) == 0)
        named = url.text;
    bool is_unusable = *named && oauth_url(oauth, named, &url, &why) < 0;
    if (fetch_first(oauth,
                    WORDS(is_unusable ? "" : named,
                          *path ? str_format(arena, "%s%s", root, path) : "", root),
                    "resource", out, err) < 0)
        return -1;
    if (is_unusable && !*out)
        return error_set(err, "%s", why.text);
    return 0;
}

int oauth_discover(const struct oauth *oauth, const struct url *server, const struct strv *headers,
                   struct authorization_server *out, struct error *err)
{
    struct arena *arena = oauth->arena;
    const char *path = without_slash(arena, server->path);
    struct json *resource;
    struct json *metadata;
    /* In 2025-03-26 a server publishes nothing, and is its own authorization server. */
    *out = (struct authorization_server){
        .issuer = server->origin,
        .authorization_endpoint = str_format(arena, "%s/authorize", server->origin),
        .token_endpoint = str_format(arena, "%s/token", server->origin),
        .registration_endpoint = str_format(arena, "%s/register", server->origin),
        .resource = str_format(arena, "%s%s", server->origin, path),
        .scopes = "",
    };
    if (probe(oauth, server, headers, err) < 0)
        return -1;
    if (find_resource(oauth, server, &resource, err) < 0)
        return -1;
    if (resource && read_resource(oauth, resource, server, out, err) < 0)
        return -1;
    if (find_metadata(oauth, out->issuer, &metadata, err) < 0)
        return -1;
    if (metadata)
        return read_metadata(oauth, metadata, out, err);
    if (resource)
        return error_set(err, "%.200s publishes no OAuth metadata", out->issuer);
    return 0;
}
