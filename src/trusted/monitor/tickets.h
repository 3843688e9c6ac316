/* tickets.h: calls that wait for `pinlatch allow`.
 *
 * A ticket is a file in the state that describes one call: its server, pin, folder, tool and
 * arguments. Its id comes from those, so a call that is repeated finds its own ticket. To allow it
 * is to keep a copy of the bytes that the person saw, and a call passes by deleting that copy. */
#pragma once

#include "core/message/gateway.h"
#include "trusted/state/places.h"

#define TICKET_MINUTES 15 /* for which a ticket waits, and then again for which it is good */

struct ticket {
    const char *id;
    struct str server, folder, tool, arguments; /* not escaped */
    struct str text;                            /* the whole file */
};

struct ticket ticket_for(struct arena *arena, const struct subject *subject,
                         const struct digest *pin, const struct ticket_query *call);

/* Whether the user has allowed this very call. Of several callers, only one is told so. */
bool ticket_redeem(const struct places *places, const struct ticket *ticket);

MUST_USE int ticket_keep(const struct places *places, const struct ticket *ticket,
                         struct error *err);

/* Refuses an id under which no call waits. */
MUST_USE int ticket_read(struct arena *arena, const struct places *places, const char *id,
                         struct ticket *out, struct error *err);

MUST_USE int ticket_allow(const struct places *places, const struct ticket *ticket,
                          struct error *err);

/* A ticket holds a call's arguments in full, so those that have lapsed are deleted. */
void tickets_expire(const struct places *places);
