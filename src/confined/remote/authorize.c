#include "confined/remote/authorize.h"

#include "base/encoding.h"
#include "base/file.h"
#include "confined/remote/oauth.h"
#include "confined/remote/redirect.h"
#include "trusted/worker/channel.h"

struct attempt {
    struct oauth oauth;
    struct authorization_server authority;
    const char *redirect_uri;
    char state[33], verifier[65];
};

static bool offers(const struct attempt *a, const char *key, const char *value)
{
    return json_has_string(json_get(a->authority.metadata, key), str_of(value));
}

/* The first of `methods` that the server lists, or else the first of all. */
static const char *choose_method(const struct attempt *a, const char *const *methods)
{
    for (const char *const *method = methods; *method; method++)
        if (offers(a, "token_endpoint_auth_methods_supported", *method))
            return *method;
    return methods[0];
}

static struct str registration(const struct attempt *a, const char *scope)
{
    struct json_writer w = json_compact(a->oauth.arena);
    bool refreshes = !json_get(a->authority.metadata, "grant_types_supported") ||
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

static int register_client(const struct attempt *a, struct error *err)
{
    struct arena *arena = a->oauth.arena;
    struct login *login = a->oauth.login;
    struct http_request request = { .method = "POST" };
    struct json *answer;
    long status;
    if (!*a->authority.registration_endpoint)
        return error_set(err,
                         "%s registers no clients; register one there with the redirect %s, "
                         "and give --client-id and --port",
                         a->authority.issuer, a->redirect_uri);
    /* The Python SDK offers Basic, and then looks for the client's id in the form. */
    login->client_method =
        choose_method(a, WORDS("none", "client_secret_post", "client_secret_basic"));
    if (oauth_url(&a->oauth, a->authority.registration_endpoint, &request.url, err) < 0)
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
    if (!a->authority.metadata)
        return error_set(err, "it offers no OAuth login; if it takes a key, use --header");
    oauth_refused(&a->oauth, "the registration", status, answer, err);
    return error_suffix(err, "if you have registered a client there, give --client-id");
}

/* Nothing that belongs to one authorization server is ever shown to another. */
static void prepare_login(const struct attempt *a, const struct login_options *options)
{
    struct arena *arena = a->oauth.arena;
    struct login *login = a->oauth.login;
    if (!str_is(str_of(login->issuer), a->authority.issuer)) {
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
    login->port = options->port ? options->port : login->client_is_given ? login->port : 0;
    login->issuer = a->authority.issuer;
    login->token_endpoint = a->authority.token_endpoint;
    login->resource = a->authority.resource;
    login->access_token = login->refresh_token = "";
    login->scope = options->scope ? oauth_scope_union(arena, options->scope, "")
                                  : oauth_scope_union(arena, login->scope,
                                                      *login->wanted_scope ? login->wanted_scope
                                                                           : a->authority.scopes);
    /* Asked for alone, it would take the place of the server's default scopes. */
    if (*login->scope && offers(a, "scopes_supported", "offline_access"))
        login->scope = oauth_scope_union(arena, login->scope, "offline_access");
    login->wanted_scope = "";
}

static const char *code_challenge(struct arena *arena, const char *verifier)
{
    struct hash hash = sha256_of(str_of(verifier));
    char bytes[SHA256_HEX_LEN / 2];
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = (char)(hex_value(hash.hex[2 * i]) * 16 + hex_value(hash.hex[2 * i + 1]));
    return base64url_encode(arena, (struct str){ bytes, sizeof(bytes) });
}

static int show_page(const struct attempt *a, int monitor, struct error *err)
{
    struct arena *arena = a->oauth.arena;
    const struct login *login = a->oauth.login;
    struct buf query = { .arena = arena };
    struct url page;
    if (oauth_url(&a->oauth, a->authority.authorization_endpoint, &page, err) < 0)
        return -1;
    buf_add(&query, str_from(str_of(page.query), 1));
    oauth_form_add(&query, "response_type", "code");
    oauth_form_add(&query, "client_id", login->client_id);
    oauth_form_add(&query, "redirect_uri", a->redirect_uri);
    oauth_form_add(&query, "state", a->state);
    oauth_form_add(&query, "code_challenge", code_challenge(arena, a->verifier));
    oauth_form_add(&query, "code_challenge_method", "S256");
    oauth_form_add(&query, "resource", login->resource);
    oauth_form_add(&query, "scope", login->scope);
    if (strstr(login->scope, "offline_access"))
        oauth_form_add(&query, "prompt", "consent"); /* or OpenID Connect ignores that scope */
    const char *text = str_format(arena, "%s%s?%s", page.origin, page.path, buf_str(&query).ptr);
    struct packet packet = { .head.type = TELL_AUTHORIZE, .field[FIELD_TEXT] = str_of(text) };
    return packet_send(monitor, &packet) < 0 ? error_errno(err, "cannot tell the monitor") : 0;
}

static int redeem(const struct attempt *a, struct str query, struct error *err)
{
    struct arena *arena = a->oauth.arena;
    const char *issuer = oauth_form_value(arena, query, "iss");
    const char *code = oauth_form_value(arena, query, "code");
    const char *refusal = oauth_form_value(arena, query, "error");
    const char *reason = oauth_form_value(arena, query, "error_description");
    struct buf form = { .arena = arena };
    /* RFC 9207: a code from one server must not be taken to another. */
    if (issuer ? strcmp(issuer, a->authority.issuer) != 0
               : json_is_true(json_get(a->authority.metadata,
                                       "authorization_response_iss_parameter_supported")))
        return error_refuse(err, "the answer does not name %s as its issuer", a->authority.issuer);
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

int authorize(struct arena *arena, const struct authorize_setup *setup, struct error *err)
{
    struct login login;
    struct attempt a = { .oauth = { arena, setup->client, &login, setup->options.issuer } };
    struct str text;
    struct str query;
    struct error ignored;
    if (login_fetch(arena, setup->monitor, false, &text, err) < 0)
        return -1;
    login_parse(arena, text, &login, &ignored); /* one that cannot be read is replaced */
    login.allow_private |= setup->options.allow_private;
    if (oauth_discover(&a.oauth, &setup->url, &setup->headers, &a.authority, err) < 0)
        return -1;
    prepare_login(&a, &setup->options);
    AUTO_CLOSE int listener = redirect_listen(arena, (uint16_t)login.port, &a.redirect_uri, err);
    if (listener < 0 || random_hex(a.state, sizeof(a.state), err) < 0 ||
        random_hex(a.verifier, sizeof(a.verifier), err) < 0 ||
        (!login.client_is_given && register_client(&a, err) < 0) ||
        show_page(&a, setup->monitor, err) < 0 ||
        redirect_await(arena, listener, setup->pasted, a.state, setup->options.patience, &query,
                       err) < 0 ||
        redeem(&a, query, err) < 0 || login_fetch(arena, setup->monitor, true, &text, err) < 0)
        return -1;
    return login_store(setup->monitor, login_text(arena, &login), err);
}
