/* mirror.h: the headers in which 2026-07-28 repeats parts of a request. A proxy may act on those,
 * so they must say what the body does. */
#pragma once

#include "mcp/message.h"
#include "model/pin.h"
#include "net/inbound.h"

/* The listener reads the headers, and the gateway has the schemas. So each tools/call is preceded
 * by this notification, whose params are the Mcp-Param-* headers by their lower-case names. */
#define MIRROR_METHOD "notifications/pinlatch/headers"

struct str mirror_notification(struct arena *arena, const struct inbound *in);

/* The first of the standard headers that is missing or differs, or NULL. */
const char *mirror_check(const struct inbound *in, const struct message *request);

/* Whether `headers` agree with each argument that the approved schema marks with x-mcp-header. */
bool mirror_check_arguments(const struct pin *pin, const struct json *headers,
                            const struct message *call);
