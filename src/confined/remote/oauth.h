/* oauth.h: the client's side of OAuth 2.1, as the MCP specification has it. */
#pragma once

#include "base/sha256.h"
#include "confined/remote/http.h"

#define OAUTH_TIMEOUT (20 * SECONDS) /* for each request */

/* What is kept of a login. The monitor stores the text under the digest of the server's URL, and
 * never parses it. No member is NULL; an unknown value is "". */
struct login {
    const char *issuer, *token_endpoint, *resource;
    const char *client_id, *client_secret, *client_method;
    bool client_is_given; /* by the user, so the next login at this issuer uses it again */
    int64_t port;         /* of that client's redirect, or 0 */
    bool allow_private;   /* the authorization server may be at a private address */

    const char *scope; /* all that has been asked for */
    const char *access_token, *refresh_token;
    int64_t renew_at; /* seconds since 1970, or 0 */

    /* From the server's last challenge, for the next login. */
    const char *wanted_scope, *metadata_url;
};

/* Empty text is a login with nothing in it, which is also what failure leaves. */
int login_parse(struct arena *arena, struct str text, struct login *out, struct error *err);
struct str login_text(struct arena *arena, const struct login *login);

/* With `lock`, no other process can lock the login until login_store(). */
MUST_USE int login_fetch(struct arena *arena, int monitor, bool lock, struct str *text,
                         struct error *err);

/* Stores `text`, unless it is empty, and unlocks. */
MUST_USE int login_store(int monitor, struct str text, struct error *err);

/* A parameter of the Bearer challenge in a WWW-Authenticate value, or "". */
const char *oauth_challenge_value(struct arena *arena, struct str header, const char *name);

/* The scopes of both lists, each once. What is no scope is left out. */
const char *oauth_scope_union(struct arena *arena, const char *first, const char *second);

/* Adds NAME=VALUE to a form or a query, unless the value is empty. */
void oauth_form_add(struct buf *form, const char *name, const char *value);

/* The decoded value, or NULL. */
const char *oauth_form_value(struct arena *arena, struct str form, const char *name);

/* What all requests to an authorization server share. */
struct oauth {
    struct arena *arena;
    const struct http_client *client;
    struct login *login;
    const char *other_issuer; /* that the user lets metadata from elsewhere name, or NULL */
};

/* A server chose `text`, so it may not be at a private address unless the login allows that. */
MUST_USE int oauth_url(const struct oauth *oauth, const char *text, struct url *out,
                       struct error *err);

/* `*document` is the reply's JSON object, or NULL if it is none. Only a GET follows redirects. */
MUST_USE int oauth_request(const struct oauth *oauth, struct http_request request, long *status,
                           struct json **document, struct error *err);

/* Sets an error from an answer's `error` and `error_description`. */
void oauth_refused(const struct oauth *oauth, const char *what, long status,
                   const struct json *document, struct error *err);

/* Posts `form` to the token endpoint, and puts the tokens in the login. `err->refusal` means that
 * the grant is no good, and asking again would not help. */
MUST_USE int oauth_get_tokens(const struct oauth *oauth, struct buf *form, struct error *err);

/* A session's access token, kept fresh. Each call may block while it is renewed. */

struct bearer {
    int monitor; /* -1 if the pin has an Authorization header of its own */
    const struct http_client *client;

    struct arena arena;
    struct hash stored; /* of the text that `login` was read from */
    struct login login;
    int64_t quiet_until;  /* after a failed renewal, when to try renewing early again */
    struct error problem; /* why the last renewal failed; the peer's words, for a person */
};

void bearer_init(struct bearer *bearer, int monitor, const struct http_client *client);

/* The token to send now, or "". This is the stored token, so a login or logout takes effect at
 * once. Valid until the next call. */
const char *bearer_token(struct bearer *bearer);

/* After a 401 for `rejected`. Returns whether there is another token to try. */
bool bearer_renew(struct bearer *bearer, const char *rejected);

/* Keeps what a challenge asks for, so that the next login asks for it too. */
void bearer_note_challenge(struct bearer *bearer, const char *challenge);
