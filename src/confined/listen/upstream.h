/* upstream.h: the listener's gateways, the clients that wait on each, and which client gets what a
 * gateway says. A gateway's lines do not name the request that they belong to, so that is worked
 * out here. listener.c is the other direction. */
#pragma once

#include "confined/listen/connection.h"
#include "core/mcp/message.h"

/* The way to one gateway, and so to one process of the server. Each session has an upstream.
 * Requests of 2026-07-28 have no session, and share one upstream under ids that we choose. */
struct upstream {
    struct upstream *next;
    struct arena arena; /* holds the upstream itself */
    char session[33];   /* empty for the shared upstream */
    struct inbox in;
    struct outbox out;
    struct outbox unsent; /* messages for which the session had no stream open */
    size_t users;         /* clients that await something from it */
    int64_t used_at;
    int64_t abandoned_at; /* the latest serial when a shared request was last cancelled */
    bool is_ahead;        /* of a client that reads slowly */
    bool has_served;      /* the shared upstream has given a result */
    bool ended;
};

enum client_purpose { FOR_INITIALIZE, FOR_RESPONSE, FOR_SUBSCRIPTION, FOR_EVENTS };

struct listener_client {
    struct listener_client *next;
    struct arena arena; /* holds the client itself */
    struct connection http;

    /* All that follows is about its present request, and holds only while `upstream` is set. */
    struct upstream *upstream;
    enum client_purpose purpose;
    int64_t serial;                 /* counts all requests; the id on the shared upstream */
    struct request_id id, progress; /* as the client has them; `progress` may be empty */
    bool wants_logs;
};

struct listener {
    struct listener_setup setup;
    int channel, socket, sessions; /* the last two are as core/message/listen.h says */
    struct listener_client *clients;
    struct upstream *upstreams;
    int64_t now, serial;
    int64_t stop_at;      /* NEVER until we are told to stop */
    int64_t accept_at;    /* later than now while we are out of descriptors */
    size_t held;          /* bytes in all buffers, as last counted */
    int64_t silent_until; /* no refusal is logged before then */
};

static inline bool upstream_is_shared(const struct upstream *upstream)
{
    return !upstream->session[0];
}

/* An empty `session` finds the shared upstream. Each returns NULL for none. */
struct upstream *upstream_find(const struct listener *l, struct str session);
struct upstream *upstream_open(struct listener *l, bool shared, struct http_error *why_not);

/* Tells its clients `why`, cancels their requests, and has the gateway end. */
void upstream_end(struct listener *l, struct upstream *upstream, const char *why);
void upstream_free(struct upstream *upstream);

/* Reads from the gateway, and passes each message to its client. Call it when poll() says to. */
void upstream_read(struct listener *l, struct upstream *upstream);

/* From the first of these to the second, `client` awaits something from `upstream`. */
void upstream_join(struct listener *l, struct upstream *upstream, struct listener_client *client,
                   enum client_purpose purpose);
void upstream_leave(struct listener *l, struct listener_client *client);

/* Ends the client's answer with `message`, and leaves its upstream. */
void upstream_finish(struct listener *l, struct listener_client *client, int status,
                     struct str message);

/* The client that awaits the response to its own `id` on `upstream`. */
struct listener_client *upstream_awaiting(const struct listener *l, const struct upstream *upstream,
                                          const struct request_id *id);

/* Tells the gateway that `client` has given up on its request. */
void upstream_cancel(const struct listener_client *client);

/* The id of a request on the shared upstream. */
struct str client_serial_text(struct arena *arena, const struct listener_client *client);
