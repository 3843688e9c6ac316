/* listen.h: what pinlatch-listen is given, and the one thing that it may ask for. */
#pragma once

#include "core/message/msg.h"
#include "core/pin/limits.h"

#define LISTEN_PATH "/mcp"
#define LISTENER_GRACE (5 * SECONDS)

/* Whom `serve --listen` lets in. */
struct admission {
    bool on_loopback;
    bool open;           /* no token is asked for */
    struct hash token;   /* whoever reads requests holds only the token's digest */
    struct strv origins; /* each as a browser spells it */
};

struct listener_setup {
    bool serves_skills; /* and not a pinned server, so no schema asks for a header */
    struct admission admission;
    struct limits limits;
};

/* The listening socket, and the socket on which each session_request is answered: with a new
 * gateway's descriptor, or with none. When the supervisor closes the second socket, open requests
 * have LISTENER_GRACE to finish, and the listener ends. */
enum { LISTEN_FD_SOCKET, LISTEN_FD_SESSIONS };

extern const struct shape listener_setup_shape, session_request_shape;
