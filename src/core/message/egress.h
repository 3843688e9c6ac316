/* egress.h: what pinlatch-egress is given, and what it reports. */
#pragma once

#include "base/url/proxy.h"
#include "core/message/msg.h"

/* A net grant. */
struct route {
    struct host_rule rule;
    bool trusted; /* its names may resolve to private addresses */
};

typedef VEC(struct route) route_list;

/* A route is trusted if one of `trusted` covers it. */
MUST_USE int routes_parse(struct arena *arena, const struct strv *hosts, const struct strv *trusted,
                          route_list *out, struct error *err);

struct egress_config {
    route_list routes;
    struct proxy_settings proxies;
};

/* The worker's descriptors: a non-blocking pipe for events, and then the sockets in the sandbox. */
enum { EGRESS_FD_EVENTS, EGRESS_FD_DNS, EGRESS_FD_LISTENERS };

#define EGRESS_MAX_CONNECTIONS 256

enum egress_outcome {
    EGRESS_CONNECTED,
    EGRESS_NAME_NOT_GRANTED,
    EGRESS_PORT_NOT_GRANTED,
    EGRESS_PRIVATE_ADDRESS,
    EGRESS_WRONG_SERVER_NAME,
    EGRESS_UNREACHABLE, /* granted, but it does not resolve or answer */
    EGRESS_OUTCOMES
};

/* Each event is a bundle of its own. A denial is sent before the subject can learn of it. */
struct egress_event {
    enum egress_outcome outcome;
    uint16_t port;  /* 0 for a look-up */
    char host[256]; /* a well-formed name or an address; empty if what was asked for was neither */
};

extern const struct shape proxy_settings_shape, egress_config_shape, egress_event_shape;
