/* headers.h: what revision 2026-07-28 repeats of a request's body in its HTTP headers. */
#pragma once

#include "base/json/json.h"

#define MCP_HEADER_ANNOTATION "x-mcp-header"

/* The line for a header, in base64 if the value would not survive as it is. */
const char *mcp_header(struct arena *arena, const char *name, struct str value);

/* Whether a header's value says `value`, plainly or in base64. An absent one, NULL, says nothing.
 */
bool mcp_headers_spells(struct str header, struct str value);

/* The member of the params that Mcp-Name repeats for this method, or NULL. */
const char *mcp_headers_name_key(struct str method);

/* Whether each `x-mcp-header` in a tool's definition is one that the specification allows. */
bool mcp_headers_is_sound(const struct json *definition);

/* The Mcp-Param- lines for a call. */
struct strv mcp_headers_arguments(struct arena *arena, const struct json *definition,
                                  const struct json *arguments);
