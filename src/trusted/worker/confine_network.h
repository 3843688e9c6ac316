/* confine_network.h: for the processes that read a peer's bytes and also need the network. */
#pragma once

#include "base/error.h"

/* From here on the process can use `keep` and stderr, start threads, make IP sockets, and read the
 * resolver's files and libraries. It can write no file, reach no Unix socket, and start, trace or
 * signal no process. Its environment is wiped. Without Landlock, reading is not limited. */
MUST_USE int confine_to_network(const int *keep, size_t count, struct error *err);

/* The same, with the little more that libcurl needs. Load that and its certificates first. */
MUST_USE int confine_to_http(const int *keep, size_t count, struct error *err);
