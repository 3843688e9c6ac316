#include "core/message/remote.h"

static SHAPE(url, FIELD(url, secure), FIELD(url, host), FIELD(url, port), FIELD(url, origin),
             FIELD(url, path), FIELD(url, query), FIELD(url, text));
static SHAPE(http_target, FIELD_STRUCT(http_target, url, url), FIELD(http_target, headers),
             FIELD_STRUCT(http_target, proxies, proxy_settings), FIELD(http_target, authorities));
SHAPE(bridge_setup, FIELD(bridge_setup, name), FIELD_STRUCT(bridge_setup, target, http_target),
      FIELD_VEC_OF(bridge_setup, secrets, secret), FIELD_BYTES(bridge_setup, limits));

static SHAPE(login_options, FIELD_NULLABLE(login_options, client_id),
             FIELD_NULLABLE(login_options, client_secret), FIELD_NULLABLE(login_options, scope),
             FIELD_NULLABLE(login_options, issuer), FIELD(login_options, port),
             FIELD(login_options, allow_private), FIELD(login_options, patience));
SHAPE(login_setup, FIELD_STRUCT(login_setup, target, http_target),
      FIELD_STRUCT(login_setup, options, login_options));
SHAPE(login_page, FIELD(login_page, url));

SHAPE(token_request, FIELD(token_request, lock));
SHAPE(token_store, FIELD(token_store, text));
SHAPE(token_reply, FIELD_BELOW(token_reply, status, TOKEN_FAILED + 1), FIELD(token_reply, text));

static bool reply_is_valid(const void *value)
{
    return ((const struct collector_reply *)value)->rejected >= 0;
}

SHAPE(collector_setup, FIELD(collector_setup, url), FIELD(collector_setup, headers),
      FIELD(collector_setup, timeout), FIELD(collector_setup, proxy),
      FIELD(collector_setup, no_proxy), FIELD(collector_setup, authorities),
      FIELD(collector_setup, certificate), FIELD(collector_setup, key));
SHAPE(collector_request, FIELD(collector_request, body));
SHAPE_CHECKED(collector_reply, reply_is_valid, FIELD(collector_reply, rejected),
              FIELD(collector_reply, why));
