/* handover.h: what our own processes pass each other as they start: descriptors, and failures. */
#pragma once

#include <sys/socket.h>

#include "base/file.h"

/* Ends a child that could not start, and tells its parent why on the pipe `report`. */
_Noreturn void handover_fail(int report, const struct error *err);

/* Waits until the child has done that, or has closed the pipe. Returns whether `err` is set. */
bool handover_failure(int report, struct error *err);
