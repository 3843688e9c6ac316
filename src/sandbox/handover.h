/* handover.h: passing a descriptor to another process, over a Unix socket. */
#pragma once

#include "base/base.h"

/* Sends one byte, and with it `fd` unless that is -1. Returns -1 with errno set. */
MUST_USE int handover_send(int channel, int fd);

/* Waits for that byte. Returns the descriptor, or -1 if none came. */
MUST_USE int handover_receive(int channel);
