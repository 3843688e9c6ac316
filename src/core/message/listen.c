#include "core/message/listen.h"

SHAPE(listener_setup, FIELD(listener_setup, serves_skills),
      FIELD(listener_setup, admission.on_loopback), FIELD(listener_setup, admission.open),
      FIELD(listener_setup, admission.token), FIELD(listener_setup, admission.origins),
      FIELD_BYTES(listener_setup, limits));
SHAPE_EMPTY(session_request);
