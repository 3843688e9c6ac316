/* collector.h: an OpenTelemetry collector that takes logs over OTLP/HTTP, by way of a worker. */
#pragma once

#include "core/message/remote.h"
#include "trusted/worker/worker.h"

struct collector {
    const char *url;
    struct strv headers;
    int64_t timeout;
    struct worker worker; /* started by the first delivery */
};

/* Reads the OTEL_EXPORTER_OTLP_ variables. `endpoint` overrides them, or is NULL. There is no
 * default address: evidence goes only where it is sent. */
MUST_USE int collector_find(struct arena *arena, const char *endpoint, struct collector *out,
                            struct error *err);

/* Succeeds once the collector has taken the request. A busy collector is tried again. */
MUST_USE int collector_deliver(struct collector *collector, struct arena *arena, struct str request,
                               struct collector_reply *reply, struct error *err);

/* Safe on a collector that is all zero. */
void collector_close(struct collector *collector);
