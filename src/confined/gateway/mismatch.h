/* mismatch.h: checking the headers in which 2026-07-28 repeats parts of a request. A proxy may act
 * on those, so they must say what the body does. */
#pragma once

#include "confined/listen/inbound.h"
#include "core/mcp/message.h"
#include "core/pin/pin.h"

/* The first of the standard headers that is missing or differs, or NULL. */
const char *mismatch_in_request(const struct inbound *in, const struct message *request);

/* The listener has the Mcp-Param- headers, and the gateway the schemas. So each tools/call follows
 * a notice with those headers, which no client can forge, since it is no JSON. */
struct str mismatch_notice(struct arena *arena, const struct inbound *in);

/* Whether those `headers` disagree with an argument that the pin marks with x-mcp-header. */
bool mismatch_in_arguments(const struct pin *pin, const struct strv *headers,
                           const struct message *call);
