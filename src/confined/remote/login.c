/* pinlatch-login: one login, from discovery to stored tokens. The answer comes from a browser, to
 * loopback, or the person pastes the address at which the browser ended. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json/json.h"
#include "base/text.h"
#include "base/url/address.h"
#include "confined/remote/oauth.h"

#define PROBE "{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"tools/list\",\"params\":{}}"
#define VISITORS_MAX 8 /* browsers open connections that they never use */
#define HEAD_MAX (64 * KIB)
#define REPLY(status, text)                                                                        \
    STR("HTTP/1.1 " status "\r\nContent-Type: text/plain\r\nCache-Control: no-store\r\n"           \
        "Connection: close\r\n\r\n" text "\n")

/* A connection, or the person's own input. */
struct visitor {
    int fd;
    struct buf said;
};

struct authorization_server {
    const char *issuer, *authorization_endpoint, *token_endpoint, *registration_endpoint;
    const char *resource;        /* the name that tokens are asked for under */
    const char *scopes;          /* those that the server says it has */
    const struct json *metadata; /* NULL if it publishes none */
};

struct login_attempt {
    struct oauth oauth;
    struct authorization_server server;
    const char *redirect_uri;
    char state[33], verifier[65];
};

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

static int read_resource(const struct oauth *oauth, const struct json *document,
                         const struct url *server, struct authorization_server *out,
                         struct error *err)
{
    struct arena *arena = oauth->arena;
    struct strv scopes = { 0 };
    const struct json *issuers = json_get(document, "authorization_servers");
    out->resource = text_of(oauth, document, "resource");
    /* A server that could name any resource would be handed the user's token for another. */
    struct url url;
    struct error ignored;
    bool is_own = url_parse(arena, str_of(out->resource), &url, &ignored) == 0 &&
                  url_same_origin(&url, server) &&
                  str_starts(str_of(str_format(arena, "%s/", server->path)),
                             str_format(arena, "%s/", without_slash(arena, url.path)));
    if (!is_own)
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

static int read_metadata(const struct oauth *oauth, const struct json *metadata,
                         struct authorization_server *out, struct error *err)
{
    const char *issuer = text_of(oauth, metadata, "issuer");
    const char *named = without_slash(oauth->arena, issuer);
    if (strcmp(named, without_slash(oauth->arena, out->issuer)) != 0 &&
        !(oauth->other_issuer &&
          strcmp(named, without_slash(oauth->arena, oauth->other_issuer)) == 0))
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

/* From a server's URL to its authorization server: RFC 9728, then RFC 8414 or OpenID discovery.
 * May update the login's challenge. */
static int discover(const struct oauth *oauth, const struct url *server, const struct strv *headers,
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

    struct url issuer;
    if (oauth_url(oauth, out->issuer, &issuer, err) < 0)
        return -1;
    const char *origin = issuer.origin;
    path = without_slash(arena, issuer.path);
    const char *const *places = WORDS(
        str_format(arena, "%s/.well-known/oauth-authorization-server%s", origin, path),
        str_format(arena, "%s/.well-known/openid-configuration%s", origin, path),
        *path ? str_format(arena, "%s%s/.well-known/openid-configuration", origin, path) : "");
    if (fetch_first(oauth, places, "issuer", &metadata, err) < 0)
        return -1;
    if (metadata)
        return read_metadata(oauth, metadata, out, err);
    if (resource)
        return error_set(err, "%.200s publishes no OAuth metadata", out->issuer);
    return 0;
}

static bool offers(const struct login_attempt *a, const char *key, const char *value)
{
    return json_has_string(json_get(a->server.metadata, key), str_of(value));
}

/* The first of `methods` that the server lists, or else the first of all. */
static const char *choose_method(const struct login_attempt *a, const char *const *methods)
{
    for (const char *const *method = methods; *method; method++)
        if (offers(a, "token_endpoint_auth_methods_supported", *method))
            return *method;
    return methods[0];
}

static struct str registration(const struct login_attempt *a, const char *scope)
{
    struct json_writer w = json_compact(a->oauth.arena);
    bool refreshes = !json_get(a->server.metadata, "grant_types_supported") ||
                     offers(a, "grant_types_supported", "refresh_token");
    json_open(&w, NULL, '{');
    json_put_text(&w, "client_name", "pinlatch");
    json_put_text(&w, "application_type", "native");
    json_open(&w, "redirect_uris", '[');
    json_put_text(&w, NULL, a->redirect_uri);
    json_close(&w, ']');
    json_put_raw(&w, "grant_types",
                 refreshes ? STR("[\"authorization_code\",\"refresh_token\"]")
                           : STR("[\"authorization_code\"]"));
    json_put_raw(&w, "response_types", STR("[\"code\"]"));
    json_put_text(&w, "token_endpoint_auth_method", a->oauth.login->client_method);
    if (*scope)
        json_put_text(&w, "scope", scope);
    json_close(&w, '}');
    return json_written(&w);
}

static int register_client(const struct login_attempt *a, struct error *err)
{
    struct arena *arena = a->oauth.arena;
    struct login *login = a->oauth.login;
    struct http_request request = { .method = "POST" };
    struct json *answer;
    long status;
    if (!*a->server.registration_endpoint)
        return error_set(err,
                         "%s registers no clients; register one there with the redirect %s, "
                         "and give --client-id and --port",
                         a->server.issuer, a->redirect_uri);
    /* The Python SDK offers Basic, and then looks for the client's id in the form. */
    login->client_method =
        choose_method(a, WORDS("none", "client_secret_post", "client_secret_basic"));
    if (oauth_url(&a->oauth, a->server.registration_endpoint, &request.url, err) < 0)
        return -1;
    /* Some servers grant only registered scopes, and others refuse to register any. */
    for (const char *scope = login->scope;; scope = "") {
        request.headers = (struct strv){ 0 };
        strv_add(arena, &request.headers, "Content-Type: application/json");
        request.body = registration(a, scope);
        if (oauth_request(&a->oauth, request, &status, &answer, err) < 0)
            return -1;
        if (status != 400 || !*scope)
            break;
    }
    const char *method = json_text(arena, json_get(answer, "token_endpoint_auth_method"));
    login->client_id = str_dup(arena, json_string(json_get(answer, "client_id")));
    login->client_secret = str_dup(arena, json_string(json_get(answer, "client_secret")));
    if (method)
        login->client_method = method;
    else if (*login->client_secret)
        login->client_method = choose_method(a, WORDS("client_secret_post", "client_secret_basic"));
    if (status / 100 == 2 && *login->client_id)
        return 0;
    if (!a->server.metadata)
        return error_set(err, "it offers no OAuth login; if it takes a key, use --header");
    oauth_refused(&a->oauth, "the registration", status, answer, err);
    return error_suffix(err, "if you have registered a client there, give --client-id");
}

/* Nothing that belongs to one authorization server is ever shown to another. */
static void prepare_login(const struct login_attempt *a, const struct login_options *options)
{
    struct arena *arena = a->oauth.arena;
    struct login *login = a->oauth.login;
    if (!str_is(str_of(login->issuer), a->server.issuer)) {
        login->client_is_given = false;
        login->scope = "";
    }
    if (options->client_id) {
        login->client_is_given = true;
        login->client_id = options->client_id;
        login->client_secret = str_of(options->client_secret).ptr;
        login->client_method =
            options->client_secret
                ? choose_method(a, WORDS("client_secret_basic", "client_secret_post"))
                : "none";
    }
    if (options->port || !login->client_is_given)
        login->port = options->port;
    login->issuer = a->server.issuer;
    login->token_endpoint = a->server.token_endpoint;
    login->resource = a->server.resource;
    login->access_token = login->refresh_token = "";
    const char *wanted = *login->wanted_scope ? login->wanted_scope : a->server.scopes;
    login->scope = options->scope ? oauth_scope_union(arena, options->scope, "")
                                  : oauth_scope_union(arena, login->scope, wanted);
    /* Asked for alone, offline_access would take the place of the server's default scopes. */
    if (*login->scope && offers(a, "scopes_supported", "offline_access"))
        login->scope = oauth_scope_union(arena, login->scope, "offline_access");
    login->wanted_scope = "";
}

static int show_page(const struct login_attempt *a, int monitor, struct error *err)
{
    struct arena *arena = a->oauth.arena;
    const struct login *login = a->oauth.login;
    struct buf query = { .arena = arena };
    struct url page;
    if (oauth_url(&a->oauth, a->server.authorization_endpoint, &page, err) < 0)
        return -1;
    struct hash hash = sha256_of(str_of(a->verifier));
    char bytes[SHA256_HEX_LEN / 2];
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = (char)(hex_value(hash.hex[2 * i]) * 16 + hex_value(hash.hex[2 * i + 1]));
    const char *challenge = base64url_encode(arena, (struct str){ bytes, sizeof(bytes) });

    buf_add(&query, str_from(str_of(page.query), 1));
    oauth_form_add(&query, "response_type", "code");
    oauth_form_add(&query, "client_id", login->client_id);
    oauth_form_add(&query, "redirect_uri", a->redirect_uri);
    oauth_form_add(&query, "state", a->state);
    oauth_form_add(&query, "code_challenge", challenge);
    oauth_form_add(&query, "code_challenge_method", "S256");
    oauth_form_add(&query, "resource", login->resource);
    oauth_form_add(&query, "scope", login->scope);
    if (strstr(login->scope, "offline_access"))
        oauth_form_add(&query, "prompt", "consent"); /* or OpenID Connect ignores that scope */
    const char *text = str_format(arena, "%s%s?%s", page.origin, page.path, buf_str(&query).ptr);
    struct login_page message = { str_of(text) };
    return channel_send(monitor, MSG(login_page, &message), NEVER, err);
}

/* `line` is a request's first line, or a pasted address. */
static bool has_state(struct arena *arena, struct str line, const char *state, struct str *query)
{
    struct str before;
    str_next(&line, '?', &before);
    line = str_copy(arena, line);
    *query = str_head(line, strcspn(line.ptr, " #\r\n"));
    return str_is(str_of(oauth_form_value(arena, *query, "state")), state);
}

/* Returns false at the end of the visitor's input. */
static bool read_more(struct visitor *visitor)
{
    ssize_t n = read(visitor->fd, buf_room(&visitor->said, 4 * KIB), 4 * KIB);
    visitor->said.len += n > 0 ? (size_t)n : 0;
    return n > 0 && visitor->said.len < HEAD_MAX;
}

static bool read_browser(struct arena *arena, struct visitor *visitor, const char *state,
                         struct str *query)
{
    bool open = read_more(visitor);
    struct str rest = buf_str(&visitor->said);
    struct str line;
    if (open && !str_find(rest, STR("\r\n\r\n")))
        return false;
    bool found = open && str_next(&rest, '\n', &line) && has_state(arena, line, state, query);
    struct str reply =
        found ? REPLY("200 OK", "pinlatch has the answer. You can close this page.")
              : REPLY("404 Not Found", "This is not the answer that pinlatch is waiting for.");
    send(visitor->fd, reply.ptr, reply.len, MSG_NOSIGNAL | MSG_DONTWAIT);
    fd_close(&visitor->fd);
    return found;
}

static bool read_person(struct arena *arena, struct visitor *person, const char *state,
                        struct str *query)
{
    if (!read_more(person))
        person->fd = -1;
    struct str rest = buf_str(&person->said);
    if (person->fd >= 0 && !str_ends(rest, "\n"))
        return false;
    person->said.len = 0;
    for (struct str line; str_next(&rest, '\n', &line);) {
        if (has_state(arena, line, state, query))
            return true;
        if (str_trim(line).len &&
            fd_write_all(STDERR_FILENO, STR("That is not the whole address at which this login "
                                            "ended. Paste it again:\n")) < 0)
            break;
    }
    return false;
}

/* Waits for a query that has our `state`. Whatever else comes is answered, and does not count. */
static int await_redirect(struct arena *arena, int listener, int pasted, const char *state,
                          int64_t patience, struct str *query, struct error *err)
{
    struct visitor person = { pasted, { .arena = arena } };
    struct visitor visitors[VISITORS_MAX];
    struct pollfd fds[VISITORS_MAX + 2];
    bool found = false;
    size_t arrivals = 0;
    for (size_t i = 0; i < VISITORS_MAX; i++)
        visitors[i] = (struct visitor){ -1, { .arena = arena } };
    for (int64_t deadline = clock_now() + patience; !found && clock_now() < deadline;) {
        for (size_t i = 0; i < VISITORS_MAX; i++)
            fds[i] = (struct pollfd){ visitors[i].fd, POLLIN, 0 };
        fds[VISITORS_MAX] = (struct pollfd){ person.fd, POLLIN, 0 };
        fds[VISITORS_MAX + 1] = (struct pollfd){ listener, POLLIN, 0 };
        if (poll(fds, COUNT_OF(fds), clock_timeout(deadline)) < 0 && errno != EINTR)
            break;
        for (size_t i = 0; i < VISITORS_MAX && !found; i++)
            found = fds[i].revents && read_browser(arena, &visitors[i], state, query);
        found = found || (fds[VISITORS_MAX].revents && read_person(arena, &person, state, query));
        if (fds[VISITORS_MAX + 1].revents) {
            struct visitor *oldest = &visitors[arrivals++ % VISITORS_MAX];
            fd_close(&oldest->fd);
            oldest->fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
            oldest->said.len = 0;
        }
    }
    for (size_t i = 0; i < VISITORS_MAX; i++)
        fd_close(&visitors[i].fd);
    if (!found)
        return error_set(err, "the login was not finished within %s (see --timeout)",
                         unit_format(UNIT_TIME, (size_t)patience).text);
    return 0;
}

static int redeem(const struct login_attempt *a, struct str query, struct error *err)
{
    struct arena *arena = a->oauth.arena;
    const char *issuer = oauth_form_value(arena, query, "iss");
    const char *code = oauth_form_value(arena, query, "code");
    const char *refusal = oauth_form_value(arena, query, "error");
    const char *reason = oauth_form_value(arena, query, "error_description");
    struct buf form = { .arena = arena };
    /* RFC 9207: a code from one server must not be taken to another. */
    if (issuer ? strcmp(issuer, a->server.issuer) != 0
               : json_is_true(json_get(a->server.metadata,
                                       "authorization_response_iss_parameter_supported")))
        return error_refuse(err, "the answer does not name %s as its issuer", a->server.issuer);
    if (refusal || !code)
        return error_refuse(err, "the authorization server said no: %.100s%s%.300s",
                            refusal ? refusal : "it sent no code", reason ? ": " : "",
                            reason ? reason : "");
    oauth_form_add(&form, "grant_type", "authorization_code");
    oauth_form_add(&form, "code", code);
    oauth_form_add(&form, "redirect_uri", a->redirect_uri);
    oauth_form_add(&form, "code_verifier", a->verifier);
    return oauth_get_tokens(&a->oauth, &form, err);
}

static int run(struct role_start *start, struct error *err)
{
    const struct login_setup *setup = start->setup;
    struct arena *arena = start->arena;
    struct http_client client = http_client_for(arena, &setup->target);
    struct login login;
    struct login_attempt a = { .oauth = { arena, &client, &login, setup->options.issuer } };
    struct str text;
    struct str query;
    struct error ignored;
    if (login_fetch(arena, start->channel, false, &text, err) < 0)
        return -1;
    login_parse(arena, text, &login, &ignored); /* a login that cannot be read is replaced */
    login.allow_private |= setup->options.allow_private;
    if (discover(&a.oauth, &setup->target.url, &setup->target.headers, &a.server, err) < 0)
        return -1;
    prepare_login(&a, &setup->options);

    struct endpoint local = { { AF_INET, { 127, 0, 0, 1 } }, (uint16_t)login.port };
    AUTO_CLOSE int listener = endpoint_listen(&local, err);
    if (listener < 0)
        return error_errno(err, "cannot listen on port %u for the browser", local.port);
    a.redirect_uri = str_format(arena, "http://%s/callback", endpoint_text(arena, &local));
    if (random_hex(a.state, sizeof(a.state), err) < 0 ||
        random_hex(a.verifier, sizeof(a.verifier), err) < 0)
        return -1;
    if (!login.client_is_given && register_client(&a, err) < 0)
        return -1;

    if (show_page(&a, start->channel, err) < 0)
        return -1;
    if (await_redirect(arena, listener, start->fds.at[0], a.state, setup->options.patience, &query,
                       err) < 0)
        return -1;
    if (redeem(&a, query, err) < 0)
        return -1;

    /* Only the holder of the lock may store. */
    if (login_fetch(arena, start->channel, true, &text, err) < 0)
        return -1;
    return login_store(start->channel, login_text(arena, &login), err);
}

const struct role login_role = { "login", CONFINE_HTTP, &login_setup_shape, libcurl_load,
                                 .run = run };
