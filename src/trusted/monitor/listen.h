/* listen.h: the supervisor of `serve --listen`. It reads nothing from a peer: pinlatch-listen
 * speaks HTTP, and may only ask for one more session. Each session is a monitor in a process of its
 * own. */
#pragma once

#include "core/pin/limits.h"
#include "trusted/state/places.h"

struct listen_request {
    const struct places *places;
    const struct subject *subject; /* NULL for the skills */
    struct limits limits;
    const char *address; /* [HOST:]PORT */
    struct strv origins;
    const char *token_file; /* or NULL */
    bool no_token;

    /* Called once a signal would stop us cleanly. `token_source` is a file, a variable or NULL. */
    void (*announce)(const struct subject *subject, const char *url, const char *token_source);
    void (*report)(const struct error *err); /* why a session failed */
};

/* Returns 0 when a signal has stopped the supervisor and every session has ended. */
MUST_USE int listen_serve(struct arena *arena, const struct listen_request *request,
                          struct error *err);
