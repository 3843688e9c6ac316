/* serve.h: a gateway or the skills server, on our stdin and stdout. */
#pragma once

#include "trusted/launch/process.h"

/* Returns 0 if the client, or a signal, ended the session. If the server cannot be started, the
 * client is told why. */
MUST_USE int serve_session(struct arena *arena, const struct subject *subject,
                           const struct limits *limits, struct error *err);

/* The same for a client that is our listener. The session ends once its pin is superseded. */
MUST_USE int serve_listened(struct arena *arena, const struct subject *subject,
                            const struct limits *limits, struct error *err);

/* Fails as a session would unless the pin is honoured and is a server's. Starts nothing. */
MUST_USE int serve_check(const struct subject *subject, struct error *err);

/* Answers the client's first request with `why`, for a failure that came before any session. */
void serve_decline(const struct error *why);

/* Serves the pinned skills. Pins are looked up and skills verified afresh at each call. */
MUST_USE int serve_skills(const struct places *places, const struct limits *limits,
                          struct error *err);
