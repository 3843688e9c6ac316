/* pump.h: carries bytes both ways between two non-blocking sockets, no faster than they are taken.
 */
#pragma once

#include "base/base.h"

enum pump_result {
    PUMP_OK,
    PUMP_BROKEN,            /* a side was reset, or we ran out of memory */
    PUMP_WRONG_SERVER_NAME, /* none of the client's bytes were passed on */
};

/* Blocks until both directions have ended. If the client opens with TLS it must ask for
 * `server_name`, unless that is NULL. The server is heard meanwhile, so it may speak first. */
enum pump_result pump(int client, int server, const char *server_name);
