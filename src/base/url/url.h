/* url/ owns how a place on the network is written: URLs, hosts, addresses and proxies.
 *
 * url.h: hosts, URLs and header lines, in a form so strict that every parser reads it alike. */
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

/* The value of a --net grant. */
struct host_rule {
    enum host_form form;
    char host[256];           /* lower case; without "*." or brackets */
    uint16_t port, last_port; /* the same, but for a range */
};

/* Reads HOST or HOST:PORT. */
MUST_USE int host_rule_parse(struct str text, struct host_rule *out, struct error *err);

/* Also reads localhost:FIRST-LAST and localhost:*. */
MUST_USE int host_range_parse(struct str text, struct host_rule *out, struct error *err);

MUST_USE int port_parse(struct str text, uint16_t *out, struct error *err);

static inline bool host_rule_is_range(const struct host_rule *rule)
{
    return rule->port != rule->last_port;
}

static inline bool host_rule_has_port(const struct host_rule *rule, uint16_t port)
{
    return rule->port <= port && port <= rule->last_port;
}

/* The one spelling, which always has the port. */
const char *host_rule_text(struct arena *arena, const struct host_rule *rule);

/* Whether `name`, in lower case, is well formed and no address. */
bool host_is_name(struct str name);

/* Whether the rule names `name`, on whatever port. */
bool host_rule_names(const struct host_rule *rule, const char *name);

/* Whether `wide` reaches everything that `narrow` does. */
bool host_rule_covers(const struct host_rule *wide, const struct host_rule *narrow);

struct url {
    bool secure;
    const char *host; /* in lower case, without brackets */
    uint16_t port;
    const char *origin; /* in lower case, without a default port */
    const char *path;   /* "" or from a slash on */
    const char *query;  /* "" or from the question mark on */
    const char *text;   /* those three together */
};

/* Takes https, and http to loopback. A fragment is dropped. An error quotes nothing of `text`. */
MUST_USE int url_parse(struct arena *arena, struct str text, struct url *out, struct error *err);

/* The same for a reference, which may be relative. */
MUST_USE int url_resolve(struct arena *arena, const struct url *base, struct str reference,
                         struct url *out, struct error *err);

/* All of `text` before its path. */
struct str url_front(struct str text);

/* All of `text` after SCHEME://, or nothing. */
struct str url_after_scheme(struct str text);

/* The HOST[:PORT] of a URL, of one mail address, or of a bare host, for host_rule_parse(). Parsers
 * disagree about backslashes, white space, escapes and user names in a URL, so a value with any of
 * these has no host. A mail parser finds an address in a URL's path, so no `@` may stand there. */
struct str url_find_authority(struct str value);

/* The origin of a URL as a pin holds it, which no variable may choose. */
MUST_USE int url_parse_pinned(struct arena *arena, const char *portable, struct url *out,
                              struct error *err);

bool url_is_loopback(const struct url *url);

static inline bool url_same_origin(const struct url *a, const struct url *b)
{
    return strcmp(a->origin, b->origin) == 0;
}

bool header_is_name(struct str name);

/* Whether `value` is all printable ASCII. */
bool header_is_plain(struct str value);

/* Whether "Name: value" has this name, in whatever case. */
bool header_is(struct str line, const char *name);

/* What follows the colon, trimmed. */
struct str header_value(struct str line);

/* Refuses a line that is no header, or is one that the transport has to set itself. */
MUST_USE int header_check(const char *line, struct error *err);
