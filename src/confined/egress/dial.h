/* dial.h: from a granted destination to a connection, if its addresses pass.
 *
 * A name is resolved once, and only addresses that were checked are connected to. */
#pragma once

#include "base/url/proxy.h"
#include "confined/egress/routes.h"

/* The host's resolver and network, for which a test can stand in. Every call may block, and may be
 * made from several threads at once. */
struct network {
    /* Leaves `out` empty if the name does not resolve. */
    void (*resolve)(const char *name, struct address_list *out);
    /* Whether `address` belongs to one of the host's interfaces. True if that cannot be told. */
    bool (*is_own)(const struct address *address);
    /* A non-blocking connection to whichever address answers first, or -1. */
    int (*connect)(const struct address_list *addresses, uint16_t port);
};

extern const struct network system_network;

/* Sends CONNECT on a non-blocking connection to the proxy. Reads no byte beyond the answer. */
bool proxy_tunnel(const struct proxy *proxy, int fd, const char *host, uint16_t port);

/* Blocks. With EGRESS_CONNECTED, `fd` is a non-blocking socket that the caller closes. */
enum egress_outcome dial(const struct network *network, const struct proxies *proxies,
                         const struct destination *to, int *fd);
