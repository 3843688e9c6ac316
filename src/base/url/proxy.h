/* proxy.h: the user's HTTP proxies, and which of them serves a host. */
#pragma once

#include "base/url/url.h"

/* The values of http_proxy, https_proxy and no_proxy. Each is NULL or empty if it is not set. */
struct proxy_settings {
    const char *http, *https, *exceptions;
};

struct proxy {
    const char *url; /* as the user wrote it */
    char host[256];  /* a name or an address; empty if no proxy is set */
    uint16_t port;
    const char *authorization; /* a whole header line, or "" */
    const char *problem;       /* why the proxy cannot be used, or NULL; quotes no credentials */
};

struct proxies {
    struct proxy http, https;
    struct strv exceptions;
};

void proxies_init(struct arena *arena, struct proxies *proxies,
                  const struct proxy_settings *settings);

/* The proxy for a folded name or an address, or NULL to go directly. Port 80 prefers http_proxy and
 * every other https_proxy. */
const struct proxy *proxies_choose(const struct proxies *proxies, const char *host, uint16_t port);

/* Fails if something that the rule grants needs a proxy that cannot be used. */
MUST_USE int proxies_check(const struct proxies *proxies, const struct host_rule *rule,
                           struct error *err);
