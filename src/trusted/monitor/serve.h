/* serve.h: a gateway or the skills server, on our stdin and stdout or behind a listener. */
#pragma once

#include "trusted/launch/process.h"

/* Returns 0 if the client, or a signal, ended the session. If the server cannot be started, the
 * client is told why. */
MUST_USE int serve_session(const struct subject *subject, const struct limits *limits,
                           struct error *err);

/* The same for a client that is our listener. The session ends when its server does, or its pin is
 * removed. */
MUST_USE int serve_listened(const struct subject *subject, const struct limits *limits,
                            struct error *err);

/* Fails as a session would unless the pin is honoured and is a server's. Starts nothing. */
MUST_USE int serve_check(const struct subject *subject, struct error *err);

/* Answers the client's first request with `why`, for a failure that came before any session. */
void serve_decline(const struct error *why);

/* Serves the pinned skills. Pins are looked up and skills verified afresh at each call. */
MUST_USE int serve_skills(const struct places *places, const struct limits *limits,
                          struct error *err);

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

/* The supervisor of `serve --listen`. It reads nothing from a peer: pinlatch-listen speaks HTTP,
 * and may only ask for one more session. Each session is a monitor in a process of its own. Returns
 * 0 when a signal has stopped the supervisor and every session has ended. */
MUST_USE int listen_serve(struct arena *arena, const struct listen_request *request,
                          struct error *err);
