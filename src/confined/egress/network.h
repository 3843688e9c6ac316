/* network.h: the host's resolver and network, behind an interface that a test can stand in for.
 * Every call may block, and may be made from several threads at once. */
#pragma once

#include "base/url/address.h"

struct network {
    /* Leaves `out` empty if the name does not resolve. */
    void (*resolve)(const char *name, struct address_list *out);
    /* Whether it belongs to one of the host's interfaces. True if that cannot be told. */
    bool (*is_own)(const struct address *address);
    /* A non-blocking connection to whichever of them answers first, or -1. */
    int (*connect)(const struct address_list *addresses, uint16_t port);
};

extern const struct network system_network;
