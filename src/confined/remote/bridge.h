/* remote/ owns talking to a server by URL: MCP's HTTP transports, and OAuth. All of it runs in a
 * process that has the network and no files.
 *
 * bridge.h: it stands where a local server's process would, and turns MCP lines into HTTP and back,
 * so the gateway has one transport. It decides nothing. */
#pragma once

#include "confined/remote/http.h"
#include "core/pin/limits.h"
#include "core/secret/secret.h"

struct bridge_setup {
    const char *name;
    const struct http_client *client;
    struct url url;
    struct strv headers;
    secret_list secrets;
    struct limits limits;
    int from_gateway, to_gateway, monitor; /* `to_gateway` must not block */
};

/* Returns once the gateway has gone, or has closed its end and had its answers. */
MUST_USE int bridge_run(const struct bridge_setup *setup, struct error *err);
