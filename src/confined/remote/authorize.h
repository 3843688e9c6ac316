/* authorize.h: one login, from discovery to stored tokens. */
#pragma once

#include "confined/remote/http.h"

struct login_options {
    const char *client_id, *client_secret; /* of a client that is registered already, or NULL */
    const char *scope;                     /* in place of what the server asks for, or NULL */
    const char *issuer;                    /* that metadata from elsewhere may name, or NULL */
    uint16_t port;                         /* for the redirect, or 0 for any */
    bool allow_private;
    int64_t patience; /* milliseconds for the person */
};

struct authorize_setup {
    struct login_options options;
    const struct http_client *client;
    struct url url;
    struct strv headers;
    int monitor;
    int pasted; /* where the person may paste the address that their browser ended at */
};

/* Sends the monitor a TELL_AUTHORIZE with the page to open, and waits for the redirect. */
MUST_USE int authorize(struct arena *arena, const struct authorize_setup *setup, struct error *err);
