/* service.h: the inside of the egress process.
 *
 * One thread answers look-ups and accepts connections, and alone touches `routes`. Each connection
 * then gets a thread, since the system's resolver blocks. */
#pragma once

#include <stdatomic.h>

#include "base/url/proxy.h"
#include "confined/egress/reporter.h"
#include "confined/egress/routes.h"

#define EGRESS_MAX_CONNECTIONS 256

struct service {
    struct routes routes;
    struct proxies proxies;
    struct reporter *reporter;
    atomic_uint connections;
};

/* Each takes one thing from a socket in the sandbox, and does not block. */
void service_answer_lookup(struct service *service, int fd);
void service_accept_connection(struct service *service, int listener);
