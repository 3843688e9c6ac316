/* The listener's loop, and what keeps it from holding more than its limits. */
#include <errno.h>
#include <sys/socket.h>

#include "base/file.h"
#include "confined/listen/listening.h"

#define ACCEPT_PAUSE 100
#define SPARE_AFTER 500 /* a connection that is younger may have a request on its way */

typedef VEC(struct pollfd) poll_list;

static bool is_between_requests(const struct client *client)
{
    return client->http.stage == STAGE_HEAD || client->http.stage == STAGE_LINGERING;
}

/* Strangers go first, so that they cannot crowd out those who have the token. */
static bool goes_before(const struct connection *a, const struct connection *b)
{
    return a->admitted != b->admitted ? b->admitted : a->active_at <= b->active_at;
}

static bool make_room(struct listener *l)
{
    struct connection *spare = NULL;
    size_t count = 0;
    EACH_LINKED(client, l->clients) {
        count++;
        struct connection *http = &client->http;
        if (is_between_requests(client) && !(http->admitted && http->unread.len) &&
            l->now - http->active_at >= SPARE_AFTER && (!spare || goes_before(http, spare)))
            spare = http;
    }
    if (count < l->setup.limits.connections)
        return true;
    if (spare)
        spare->stage = STAGE_CLOSED;
    return spare != NULL;
}

static void accept_client(struct listener *l)
{
    bool has_room = make_room(l);
    int fd = has_room ? accept4(l->setup.socket, NULL, NULL, SOCK_NONBLOCK) : -1;
    if (fd < 0) {
        l->accept_at = has_room && errno == EAGAIN ? 0 : l->now + ACCEPT_PAUSE;
        return;
    }
    struct arena arena = { 0 };
    struct client *client = ARENA_NEW(&arena, struct client);
    client->arena = arena;
    connection_open(&client->http, fd, l->setup.limits.message, l->now);
    client->next = l->clients;
    l->clients = client;
}

/* In a session a lost connection cancels nothing. Without one, it is how a client cancels. */
static void drop_client(struct listener *l, struct client *client)
{
    AUTO_ARENA struct arena itself = client->arena;
    struct line *line = client->line;
    if (line && line_is_shared(line)) {
        line_cancel(client);
        line->abandoned_at = client->purpose == FOR_RESPONSE ? l->serial : line->abandoned_at;
    }
    if (line)
        line_leave(l, client);
    if (line && client->purpose == FOR_INITIALIZE)
        line_end(l, line, "");
    connection_free(&client->http);
}

static bool is_behind(const struct line *line)
{
    return line && outbox_waiting(&line->out) > BACKLOG_MAX;
}

/* A body waits while a gateway that it may be for has not read the last ones. Only the body can say
 * which, if the head names both a session and a method. */
static bool must_wait(const struct listener *l, const struct connection *http)
{
    if (http->stage != STAGE_BODY || strcmp(http->request.method, "POST") != 0)
        return false;
    struct str session = inbound_header(&http->request, "mcp-session-id");
    return (session.len && is_behind(line_find(l, session))) ||
           (inbound_header(&http->request, "mcp-method").len && is_behind(line_find(l, STR(""))));
}

static void advance_client(struct listener *l, struct client *client)
{
    struct connection *http = &client->http;
    for (enum inbound_status status; (status = connection_advance(http, l->now));) {
        if (status == INBOUND_BAD)
            request_http_error(client, http->request.fault);
        else if (status == INBOUND_HEAD)
            request_head(l, client);
        else
            request_whole(l, client);
        http->held = must_wait(l, http);
    }
    if (http->stage == STAGE_BODY && http->request.body.len && l->held > l->setup.limits.buffers) {
        l->held -= LESSER(l->held, http->request.body.len);
        connection_drop_body(http);
        request_http_error(client,
                           (struct http_error){ 503, "more is waiting than the `buffers` limit" });
    }
}

static int64_t expiry(const struct listener *l, const struct line *line)
{
    return line->users ? NEVER : line->used_at + (int64_t)LESSER(l->setup.limits.idle, NEVER / 2);
}

/* Does all that needs no waiting, and lets go of what has ended. */
static void advance(struct listener *l)
{
    for (struct client **link = &l->clients, *client; (client = *link);) {
        advance_client(l, client);
        if (client->http.stage != STAGE_CLOSED) {
            link = &client->next;
            continue;
        }
        *link = client->next;
        drop_client(l, client);
    }
    for (struct line **link = &l->lines, *line; (line = *link);) {
        outbox_flush(&line->out);
        if (!line->ended && l->now < expiry(l, line)) {
            link = &line->next;
            continue;
        }
        *link = line->next;
        line_free(line);
    }
}

