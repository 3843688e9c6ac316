/* routes.h: what the grants let a sandbox look up, and where each of its connections leads. */
#pragma once

#include "base/url/address.h"
#include "core/message/egress.h"

/* Beyond this many names, the oldest loses its address. */
#define ROUTES_MAX_NAMES 4096

struct destination {
    char host[256]; /* a name in lower case, or an address */
    uint16_t port;
    bool named;   /* `host` is to be looked up: it is neither an address nor localhost */
    bool trusted; /* it may be private */
};

struct alias {
    struct address address;
    char name[256];
};

/* Start as { .arena = arena, .granted = routes }. */
struct routes {
    struct arena *arena;
    route_list granted;
    VEC(struct alias) aliases;
    size_t oldest;   /* of `aliases`, once it is full */
    uint32_t serial; /* of the last address that was made up */
};

/* Puts a name from a peer in lower case, less a final dot. Leaves "" if it is not well formed. */
bool routes_fold_name(struct str name, char out[static 256]);

/* The IPv4 address that stands for a folded name in the sandbox. False if it is not granted. */
bool routes_look_up(struct routes *routes, const char *name, struct address *out);

/* Where a connection to `address` in the sandbox leads. Returns EGRESS_CONNECTED if it may be made.
 * Either way `out` says what was asked for. */
enum egress_outcome routes_follow(const struct routes *routes, const struct address *address,
                                  uint16_t port, struct destination *out);
