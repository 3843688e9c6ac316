/* skills.h: the pinned skills as an MCP server. This side speaks the protocol, in a confined
 * process; the monitor does the listing, reading and running, one call at a time. */
#pragma once

#include "core/pin/limits.h"

/* `to_client` must not block. Returns once the client has gone, or -1 if the monitor has. */
MUST_USE int skills_server_run(int from_client, int to_client, int monitor,
                               const struct limits *limits);
