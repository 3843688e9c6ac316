/* timeparse.h: points in time, as people give them and as the log has them. */
#pragma once

#include "base/units.h"

/* Reads 2026-01-31[T09:00[:00[.5]]][Z|+01:00] as microseconds since 1970. With no zone it is UTC,
 * as the log is. */
bool time_parse(struct str text, int64_t *out);

/* Reads a duration, and gives the moment that long ago. */
bool time_parse_ago(struct str text, int64_t *out);

struct timestamp time_format(int64_t moment);
