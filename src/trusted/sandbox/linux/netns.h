/* GOING: use trusted/sandbox/sandbox.h, and base/os/os.h for union socket_address */
#pragma once

#include "trusted/sandbox/linux/namespaces.h"

#define netns_socket sandbox_socket
#define netns_plan sandbox_network
#define netns_close sandbox_network_close
