/* host.h: the value of a --net grant. */
#pragma once

#include "base/error.h"
#include "base/str.h"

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

/* Whether all that `narrow` reaches, `wide` does. */
bool host_rule_covers(const struct host_rule *wide, const struct host_rule *narrow);
