/* serve.h: one gateway session on our stdin and stdout. */
#pragma once

#include "trusted/launch/process.h"

/* Returns 0 if the client, or a signal, ended the session. If the server cannot be started, the
 * client is told why. */
MUST_USE int serve_session(struct arena *arena, const struct subject *subject,
                           const struct limits *limits, struct error *err);

/* The same for a client that is our listener. It ends once its pin is superseded. */
MUST_USE int serve_listened(struct arena *arena, const struct subject *subject,
                            const struct limits *limits, struct error *err);

/* Fails as a session would if the pin is not an honoured one of a server. Starts nothing. */
MUST_USE int serve_check(const struct subject *subject, struct error *err);

/* Answers the client's first request with `why`, for a failure that came before any session. */
void serve_decline(const struct error *why);
