/* headers.h: what revision 2026-07-28 repeats of a request's body in its HTTP headers. */
#pragma once

#include "core/mcp/message.h"
#include "core/pin/pin.h"

#define MCP_HEADER_ANNOTATION "x-mcp-header"

/* The line for a header, in base64 if the value would not survive as it is. */
const char *mcp_header(struct arena *arena, const char *name, struct str value);

/* Whether a header says `value`, plainly or in base64. An absent header has a NULL `ptr`. */
bool mcp_headers_spells(struct str header, struct str value);

/* The member of the params that Mcp-Name repeats for this method, or NULL. */
const char *mcp_headers_name_key(struct str method);

/* Whether each `x-mcp-header` in a tool's definition is one that the specification allows. */
bool mcp_headers_is_sound(const struct json *definition);

/* The Mcp-Param- lines for a call. */
struct strv mcp_headers_arguments(struct arena *arena, const struct json *definition,
                                  const struct json *arguments);

/* Whether a call's Mcp-Param- lines disagree with an argument that the pin marks with x-mcp-header.
 * A proxy may act on the headers, so they must say what the body does. */
bool mcp_headers_contradict(const struct pin *pin, const struct strv *headers,
                            const struct message *call);
