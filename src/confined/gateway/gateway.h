/* gateway/ owns the workers that speak MCP on stdio: the gateway (relay.c), the observer and the
 * skills server. lines.h and lister.h serve them all.
 *
 * gateway.h: the state machine between a client and a server. It is given lines and the time, and
 * puts lines in two outboxes. session.h describes its states. */
#pragma once

#include "confined/gateway/session.h"

/* A gateway must not move. */
MUST_USE int gateway_init(struct gateway *g, const struct gateway_setup *setup,
                          struct monitor_link monitor, struct error *err);
void gateway_free(struct gateway *g);

void gateway_route(struct gateway *g, enum sender sender, struct str line);
void gateway_reject_oversized(struct gateway *g, enum sender sender, const struct sniff *sniffed);

/* `why` is NULL if the server ended by itself. Answers all that is open. */
void gateway_lose_server(struct gateway *g, const char *why);

/* Starts and expires what is due at `g->now`. Returns when to be called again, or NEVER. */
int64_t gateway_advance(struct gateway *g);

/* Whether any request has yet to be forwarded, and whether any has yet to be answered. */
bool gateway_holds_requests(const struct gateway *g);
bool gateway_awaits_answers(const struct gateway *g);
