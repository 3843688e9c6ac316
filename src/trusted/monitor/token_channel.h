/* token_channel.h: the monitor's side of an http process, which may ask for one URL's login and no
 * other.
 */
#pragma once

#include "trusted/state/places.h"

struct packet;

struct token_channel {
    const struct subject *subject;
    const char *url;
    int channel, lock;
};

#define TOKEN_CHANNEL_CLOSED                                                                       \
    {                                                                                              \
        .channel = -1, .lock = -1                                                                  \
    }

/* Call it when `channel` is readable. Returns true with a packet that is not the token channel's to
 * answer. The channel is closed once the other end is. */
bool token_channel_serve(struct token_channel *tokens, struct arena *arena, struct packet *other);

/* Waits a little for a renewal that is under way: its refresh token may be the only good one. */
void token_channel_close(struct token_channel *tokens);
