/* secret_grant.h: the value of a --secret grant: a credential that the subject uses and never
 * holds.
 */
#pragma once

#include "base/url/url.h"

/* Where in a request the real value goes. */
enum secret_place { PLACE_BEARER, PLACE_HEADER, PLACE_QUERY, PLACE_BASIC, SECRET_PLACES };

struct secret_grant {
    const char *variable;
    struct host_rule host;
    enum secret_place place;
    const char *field; /* the name of the header, in lower case, or of the query's parameter */
};

/* Reads NAME@HOST[:PORT][=PLACE]. */
MUST_USE int secret_grant_parse(struct arena *arena, const char *text, struct secret_grant *out,
                                struct error *err);

/* The one spelling, which always has the port, and has no place if that is `bearer`. */
const char *secret_grant_text(struct arena *arena, const struct secret_grant *secret);
