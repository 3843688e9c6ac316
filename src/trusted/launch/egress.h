/* egress.h: starting a sandbox's pinlatch-egress, and reading what it reports. */
#pragma once

#include "core/message/egress.h"
#include "trusted/sandbox/sandbox.h"
#include "trusted/worker/worker.h"

#define EGRESS_RESOLVER "127.0.0.53" /* for the sandbox's resolv.conf */

struct egress_setup {
    struct strv hosts; /* the values of net grants; see base/url/host.h */
    /* The `hosts` that the user's own configuration names, as it does a package index. They
     * may resolve to private addresses. */
    struct strv trusted;
    const char *https_proxy, *http_proxy, *no_proxy; /* NULL or empty if there is none */
};

struct egress {
    struct worker worker;
    int events; /* readable when there is an event, or the worker has ended */
};

#define EGRESS_NONE                                                                                \
    {                                                                                              \
        .events = -1                                                                               \
    }

/* The value of the first of our `variables` that is set and not empty, or NULL. */
const char *first_variable(const char *const *variables);

/* Takes the proxy from the usual variables. */
void egress_use_user_proxy(struct egress_setup *setup);

/* Returns once the worker is confined, and holds every socket. */
MUST_USE int egress_start(struct egress *egress, const struct sandbox *sandbox,
                          const struct egress_setup *setup, struct error *err);

/* Never blocks. Returns 1 with an event, which is checked, 0 if there is none, and -1 once the
 * worker has ended. */
int egress_next_event(struct egress *egress, struct egress_event *event);

/* Safe to call twice. */
void egress_stop(struct egress *egress);
