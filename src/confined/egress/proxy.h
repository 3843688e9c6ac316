/* proxy.h: the user's HTTP proxy: which one serves a host, and asking it for a tunnel. */
#pragma once

#include "base/url/host.h"
#include "confined/egress/egress.h"

struct proxy {
    char host[256]; /* a name or an address; empty if none is set */
    uint16_t port;
    const char *authorization; /* a whole header line, or "" */
    const char *problem;       /* why it cannot be used, or NULL; quotes no credentials */
};

struct proxies {
    struct proxy http, https;
    struct strv exceptions;
};

/* Copies all that it needs, so the environment may then be wiped. */
void proxies_init(struct arena *arena, struct proxies *proxies, const struct egress_setup *setup);

/* The proxy for a folded name or an address, or NULL to go directly. Port 80 prefers http_proxy and
 * every other https_proxy. */
const struct proxy *proxies_choose(const struct proxies *proxies, const char *host, uint16_t port);

/* Fails if something that the rule grants needs a proxy that cannot be used. */
MUST_USE int proxies_check(const struct proxies *proxies, const struct host_rule *rule,
                           struct error *err);

/* Sends CONNECT on a non-blocking connection to the proxy. Reads no byte beyond the answer. */
bool proxy_tunnel(const struct proxy *proxy, int fd, const char *host, uint16_t port);
