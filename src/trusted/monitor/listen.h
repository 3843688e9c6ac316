/* listen.h: the monitor's side of `serve --listen`. It reads nothing from a peer: a confined
 * listener speaks HTTP, and may only ask for one more session. */
#pragma once

#include "confined/listen/listener.h"

struct listening {
    struct listener_setup listener; /* less its `monitor` */

    /* Serves one client on stdin and stdout, in a process of its own. Returns the exit status. */
    int (*session)(void *context);
    void *context;
    void (*announce)(void *context); /* called once a signal would stop us cleanly */
};

/* Returns 0 when a signal has stopped it and every session has ended. Closes the socket. */
MUST_USE int listen_serve(struct listening *listening, struct error *err);
