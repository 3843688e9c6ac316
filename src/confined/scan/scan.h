/* scan/ owns reading a skill: what it says of itself, what it asks for, and what its code does. It
 * parses hostile bytes with other people's C, so it runs only in the scan worker. */
#pragma once

#include "core/finding/messages.h"

/* What one file adds to its skill's scan result. The only error is a declaration that cannot be
 * understood. */
MUST_USE int scan_file(struct arena *arena, const struct scan_input *input, struct scan_result *out,
                       struct error *err);

void scan_imports(struct arena *arena, const struct imports_request *request,
                  struct imports_reply *out);
