/* channel.h: bundles of messages over a stream socket, for both of its ends.
 *
 * The socket must be non-blocking. Each call waits until it is done or `deadline` has passed, which
 * may be NEVER. A failure leaves an errno value in `err->code`: EPIPE if the other end has gone,
 * ETIMEDOUT or EMSGSIZE. After a failure the channel is of no further use. */
#pragma once

#include "base/units.h"
#include "core/message/msg.h"

#define CHANNEL_NO_MAX (SIZE_MAX / 2) /* for bundles from the trusted side */

MUST_USE int channel_write(int fd, struct str bundle, int64_t deadline, struct error *err);
MUST_USE int channel_read(struct arena *arena, int fd, size_t max, int64_t deadline,
                          struct str *bundle, struct error *err);

/* Sends a bundle of one message. */
MUST_USE int channel_send(int fd, struct msg msg, int64_t deadline, struct error *err);

/* The rest are for a worker, which trusts the other end and waits for it without limit. */
MUST_USE int channel_receive(struct arena *arena, int fd, struct msg out, struct error *err);
MUST_USE int channel_ask(struct arena *arena, int fd, struct msg request, struct msg reply,
                         struct error *err);

/* Answers requests, and returns 0 when the other end has gone. */
MUST_USE int channel_serve(int fd, struct responder *responder, struct error *err);
