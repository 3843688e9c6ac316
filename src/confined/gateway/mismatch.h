#include "core/mcp/headers.h"                        /* FORWARDED */
#define mismatch_in_arguments mcp_headers_contradict /* RENAMED */
