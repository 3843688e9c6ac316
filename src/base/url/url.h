/* url/ owns how a place on the network is written: URLs, hosts, addresses and proxies.
 *
 * url.h: web addresses and header lines, in a form so strict that every parser reads it alike. */
#pragma once

#include "base/error.h"
#include "base/str.h"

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
