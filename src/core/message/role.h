/* role.h: what a worker is for. confined/ defines the roles, and trusted/worker/ runs them. */
#pragma once

#include "core/message/msg.h"

/* No worker can write a file, reach a Unix socket, or start, trace or signal a process. */
enum confinement {
    CONFINE_DESCRIPTORS, /* reads and writes the descriptors that it was handed, and nothing else */
    CONFINE_RECEIVING,   /* may also be handed descriptors later */
    CONFINE_LISTENING,   /* the same, and accepts connections */
    CONFINE_NETWORK,     /* has threads, IP sockets, and the resolver's files */
    CONFINE_HTTP,        /* the same, with the little more that libcurl needs */
};

/* All that a worker was handed. */
struct role_start {
    struct arena *arena; /* lasts as long as the process */
    void *setup;         /* of the role's shape */
    int channel;         /* to the worker's parent, which takes its closing for the worker's end */
    VEC(int) fds;        /* in the order of the plan's */
};

struct role {
    const char *name; /* the process is called pinlatch-NAME */
    enum confinement confinement;
    const struct shape *setup; /* or NULL */

    /* Runs before the process is confined, so it must parse nothing hostile. May be NULL. */
    int (*prepare)(struct role_start *start, struct error *err);

    /* The error of a failure goes to the worker's parent. */
    int (*run)(struct role_start *start, struct error *err);

    /* It calls none of the libraries in src/libraries.h, and so starts without them. Beware of
     * base/text.h, which calls utf8proc only for text that is not ASCII. */
    bool is_lean;
};
