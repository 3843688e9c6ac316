/* gateway.h: the state machine between a client and a server. It takes lines and the time, and puts
 * lines in two outboxes. Its only other effect is through `monitor`. */
#pragma once

#include "confined/gateway/lister.h"
#include "core/gate/gate.h"
#include "core/mcp/requests.h"
#include "trusted/worker/channel.h"

#define DECISIONS_MAX (BUNDLE_MAX / 2) /* that the monitor is asked to record at once */

struct gateway_setup {
    const char *name;
    struct limits limits;
    secret_list secrets;
    struct str roots; /* the JSON array that a sandboxed server is given; empty for the client's */
    const char *failure; /* if not NULL there is no server, and this says why */
    bool is_listened;    /* the client is our listener, which starts another when this one ends */

    /* Takes a bundle, and gives one. `reply` is NULL for a TELL. After a failure the gateway
     * refuses everything. */
    int (*monitor)(void *context, struct arena *arena, const struct packet *request,
                   struct packet *reply);
    void *context;
};

/* One listing, or under --on-change all one of each kind, for the requests that it was begun for.
 */
struct round {
    bool active;
    struct arena arena;
    struct str meta;
    unsigned kinds, listed;
    int64_t began;
    int64_t clock; /* when the server was last found free to answer it; 0 while it is busy */
};

struct gateway {
    struct gateway_setup setup;
    struct outbox to_client, to_server;
    int64_t now;

    struct arena pin_arena;
    const struct pin *pin; /* the latest that was honoured */
    int64_t generation;
    enum verdict pin_status; /* VERDICT_ALLOW while the pin is honoured */

    struct arena handshake_arena;
    struct handshake handshake; /* of the handshake */
    const char *revision;       /* NULL until a handshake succeeds */
    int64_t handshake_until;    /* not 0 while `initialize` is open */
    bool server_spoke, client_asked;

    struct arena headers_arena;
    const struct strv *headers; /* that the listener has announced for the next call, or NULL */

    struct requests from_client, from_server;
    struct lister lister;
    struct round round;
    struct round fresh[ITEM_KINDS]; /* by kind: the last good round, for --recheck */

    char ended[sizeof(((struct error *)0)->text) + 128]; /* why there is no server; else empty */
};

/* A gateway must not move. */
MUST_USE int gateway_init(struct gateway *g, const struct gateway_setup *setup, struct error *err);
void gateway_free(struct gateway *g);

void gateway_take_line(struct gateway *g, enum sender sender, struct str line);
void gateway_take_oversized(struct gateway *g, enum sender sender, const struct sniff *sniffed);

/* Asks the monitor for the pin, and tells the client if its definitions are new. */
void gateway_refresh(struct gateway *g);

/* `why` is NULL if the server ended by itself. Answers all that is open. */
void gateway_lose_server(struct gateway *g, const char *why);

/* Starts and expires what is due at `g->now`. Returns when to call it again, or NEVER. */
int64_t gateway_advance(struct gateway *g);

/* Whether a request has yet to be forwarded, and whether one has yet to be answered. */
bool gateway_holds_requests(const struct gateway *g);
bool gateway_awaits_answers(const struct gateway *g);
