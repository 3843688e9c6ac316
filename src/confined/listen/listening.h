/* listening.h: what the parts of the listener share. */
#pragma once

#include "confined/listen/connection.h"
#include "confined/listen/listener.h"
#include "core/mcp/message.h"

/* The way to one gateway, and so to one process of the server. Each session has its own. Requests
 * of 2026-07-28 have no session, and share one under ids that we choose. */
struct line {
    struct line *next;
    struct arena arena; /* holds the line itself */
    char session[33];   /* empty for the shared one */
    struct inbox in;
    struct outbox out;
    struct outbox unsent; /* messages for which the session had no stream open */
    size_t users;         /* clients that await something from it */
    int64_t used_at;
    int64_t abandoned_at; /* the latest serial when a shared request was last cancelled */
    bool is_ahead;        /* of a client that reads slowly */
    bool has_served;      /* the shared one has given a result */
    bool ended;
};

enum purpose { FOR_INITIALIZE, FOR_RESPONSE, FOR_SUBSCRIPTION, FOR_EVENTS };

struct client {
    struct client *next;
    struct arena arena; /* holds the client itself */
    struct connection http;

    /* All that follows is about its present request, and holds only while `line` is set. */
    struct line *line;
    enum purpose purpose;
    int64_t serial;                 /* counts all requests; the id on the shared line */
    struct request_id id, progress; /* as the client has them; `progress` may be empty */
    bool wants_logs;
};

struct listener {
    struct listener_setup setup;
    struct client *clients;
    struct line *lines;
    int64_t now, serial;
    int64_t stop_at;      /* NEVER until we are told to stop */
    int64_t accept_at;    /* later than now while we are out of descriptors */
    size_t held;          /* bytes in all buffers, as last counted */
    int64_t silent_until; /* about those who are turned away */
};

static inline bool line_is_shared(const struct line *line)
{
    return !line->session[0];
}

/* listener_requests.c: what becomes of a request, at its head and when it is whole. */
void request_head(struct listener *l, struct client *client);
void request_whole(struct listener *l, struct client *client);
void request_http_error(struct client *client, struct http_error http_error);

/* listener_answers.c: what becomes of a message from a gateway. */
void answer_route(struct listener *l, struct line *line, struct str text);

/* listener_lines.c. An empty `session` finds the shared line. Each returns NULL for none. */
struct line *line_find(const struct listener *l, struct str session);
struct line *line_open(struct listener *l, bool shared, struct http_error *why_not);

/* Tells its clients `why`, cancels their requests, and has the gateway end. */
void line_end(struct listener *l, struct line *line, const char *why);
void line_free(struct line *line);

/* Makes `client` one that awaits something from `line`, and one that does no longer. */
void line_join(struct listener *l, struct line *line, struct client *client, enum purpose purpose);
void line_leave(struct listener *l, struct client *client);

/* The client that awaits the response to its own `id` on `line`. */
struct client *line_awaiting(const struct listener *l, const struct line *line,
                             const struct request_id *id);

/* Tells the gateway that `client` has given up on its request. */
void line_cancel(const struct client *client);

/* The id of a request on the shared line. */
struct str serial_text(struct arena *arena, const struct client *client);
