/* endpoint.h: where `serve --listen` listens, and how its clients spell such a place. */
#pragma once

#include "base/error.h"
#include "base/url/address.h"
#include "base/url/host.h"

/* Whether the host of HOST[:PORT] is `localhost` or a loopback address. Nothing is looked up. */
bool authority_is_loopback(struct str text);

struct endpoint {
    struct address address;
    uint16_t port;
};

/* "[HOST:]PORT", where HOST is an address or `localhost`. */
MUST_USE int endpoint_parse(struct str text, struct endpoint *out, struct error *err);

/* As HOST:PORT. */
const char *endpoint_text(struct arena *arena, const struct endpoint *endpoint);

/* Returns a listening socket that does not block. Port 0 becomes the port that was bound. */
MUST_USE int endpoint_listen(struct endpoint *endpoint, struct error *err);
