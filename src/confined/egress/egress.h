/* net/ owns the network: a sandbox's egress, and HTTP in both directions. Whatever reads a
 * subject's or a client's bytes runs in a confined process. collector.c does not: it talks to the
 * user's own collector.
 *
 * egress.h: a sandbox's one way out. Its network has only loopback, where we hold a DNS socket and
 * a listener for each granted port. A granted name gets a made-up address, and a connection to that
 * address is relayed to the real host. Any other name gets NXDOMAIN and is never looked up. */
#pragma once

#include <sys/types.h>

#include "base/url/proxy.h"

#define EGRESS_RESOLVER "127.0.0.53" /* for the sandbox's resolv.conf */

struct egress_setup {
    struct strv hosts; /* the values of net grants; see model/host.h */
    /* Those of `hosts` that the user's own configuration names, as it does a package index. They
     * may resolve to private addresses. */
    struct strv trusted;
    const char *https_proxy, *http_proxy, *no_proxy; /* NULL or empty if there is none */
};

enum egress_outcome {
    EGRESS_CONNECTED,
    EGRESS_NAME_NOT_GRANTED,
    EGRESS_PORT_NOT_GRANTED,
    EGRESS_PRIVATE_ADDRESS,
    EGRESS_WRONG_SERVER_NAME,
    EGRESS_UNREACHABLE, /* granted, but it does not resolve or answer */
    EGRESS_OUTCOMES
};

/* A denial is sent before the subject can learn of it. */
struct egress_event {
    enum egress_outcome outcome;
    uint16_t port;  /* 0 for a look-up */
    char host[256]; /* a well-formed name or an address; empty if what was asked for was neither */
};

struct egress {
    pid_t pid;
    int events; /* readable when there is an event, or the process has ended */
};

#define EGRESS_NONE                                                                                \
    {                                                                                              \
        .events = -1                                                                               \
    }

/* Takes the proxy from the usual variables. */
void egress_use_user_proxy(struct egress_setup *setup);

/* `network` is the sandbox's network namespace. Returns once every socket in it is bound. The
 * process dies with us. */
MUST_USE int egress_start(struct egress *egress, int network, const struct egress_setup *setup,
                          struct error *err);

/* Never blocks. Returns 1 with an event, which is checked, 0 if there is none, and -1 once the
 * process has ended. */
int egress_next_event(struct egress *egress, struct egress_event *event);

/* Safe to call twice. */
void egress_stop(struct egress *egress);
