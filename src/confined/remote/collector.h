/* collector.h: an OpenTelemetry collector that takes logs over OTLP/HTTP. */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct collector {
    const char *url;
    struct strv headers;                         /* each as "Name: value" */
    long timeout;                                /* milliseconds; 0 for none */
    const char *authorities, *certificate, *key; /* PEM files, or NULL */
};

/* Reads the OTEL_EXPORTER_OTLP_ variables. `endpoint` overrides them, or is NULL. There is no
 * default address: evidence goes only where it is sent. */
MUST_USE int collector_find(struct arena *arena, const char *endpoint, struct collector *out,
                            struct error *err);

/* Succeeds once the collector has taken the request. One that is busy is tried again. */
MUST_USE int collector_send(struct arena *arena, const struct collector *collector,
                            struct str request, struct str *answer, struct error *err);
