/* The gateway's role: the loop that moves lines between its descriptors and the state machine. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "confined/gateway/gateway.h"
#include "confined/roles.h"

#define WIND_DOWN (10 * SECONDS) /* for the answers to a client that has closed its end */
#define SERVER_GRACE SECONDS     /* for an idle server to notice that its input has ended */

struct relay {
    struct gateway gateway;
    struct inbox in[2]; /* by enum sender */
    int monitor, wake_fd;
    int bell, denials; /* only to be polled; either may be -1 */
    int64_t stop_at;
    struct arena unsent_arena;
    struct buf unsent; /* a bundle for the monitor */
    size_t unsent_count;
};

static void read_clocks(struct gateway *g)
{
    g->now = clock_now();
    g->slept = clock_elapsed() - g->now;
}

static void send_unsent(struct relay *r)
{
    struct error ignored;
    if (!r->unsent_count)
        return;
    if (channel_write(r->monitor, buf_str(&r->unsent), NEVER, &ignored) < 0)
        r->monitor = -1; /* nothing may follow half a bundle */
    arena_free(&r->unsent_arena);
    r->unsent = (struct buf){ .arena = &r->unsent_arena };
    r->unsent_count = 0;
}

static void let_go_of_server(struct relay *r)
{
    struct inbox *in = &r->in[FROM_SERVER];
    fd_close(&r->gateway.to_server.fd);
    fd_close(&r->denials);
    fd_close(&in->fd);
    arena_free(&in->arena);
    *in = (struct inbox){ .fd = -1, .ended = true };
}

static void take_new_server(struct relay *r, const struct server_restart *restart)
{
    int fds[] = { -1, -1, -1 };
    int status = 0;
    read_clocks(&r->gateway);
    if (restart->failure)
        return;
    while (status == 0) /* the bytes that were to wake us come first */
        status = fd_receive(r->wake_fd, fds, restart->is_watched ? 3 : 2);
    if (status < 0)
        r->monitor = -1;
    r->in[FROM_SERVER] = (struct inbox){ .fd = fds[0] };
    r->gateway.to_server.fd = fds[1];
    r->denials = fds[2];
}

/* What needs no reply goes with the next request that does, or else before our own output. */
static int ask_monitor(void *context, struct arena *arena, struct msg request, struct msg reply)
{
    struct relay *r = context;
    struct error ignored;
    bool restarts = request.shape == &restart_request_shape;
    if (restarts)
        let_go_of_server(r);
    msg_add(&r->unsent, request);
    if (++r->unsent_count == BUNDLE_REQUESTS_MAX || reply.shape)
        send_unsent(r);
    if (reply.shape && r->monitor >= 0 && channel_receive(arena, r->monitor, reply, &ignored) < 0)
        r->monitor = -1;
    if (restarts && r->monitor >= 0)
        take_new_server(r, reply.body);
    return r->monitor < 0 ? -1 : 0;
}

/* The order of the two matters: see GATEWAY_BELL. */
static bool may_have_denials(void *context)
{
    const struct relay *r = context;
    struct pollfd fds[] = { { r->denials, POLLIN, 0 }, { r->bell, POLLIN, 0 } };
    return r->denials >= 0 && poll(fds, COUNT_OF(fds), 0) != 0;
}

/* Whether the server owes a result whose digest goes into the log. */
static bool awaits_result(const struct gateway *g)
{
    EACH_REQUEST(request, g->from_client)
        if (request->state == REQUEST_SENT && request->invocation)
            return true;
    return false;
}

static void read_lines(struct relay *r, enum sender sender)
{
    struct gateway *g = &r->gateway;
    struct inbox *in = &r->in[sender];
    struct str line;
    inbox_fill(in);
    for (enum line_status status; (status = inbox_next(in, g->setup.limits.message, &line));) {
        if (status == LINE_READY) {
            gateway_route(g, sender, line);
            continue;
        }
        gateway_reject_oversized(g, sender, &in->sniffed);
        if (status == LINE_ENDLESS) {
            in->ended = true;
            if (sender == FROM_SERVER)
                gateway_lose_server(g,
                                    "it writes a line that never ends, beyond the `message` limit");
            return;
        }
    }
    if (sender == FROM_SERVER && in->data.len && awaits_result(g))
        inbox_hash_ahead(in);
    if (sender == FROM_SERVER && in->ended && (g->to_server.fd >= 0 || gateway_awaits_answers(g)))
        gateway_lose_server(g, NULL);
}

static void stop_within(struct relay *r, int64_t delay)
{
    r->stop_at = LESSER(r->stop_at, r->gateway.now + delay);
}

