/* listen/ owns pinlatch-listen, the worker of `serve --listen`. It speaks Streamable HTTP on one
 * side and lines to gateways on the other, and decides nothing that a gateway does.
 *
 * inbound.h: one HTTP/1 request, read from bytes by http-parser, and whether to let it in. */
#pragma once

#include <http_parser.h>

#include "core/mcp/message.h"
#include "core/message/listen.h"

/* Why a request is turned down. `why` is fixed text, or NULL for no error. */
struct http_error {
    int status;
    const char *why;
};

struct inbound_header {
    struct str name; /* in lower case */
    struct str value;
};

enum inbound_status {
    INBOUND_MORE,
    INBOUND_HEAD,  /* all but the body is there, which is the time to turn a stranger away */
    INBOUND_WHOLE, /* take no more bytes until inbound_start() */
    INBOUND_BAD,   /* see `fault`; nothing after it on the connection can be trusted */
};

/* Start one as all zero, and then with inbound_start(). It must not move. */
struct inbound {
    struct arena arena, body_arena;
    const char *method;
    struct str path;
    VEC(struct inbound_header) headers;
    struct buf body;
    bool keeps_alive, takes_chunks;
    struct http_error fault;

    http_parser parser;
    enum inbound_status status;
    size_t body_max;
    struct buf target, name, value;
    bool has_value;
};

/* Forgets the request before. */
void inbound_start(struct inbound *in, size_t body_max);
void inbound_free(struct inbound *in);

/* Takes what it needs off the front of `bytes`. */
enum inbound_status inbound_take(struct inbound *in, struct str *bytes);

/* `name` is in lower case. `ptr` is NULL if there is no such header. */
struct str inbound_header(const struct inbound *in, const char *name);

/* Whether the header, such as Accept, lists `item`. Case and parameters do not count. */
bool inbound_lists(const struct inbound *in, const char *name, const char *item);

/* Keeps web pages out, by the Host and Origin headers. */
struct http_error admission_check_origin(const struct admission *admission,
                                         const struct inbound *in);
struct http_error admission_check_token(const struct admission *admission,
                                        const struct inbound *in);

/* 2026-07-28 repeats parts of a request in its headers, on which a proxy may act. Returns the first
 * of the standard headers that is missing or differs from the body, or NULL. */
const char *inbound_mismatch(const struct inbound *in, const struct message *request);

/* The listener has the Mcp-Param- headers, and the gateway the schemas. So each tools/call follows
 * a notice with those headers, which no client can forge, since a notice is no JSON. */
struct str inbound_params_notice(struct arena *arena, const struct inbound *in);
