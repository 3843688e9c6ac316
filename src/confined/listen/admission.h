/* admission.h: whom `serve --listen` lets in. */
#pragma once

#include "base/error.h"
#include "base/sha256.h"
#include "confined/listen/inbound.h"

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
struct http_error admission_check_origin(const struct admission *admission,
                                         const struct inbound *in);
struct http_error admission_check_token(const struct admission *admission,
                                        const struct inbound *in);
