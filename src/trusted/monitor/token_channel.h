/* token_channel.h: the monitor's side of an http process, which may ask for one URL's login and no
 * other.
 */
#pragma once

#include "trusted/state/places.h"

struct packet;

struct vault {
    const struct subject *subject;
    const char *url;
    int channel, lock;
};

#define VAULT_CLOSED                                                                               \
    {                                                                                              \
        .channel = -1, .lock = -1                                                                  \
    }

/* Call it when `channel` is readable. Returns true with a packet that is not the vault's to answer.
 * The channel is closed once the other end is. */
bool vault_serve(struct vault *vault, struct arena *arena, struct packet *other);

/* Waits a little for a renewal that is under way: its refresh token may be the only good one. */
void vault_close(struct vault *vault);
