/* netns.h: sockets that live in a sandbox's network, held from outside it. */
#pragma once

#include <netinet/in.h>

#include "base/arena.h"
#include "base/error.h"

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct netns_socket {
    int type; /* SOCK_STREAM, which also listens, or SOCK_DGRAM */
    union socket_address address;
    bool optional; /* `fd` stays -1 if the kernel lacks the address's family */
    int fd;        /* non-blocking */
};

struct netns_plan {
    VEC(union socket_address) addresses; /* to add to the loopback interface */
    VEC(struct netns_socket) sockets;
};

/* Carries out the plan in the namespace `network`, whose owner we must be or have made. Sets each
 * `fd`. A failure leaves none open. */
MUST_USE int netns_bind(int network, struct netns_plan *plan, struct error *err);

void netns_close(struct netns_plan *plan);
