/* discovery.h: from a server's URL to its authorization server: RFC 9728, then RFC 8414 or OpenID
 * discovery. */
#pragma once

#include "confined/remote/oauth.h"

struct authorization_server {
    const char *issuer, *authorization_endpoint, *token_endpoint, *registration_endpoint;
    const char *resource;        /* the name that tokens are asked for under */
    const char *scopes;          /* those that the server says it has */
    const struct json *metadata; /* NULL if it publishes none */
};

/* Finds the server's authorization server. May update the login's challenge. */
MUST_USE int oauth_discover(const struct oauth *oauth, const struct url *server,
                            const struct strv *headers, struct authorization_server *out,
                            struct error *err);
