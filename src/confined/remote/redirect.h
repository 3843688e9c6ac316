/* redirect.h: the end of a login, which a browser brings to loopback or a person pastes. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* Returns a socket for the caller to close. Port 0 is any. */
MUST_USE int redirect_listen(struct arena *arena, uint16_t port, const char **uri,
                             struct error *err);

/* Waits for a query that has our `state`. Whatever else comes is answered, and does not count. */
MUST_USE int redirect_await(struct arena *arena, int listener, int pasted, const char *state,
                            int64_t patience, struct str *query, struct error *err);
