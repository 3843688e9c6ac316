/* authorities.h: the certificates that this user trusts. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* The system's, or in their place those that SSL_CERT_FILE, CURL_CA_BUNDLE or REQUESTS_CA_BUNDLE
 * names; and with them those of SSL_CERT_DIR and NODE_EXTRA_CA_CERTS. */
MUST_USE int authorities_read(struct arena *arena, struct str *out, struct error *err);
