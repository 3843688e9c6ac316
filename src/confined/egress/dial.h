/* dial.h: from a granted destination to a connection, if its addresses pass.
 *
 * A name is resolved once, and only addresses that were checked are connected to. */
#pragma once

#include "confined/egress/network.h"
#include "confined/egress/proxy.h"
#include "confined/egress/routes.h"

/* Blocks. With EGRESS_CONNECTED, `fd` is a non-blocking socket that the caller closes. */
enum egress_outcome dial(const struct network *network, const struct proxies *proxies,
                         const struct destination *to, int *fd);
