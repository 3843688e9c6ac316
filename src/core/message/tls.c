#include "core/message/tls.h"

static SHAPE(held_secret, FIELD(held_secret, grant), FIELD(held_secret, value),
             FIELD(held_secret, placeholder));
SHAPE(tls_setup, FIELD(tls_setup, hosts), FIELD_VEC_OF(tls_setup, secrets, held_secret),
      FIELD(tls_setup, rules), FIELD(tls_setup, authorities));
SHAPE(tls_authority, FIELD(tls_authority, certificate));
