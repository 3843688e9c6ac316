/* host.h: the one parser of HOST:PORT, and the value of a --net grant. */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct authority {
    struct str host; /* without brackets. Which hosts will do is for the caller to check. */
    bool bracketed;
    struct str digits; /* the port as it was written; empty if there is none */
    uint16_t port;     /* may be 0 */
};

enum authority_status { AUTHORITY_OK, AUTHORITY_BAD_HOST, AUTHORITY_BAD_PORT };

/* Reads HOST, HOST:PORT, [HOST] or [HOST]:PORT. A host with a colon in it needs the brackets. */
enum authority_status authority_parse(struct str text, uint16_t default_port,
                                      struct authority *out);

enum host_form {
    HOST_NAME,     /* example.com */
    HOST_WILDCARD, /* *.example.com: every name below it, by whole labels, and not itself */
    HOST_ANY,      /* any */
    HOST_ADDRESS,  /* 192.0.2.1 or [2001:db8::1] */
};

struct host_rule {
    enum host_form form;
    char host[256]; /* lower case; without "*." or brackets */
    uint16_t port;
};

MUST_USE int host_rule_parse(struct str text, struct host_rule *out, struct error *err);

/* The one spelling, which always has the port. */
const char *host_rule_text(struct arena *arena, const struct host_rule *rule);

/* Whether `name`, in lower case, is well formed and no address. */
bool host_is_name(struct str name);

/* Whether the rule names `name`, on whatever port. */
bool host_rule_names(const struct host_rule *rule, const char *name);

/* Whether `wide` reaches everything that `narrow` does. */
bool host_rule_covers(const struct host_rule *wide, const struct host_rule *narrow);
