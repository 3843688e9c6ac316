/* login.h: what is kept of an OAuth login, and getting it from the monitor.
 *
 * The monitor stores the text under the digest of the server's URL, and never parses it. */
#pragma once

#include "base/json/json.h"

#define LOGIN_FORMAT 1

/* No member is NULL; an unknown value is "". */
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
