/* landlock.h: denying all that the running kernel's Landlock can, but for what is listed. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* The ABI versions that brought what we use. */
enum {
    LANDLOCK_REFER = 2,
    LANDLOCK_TRUNCATE = 3,
    LANDLOCK_TCP = 4,
    LANDLOCK_IOCTL = 5,
    LANDLOCK_SCOPES = 6, /* signals and abstract sockets */
    LANDLOCK_UNIX = 9,   /* sockets with a path */
};

/* 0 if the kernel has no Landlock. */
int landlock_abi(void);

/* A path that does not exist is skipped. */
struct landlock_rules {
    struct strv readable; /* and executable */
    struct strv writable;
    struct strv sockets; /* may be connected to, though they were made outside */
    bool limits_tcp;     /* to connections to `ports` */
    struct strv ports;
};

/* Binds only the calling thread and its descendants, so call it before there are other threads. */
MUST_USE int landlock_enforce(const struct landlock_rules *rules, struct error *err);
