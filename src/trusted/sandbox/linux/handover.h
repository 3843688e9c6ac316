/* handover.h: what our own processes pass each other as they start: descriptors, and failures. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"

#define HANDOVER_MAX 3

/* A pair of Unix sockets of `type`, such as SOCK_STREAM. Both ends close on exec. */
MUST_USE int handover_pair(int type, int *one, int *other, struct error *err);

/* Sends one byte, and with it up to HANDOVER_MAX descriptors. Returns -1 with errno set. */
MUST_USE int handover_send(int channel, const int *fds, size_t count);

/* Waits for that byte. Returns 1 if `count` descriptors came with it, and 0 if none did. Anything
 * else, such as the end of the socket, is -1. Only 1 changes `fds`. */
MUST_USE int handover_receive(int channel, int *fds, size_t count);

/* Ends a child that could not start, and tells its parent why on the pipe `report`. */
_Noreturn void handover_fail(int report, const struct error *err);

/* Waits until the child has done that, or has closed the pipe. Returns whether `err` is set. */
bool handover_failure(int report, struct error *err);
