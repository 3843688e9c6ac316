/* relay.h: the gateway process's loop. */
#pragma once

#include "confined/gateway/gateway.h"

/* Those of the server are -1 if there is none. The two that are written must not block. */
struct relay_fds {
    int from_client, to_client;
    int from_server, to_server;
    int monitor;
    int wake_fd; /* readable when the monitor has news of the pin */
};

/* Runs until the session is over. Returns 0 if the client ended it. */
MUST_USE int relay_run(const struct relay_fds *fds, struct gateway_setup setup, struct error *err);
