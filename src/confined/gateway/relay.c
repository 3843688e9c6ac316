#include "confined/gateway/relay.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"

#define WIND_DOWN (10 * SECONDS) /* for the answers to a client that has closed its end */
#define SERVER_GRACE SECONDS     /* for an idle server to notice that its input has ended */

struct relay {
    struct gateway gateway;
    struct inbox in[2]; /* by enum sender */
    int monitor, wake_fd;
    int64_t stop_at;
    struct arena unsent_arena;
    struct bundle unsent; /* for the monitor */
};

static void send_unsent(struct relay *r)
{
    if (r->unsent.count && bundle_send(r->monitor, &r->unsent) < 0)
        fd_close(&r->monitor); /* nothing may follow half a bundle */
    arena_free(&r->unsent_arena);
    r->unsent = (struct bundle){ .bytes.arena = &r->unsent_arena };
}

/* What needs no reply goes with the next request that does, or else before our own output. */
static int ask_monitor(void *context, struct arena *arena, const struct packet *request,
                       struct packet *reply)
{
    struct relay *r = context;
    bundle_add(&r->unsent, request);
    if (reply || r->unsent.count >= BUNDLE_MAX - DECISIONS_MAX)
        send_unsent(r);
    if (reply && r->monitor >= 0) {
        /* A read() would be woken for nothing when the monitor takes the bundle. */
        poll(&(struct pollfd){ r->monitor, POLLIN, 0 }, 1, -1);
        if (packet_receive(arena, r->monitor, SIZE_MAX / 2, reply) < 0)
            fd_close(&r->monitor);
    }
    return r->monitor < 0 ? -1 : 0;
}

static void take_input(struct relay *r, enum sender sender)
{
    struct gateway *g = &r->gateway;
    struct inbox *in = &r->in[sender];
    struct str line;
    inbox_fill(in);
    for (enum line_status status; (status = inbox_next(in, g->setup.limits.message, &line));) {
        if (status == LINE_READY) {
            gateway_take_line(g, sender, line);
            continue;
        }
        gateway_take_oversized(g, sender, &in->sniffed);
        if (status == LINE_ENDLESS) {
            in->ended = true;
            if (sender == FROM_SERVER)
                gateway_lose_server(g,
                                    "it writes a line that never ends, beyond the `message` limit");
            return;
        }
    }
    if (sender == FROM_SERVER && in->ended && (g->to_server.fd >= 0 || gateway_awaits_answers(g)))
        gateway_lose_server(g, NULL);
}

static void stop_within(struct relay *r, int64_t delay)
{
    r->stop_at = LESSER(r->stop_at, r->gateway.now + delay);
}

/* After the client's last line: what it asked for is still checked, sent and answered. */
static bool wind_down(struct relay *r)
{
    struct gateway *g = &r->gateway;
    stop_within(r, WIND_DOWN);
    if (!gateway_holds_requests(g) && !outbox_waiting(&g->to_server)) {
        fd_close(&g->to_server.fd);
        g->to_server.broken = true;
    }
    if (!gateway_awaits_answers(g) && !outbox_waiting(&g->to_client))
        stop_within(r, SERVER_GRACE);
    return r->in[FROM_SERVER].ended || g->ended[0];
}

static bool is_over(struct relay *r)
{
    struct gateway *g = &r->gateway;
    /* A server that was superseded leaves us to explain that to each later call. */
    bool explains = g->pin_status == VERDICT_SUPERSEDED && !g->setup.is_listened;
    bool over =
        r->in[FROM_CLIENT].ended ? wind_down(r) : g->ended[0] && g->client_asked && !explains;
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
    bool hear_client = to_client < BACKLOG_MAX + g->setup.limits.message && to_server < BACKLOG_MAX;
    bool hear_server =
        to_client < BACKLOG_MAX && to_server < BACKLOG_MAX + g->setup.limits.buffers / 2;
    struct pollfd fds[] = {
        watch(r->in[FROM_CLIENT].fd, hear_client ? POLLIN : 0,
              !r->in[FROM_CLIENT].ended && (hear_client || r->stop_at == NEVER)),
        watch(r->in[FROM_SERVER].fd, POLLIN, !r->in[FROM_SERVER].ended && hear_server),
        watch(r->wake_fd, POLLIN, true),
        watch(g->to_client.fd, POLLOUT, to_client > 0),
        watch(g->to_server.fd, POLLOUT, to_server > 0),
    };
    if (poll(fds, COUNT_OF(fds), clock_timeout(LESSER(deadline, r->stop_at))) < 0 && errno != EINTR)
        return error_errno(err, "poll");
    g->now = clock_now();
    if (to_client >= BACKLOG_MAX)
        g->round.clock = 0; /* a slow client is no fault of the server's */
    if (fds[2].revents) {
        char rings[64];
        if (read(r->wake_fd, rings, sizeof(rings)) <= 0)
            return error_set(err, "the monitor has ended");
        gateway_refresh(g);
    }
    /* The client first, so that a cancellation beats the listing that would release its call. */
    if (fds[0].revents && hear_client)
        take_input(r, FROM_CLIENT);
    else if (fds[0].revents)
        stop_within(r, WIND_DOWN); /* it has hung up behind a server that does not read */
    if (fds[1].revents)
        take_input(r, FROM_SERVER);
    return 0;
}

static int run(struct relay *r, struct error *err)
{
    struct gateway *g = &r->gateway;
    for (;;) {
        g->now = clock_now(); /* the time that we spent is not the server's */
        int64_t deadline = gateway_advance(g);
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
    return g->ended[0] && g->pin_status != VERDICT_SUPERSEDED ? error_set(err, "%s", g->ended) : 0;
}

int relay_run(const struct relay_fds *fds, struct gateway_setup setup, struct error *err)
{
    struct relay r = {
        .in[FROM_CLIENT].fd = fds->from_client,
        .in[FROM_SERVER] = { .fd = fds->from_server, .ended = fds->from_server < 0 },
        .monitor = fds->monitor,
        .wake_fd = fds->wake_fd,
        .stop_at = NEVER,
        .unsent.bytes.arena = &r.unsent_arena,
    };
    setup.monitor = ask_monitor;
    setup.context = &r;
    int status = gateway_init(&r.gateway, &setup, err);
    if (status == 0) {
        r.gateway.to_client.fd = fds->to_client;
        r.gateway.to_server.fd = fds->to_server;
        status = run(&r, err);
    }
    gateway_free(&r.gateway);
    arena_free(&r.unsent_arena);
    arena_free(&r.in[FROM_CLIENT].arena);
    arena_free(&r.in[FROM_SERVER].arena);
    return status;
}