static void hear_line(struct listener *l, struct line *line)
{
    const struct limits *limits = &l->setup.limits;
    struct str text;
    inbox_fill(&line->in);
    /* A gateway's own list can be longer than any message that it was sent. */
    for (enum line_status status;
         !line->ended &&
         (status = inbox_next(&line->in, GREATER(limits->buffers, 2 * limits->message), &text));) {
        if (status == LINE_READY)
            answer_route(l, line, text);
        else
            line_end(l, line, "it was larger than the `buffers` limit");
    }
    if (line->in.ended)
        line_end(l, line, "the session has ended");
}

/* Fills `fds` with the clients and then the lines, and returns when there is work without them. */
static int64_t watch_all(struct listener *l, struct arena *arena, poll_list *fds)
{
    int64_t deadline = l->accept_at > l->now ? LESSER(l->accept_at, l->stop_at) : l->stop_at;
    size_t unread = 0;
    l->held = 0;
    EACH_LINKED(line, l->lines)
        line->is_ahead = false;
    EACH_LINKED(client, l->clients) {
        struct connection *http = &client->http;
        http->held = must_wait(l, http);
        l->held += http->request.body.len;
        unread += outbox_waiting(&http->out);
        if (client->line && outbox_waiting(&http->out) > BACKLOG_MAX)
            client->line->is_ahead = !line_is_shared(client->line);
        deadline = LESSER(deadline, connection_deadline(http));
        VEC_ADD(arena, fds, connection_watch(http));
    }
    EACH_LINKED(line, l->lines) {
        bool hear = !line->is_ahead && unread <= l->setup.limits.buffers;
        int events = (hear ? POLLIN : 0) | (outbox_waiting(&line->out) ? POLLOUT : 0);
        l->held += outbox_waiting(&line->out);
        deadline = LESSER(deadline, expiry(l, line));
        VEC_ADD(arena, fds, { events ? line->in.fd : -1, (short)events, 0 });
    }
    return deadline;
}

/* Streams that would never end by themselves end now. */
static void begin_stopping(struct listener *l)
{
    l->stop_at = l->now + LISTENER_GRACE;
    fd_close(&l->setup.socket);
    EACH_LINKED(client, l->clients) {
        if (!client->line || (client->purpose != FOR_EVENTS && client->purpose != FOR_SUBSCRIPTION))
            continue;
        if (client->purpose == FOR_SUBSCRIPTION)
            line_cancel(client);
        connection_stream(&client->http, STR(""));
        connection_answer(&client->http, 200, STR(""));
        line_leave(l, client);
    }
}

static int wait_and_read(struct listener *l)
{
    AUTO_ARENA struct arena scratch = { 0 };
    poll_list fds = { 0 };
    VEC_ADD(&scratch, &fds, { l->stop_at == NEVER ? l->setup.monitor : -1, POLLIN, 0 });
    VEC_ADD(&scratch, &fds, { l->accept_at > l->now ? -1 : l->setup.socket, POLLIN, 0 });
    int64_t deadline = watch_all(l, &scratch, &fds);
    if (poll(fds.at, fds.len, clock_timeout(deadline)) < 0 && errno != EINTR)
        return -1;
    l->now = clock_now();
    const struct pollfd *fd = fds.at + 2;
    EACH_LINKED(client, l->clients)
        connection_wake(&client->http, fd++->revents, l->now);
    EACH_LINKED(line, l->lines)
        if (fd++->revents & ~POLLOUT)
            hear_line(l, line);
    if (fds.at[0].revents)
        begin_stopping(l);
    else if (fds.at[1].revents)
        accept_client(l);
    return 0;
}

static bool is_over(const struct listener *l)
{
    if (l->stop_at == NEVER || l->now >= l->stop_at)
        return l->stop_at != NEVER;
    EACH_LINKED(client, l->clients)
        if (!is_between_requests(client))
            return false;
    return true;
}

int listener_run(const struct listener_setup *setup)
{
    struct listener l = { .setup = *setup, .now = clock_now(), .stop_at = NEVER };
    int status = 0;
    while (!is_over(&l) && (status = wait_and_read(&l)) == 0)
        advance(&l);
    EACH_LINKED(line, l.lines)
        line_end(&l, line, "the listener was stopped");
    EACH_LINKED(client, l.clients) {
        outbox_flush(&client->http.out);
        client->http.stage = STAGE_CLOSED;
    }
    advance(&l);
    fd_close(&l.setup.socket);
    return status;
}
