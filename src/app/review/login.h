/* login.h: logging in to a remote server, for `login` and for a review that meets the need. */
#pragma once

#include "core/message/remote.h"
#include "core/pin/pin.h"
#include "trusted/state/places.h"

#define LOGIN_PATIENCE (10 * MINUTES)

struct login_request {
    struct login_options options; /* less the client's secret, which comes from its variable */
    bool no_browser;
};

/* Fills in the server of the subject's honoured pin, or else the server that `add` last found to
 * want a login. A pin file that nobody has accepted does not choose where we go, or what is sent.
 */
MUST_USE int login_find_server(struct arena *arena, const struct subject *subject, struct pin *out,
                               struct error *err);

/* Shows the person the page, and waits for them. `request` is NULL for the defaults. */
MUST_USE int login_interactively(const struct subject *subject, const struct pin *pin,
                                 const struct login_request *request, struct error *err);
