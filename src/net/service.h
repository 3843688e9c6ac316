/* service.h: the inside of the egress process.
 *
 * One thread answers look-ups and accepts connections, and alone touches `routes`. Each connection
 * then gets a thread, since the system's resolver blocks. */
#pragma once

#include <event2/event.h>
#include <stdatomic.h>

#include "net/proxy.h"
#include "net/reporter.h"
#include "net/routes.h"

#define EGRESS_MAX_CONNECTIONS 256

struct service {
    struct routes routes;
    struct proxies proxies;
    struct reporter *reporter;
    atomic_uint connections;
};

/* Each has `base` serve one socket in the sandbox, for as long as the process lives. */
MUST_USE int service_answer_lookups(struct service *service, struct event_base *base, int fd,
                                    struct error *err);
MUST_USE int service_accept_connections(struct service *service, struct event_base *base, int fd,
                                        struct error *err);
