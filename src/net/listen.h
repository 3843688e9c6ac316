/* listen.h: where `serve --listen` listens, and whom it lets in. */
#pragma once

#include "base/sha256.h"
#include "net/address.h"
#include "net/inbound.h"

#define LISTEN_PATH "/mcp"

struct endpoint {
    struct address address;
    uint16_t port;
};

/* "[HOST:]PORT", where HOST is an address or `localhost`. */
MUST_USE int endpoint_parse(struct str text, struct endpoint *out, struct error *err);

/* As HOST:PORT. */
const char *endpoint_text(struct arena *arena, const struct endpoint *endpoint);

/* Returns a listening socket that does not block. A port of 0 becomes the one that it got. */
MUST_USE int endpoint_listen(struct endpoint *endpoint, struct error *err);

struct admission {
    bool on_loopback;
    bool open;         /* no token is asked for */
    struct hash token; /* whoever reads requests holds only its digest */
    struct strv origins;
};

/* Adds an origin in the spelling that a browser sends. */
MUST_USE int admission_allow_origin(struct arena *arena, struct admission *admission,
                                    const char *origin, struct error *err);

/* Keeps web pages out, by the Host and Origin headers. */
struct rebuff admission_check_origin(const struct admission *admission, const struct inbound *in);
struct rebuff admission_check_token(const struct admission *admission, const struct inbound *in);