static bool is_over(struct relay *r)
{
    struct gateway *g = &r->gateway;
    bool over = g->ended[0] && g->client_asked && !g->stays;
    if (r->in[FROM_CLIENT].ended) {
        questions_expire(g, NEVER);
        /* What the client asked for is still checked, sent and answered. */
        stop_within(r, WIND_DOWN);
        if (!gateway_holds_requests(g) && !outbox_waiting(&g->to_server)) {
            fd_close(&g->to_server.fd);
            g->to_server.broken = true;
        }
        if (!gateway_awaits_answers(g) && !outbox_waiting(&g->to_client))
            stop_within(r, SERVER_GRACE);
        over = r->in[FROM_SERVER].ended || g->ended[0];
    }
    if (over)
        stop_within(r, WIND_DOWN);
    return (over && !outbox_waiting(&g->to_client)) || g->to_client.broken || g->now >= r->stop_at;
}

static struct pollfd watch(int fd, short events, bool wanted)
{
    return (struct pollfd){ .fd = wanted ? fd : -1, .events = events };
}

static int wait_and_read(struct relay *r, int64_t deadline, struct error *err)
{
    struct gateway *g = &r->gateway;
    size_t to_client = outbox_waiting(&g->to_client);
    size_t to_server = outbox_waiting(&g->to_server);
    bool read_client = to_client < BACKLOG_MAX + g->setup.limits.message && to_server < BACKLOG_MAX;
    bool read_server =
        to_client < BACKLOG_MAX && to_server < BACKLOG_MAX + g->setup.limits.buffers / 2;
    struct pollfd fds[] = {
        watch(r->in[FROM_CLIENT].fd, read_client ? POLLIN : 0,
              !r->in[FROM_CLIENT].ended && (read_client || r->stop_at == NEVER)),
        watch(r->in[FROM_SERVER].fd, POLLIN, !r->in[FROM_SERVER].ended && read_server),
        watch(r->wake_fd, POLLIN, true),
        watch(g->to_client.fd, POLLOUT, to_client > 0),
        watch(g->to_server.fd, POLLOUT, to_server > 0),
    };
    if (poll(fds, COUNT_OF(fds), clock_timeout(LESSER(deadline, r->stop_at))) < 0 && errno != EINTR)
        return error_errno(err, "poll");
    read_clocks(g);
    if (to_client >= BACKLOG_MAX) /* a slow client is no fault of the server's */
        g->round.free_since = g->round.busy_since = 0;
    if (fds[2].revents) {
        char wakes[64];
        if (read(r->wake_fd, wakes, sizeof(wakes)) <= 0)
            return error_set(err, MONITOR_ENDED);
        session_refresh(g);
    }
    /* The client first, so that a cancellation beats the listing that would release its call. */
    if (fds[0].revents && read_client)
        read_lines(r, FROM_CLIENT);
    else if (fds[0].revents)
        stop_within(r, WIND_DOWN); /* it has hung up behind a server that does not read */
    if (fds[1].revents)
        read_lines(r, FROM_SERVER);
    return 0;
}

static int run_gateway(struct role_start *start, struct error *err)
{
    const struct gateway_setup *setup = start->setup;
    const int *fds = start->fds.at;
    struct relay *r = ARENA_NEW(start->arena, struct relay);
    struct gateway *g = &r->gateway;
    r->in[FROM_CLIENT].fd = fds[GATEWAY_FROM_CLIENT];
    r->in[FROM_SERVER].fd = setup->failure ? -1 : fds[GATEWAY_FROM_SERVER];
    r->in[FROM_SERVER].ended = setup->failure != NULL;
    r->monitor = start->channel;
    r->wake_fd = fds[GATEWAY_WAKE];
    r->bell = setup->failure ? -1 : fds[GATEWAY_BELL];
    r->denials = start->fds.len > GATEWAY_DENIALS ? fds[GATEWAY_DENIALS] : -1;
    r->stop_at = NEVER;
    r->unsent.arena = &r->unsent_arena;
    if (gateway_init(g, setup, (struct monitor_link){ ask_monitor, r, may_have_denials }, err) < 0)
        return -1;
    g->to_client.fd = fds[GATEWAY_TO_CLIENT];
    g->to_client.source = &r->in[FROM_SERVER];
    g->to_server.fd = setup->failure ? -1 : fds[GATEWAY_TO_SERVER];

    for (;;) {
        read_clocks(g); /* the time that we spent is not the server's */
        if (r->in[FROM_CLIENT].ended)
            confirm_expire(g, NEVER);
        int64_t deadline = gateway_advance(g);
        if (r->in[FROM_CLIENT].ended && confirm_expire(g, g->now) != NEVER)
            continue; /* nobody is left to answer the question that was just asked */
        send_unsent(r);
        outbox_flush(&g->to_server);
        outbox_flush(&g->to_client);
        if (r->monitor < 0)
            return error_set(err, "the monitor cannot be reached");
        if (is_over(r))
            break;
        if (wait_and_read(r, deadline, err) < 0)
            return -1;
    }
    if (gateway_awaits_answers(g)) {
        gateway_lose_server(g, "it had not answered when the client closed the session");
        send_unsent(r);
        outbox_flush(&g->to_client);
    }
    if (!g->ended[0] || verdict_stops_server(g->pin_status))
        return 0;
    return error_set(err, "%s", g->ended);
}

const struct role gateway_role = { "gateway", CONFINE_RECEIVING, &gateway_setup_shape,
                                   .run = run_gateway };
