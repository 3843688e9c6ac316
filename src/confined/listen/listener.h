/* listener.h: Streamable HTTP on one side, and lines to gateways on the other. It is the confined
 * process of `serve --listen`, and decides nothing that a gateway does. */
#pragma once

#include "confined/listen/admission.h"
#include "core/pin/limits.h"

#define LISTEN_PATH "/mcp"
#define LISTENER_GRACE (5 * SECONDS)

struct listener_setup {
    int socket;
    /* A byte written here asks for a gateway, whose socket is handed over. When the other side
     * stops writing, open requests have LISTENER_GRACE to finish, and the listener returns. */
    int monitor;
    bool serves_skills; /* and not a pinned server, so no schema asks for a header */
    struct admission admission;
    struct limits limits;
};

/* Closes `socket`. Returns -1 with errno set if it cannot go on. */
MUST_USE int listener_run(const struct listener_setup *setup);
