/* inbound.h: reading one HTTP/1 request from bytes, with http-parser. It does no I/O. */
#pragma once

#include <http_parser.h>

#include "base/str.h"

/* Why a request is turned down. `why` is fixed text, and NULL if it is not. */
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
