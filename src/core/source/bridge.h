/* bridge.h: commands such as `npx mcp-remote URL`, which only relay to a remote server. Pinning
 * that server itself needs no third party's code, and lets `pinlatch login` sign in to it. */
#pragma once

#include "base/str.h"

struct bridge {
    const char *url;
    struct strv headers; /* "Name: value", in which the bridge would fill in ${NAME} */
};

/* False if `command` is no bridge, or has a flag that a remote pin could not honour. */
bool bridge_read(struct arena *arena, const struct strv *command, struct bridge *out);
