/* landlock.h: a Landlock ruleset that denies all that the running kernel can, until told otherwise.
 */
#pragma once

#include "base/error.h"

/* The ABI versions that brought what we use. */
enum {
    LANDLOCK_REFER = 2,
    LANDLOCK_TRUNCATE = 3,
    LANDLOCK_TCP = 4,
    LANDLOCK_SCOPES = 6, /* signals and abstract sockets */
    LANDLOCK_UNIX = 9,   /* sockets with a path */
};

/* 0 if the kernel has no Landlock. */
int landlock_abi(void);

enum landlock_access {
    LANDLOCK_READ, /* and execute */
    LANDLOCK_WRITE,
    LANDLOCK_SOCKET, /* connect to it, though it was made outside */
};

struct ruleset {
    int fd; /* the caller closes it */
    uint64_t handled;
};

/* With `limit_tcp`, connections go only to the ports that are allowed below. */
MUST_USE int ruleset_open(struct ruleset *rules, bool limit_tcp, struct error *err);

/* A path that does not exist is skipped. */
MUST_USE int ruleset_allow(struct ruleset *rules, const char *path, enum landlock_access access,
                           struct error *err);
MUST_USE int ruleset_allow_port(struct ruleset *rules, uint16_t port, struct error *err);

/* Binds only the calling thread and its descendants, so call it before there are others. */
MUST_USE int ruleset_enforce(struct ruleset *rules, struct error *err);
