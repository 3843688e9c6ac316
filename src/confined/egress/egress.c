/* The sandbox's network has only loopback, where we hold a DNS socket and a listener for each
 * granted port. A granted name gets a made-up address, and a connection to that address is relayed
 * to the real host. Any other name gets NXDOMAIN and is never looked up.
 *
 * A range of ports has no lasting listeners, which would keep the subject from listening itself.
 * The monitor tells us of each attempt to connect before it proceeds, and lends us listeners until
 * that connection is accepted. An attempt that we are not told of is refused by the kernel.
 *
 * One thread answers the monitor and look-ups, and accepts connections. */
#include <errno.h>
#include <poll.h>

#include "base/file.h"
#include "confined/egress/egress.h"
#include "core/message/role.h"
#include "core/pin/request_rule.h"

#define LOAN_TIME (10 * SECONDS) /* for an attempt that never arrives */
#define LISTENERS_MAX 512        /* beyond these, none is borrowed */

struct port_listener {
    int fd; /* -1 once it is closed */
    uint16_t port;
    int64_t until;   /* NEVER, unless it is lent */
    size_t expected; /* attempts on a lent port that have yet to arrive, at either address */
};

struct egress_service {
    struct relay relay;
    const struct role_start *start;
    VEC(struct port_listener) listeners;
    int dns; /* -1 until it is handed over */
    bool has_proxies;
};

/* The sandbox's name server knows the grants, and asks no other server. */
static void answer_lookup(struct egress_service *service, int fd)
{
    char message[DNS_MESSAGE_MAX];
    char reply[DNS_MESSAGE_MAX];
    union socket_address peer;
    socklen_t peer_len = sizeof(peer);
    struct dns_query query;
    struct address address;
    ssize_t got = recvfrom(fd, message, sizeof(message), 0, &peer.any, &peer_len);
    if (got < 0 || !dns_read_query((struct str){ message, (size_t)got }, &query))
        return;
    bool granted = query.name[0] && routes_look_up(&service->relay.routes, query.name, &address);
    /* Programs look up their own sockets' addresses, and nobody would want to grant that. */
    struct str name = str_of(query.name);
    if (!granted && !str_ends(name, ".in-addr.arpa") && !str_ends(name, ".ip6.arpa"))
        reporter_send(&service->relay.reporter, clock_now(), EGRESS_NAME_NOT_GRANTED, query.name,
                      0);
    size_t len = dns_write_reply(&query, granted ? &address : NULL, reply);
    sendto(fd, reply, len, 0, &peer.any, peer_len);
}

static void add_listener(struct egress_service *service, int fd, bool is_lent)
{
    union socket_address local = { 0 };
    socklen_t len = sizeof(local);
    if (getsockname(fd, &local.any, &len) < 0) {
        fd_close(&fd);
        return;
    }
    VEC_ADD(service->start->arena, &service->listeners,
            { fd, ntohs(local.v4.sin_port), is_lent ? clock_now() + LOAN_TIME : NEVER, is_lent });
}

/* Returns whether the port is on loan. */
static bool extend_loan(struct egress_service *service, uint16_t port)
{
    bool is_lent = false;
    EACH(listener, service->listeners) {
        if (listener->fd < 0 || listener->port != port || listener->until == NEVER)
            continue;
        listener->until = clock_now() + LOAN_TIME;
        listener->expected++;
        is_lent = true;
    }
    return is_lent;
}

static void accept_from(struct egress_service *service, const struct port_listener *ready)
{
    int client = accept4(ready->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    EACH(listener, service->listeners)
        if (listener->port == ready->port && listener->expected && !--listener->expected)
            fd_close(&listener->fd);
    relay_carry(&service->relay, client);
}

/* Ends the loans that are due, and forgets closed listeners. Returns when the next loan is due. */
static int64_t sweep_listeners(struct egress_service *service)
{
    int64_t now = clock_now();
    int64_t due = NEVER;
    size_t kept = 0;
    EACH(listener, service->listeners) {
        if (listener->until <= now)
            fd_close(&listener->fd);
        if (listener->fd < 0)
            continue;
        due = LESSER(due, listener->until);
        service->listeners.at[kept++] = *listener;
    }
    service->listeners.len = kept;
    return due;
}

/* Whether a program on the host may be listening there. A trial connection would disturb that
 * program, and a bind that is not followed by listen() does not. */
static bool is_bound(const struct address *address, uint16_t port)
{
    union socket_address local = address_to_socket(address, port);
    AUTO_CLOSE int fd = socket(address->family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0)
        return false;
    return bind(fd, &local.any, sizeof(local)) < 0 && errno != EADDRNOTAVAIL;
}

static bool is_served(const struct destination *to, const struct address *address)
{
    if (strcmp(to->host, "localhost") == 0)
        return is_bound(&loopback_addresses[0], to->port) ||
               is_bound(&loopback_addresses[1], to->port);
    return strcmp(to->host, EGRESS_RESOLVER) != 0 && is_bound(address, to->port);
}

/* A port of loopback that nothing serves on the host is left to the kernel to refuse. That is the
 * true answer, and a program that waits for its own server to start is denied nothing. */
static int answer_attempt(void *context, struct arena *arena, const void *request, void *reply,
                          struct error *err)
{
    struct egress_service *service = context;
    const struct egress_attempt *attempt = request;
    enum egress_need *need = &((struct egress_reply *)reply)->need;
    struct destination to;
    (void)arena, (void)err;
    const struct address *address = &attempt->to.address;
    enum egress_outcome outcome =
        routes_follow(&service->relay.routes, address, attempt->to.port, &to);
    if (outcome == EGRESS_CONNECTED) {
        if (!to.ranged || extend_loan(service, to.port))
            return 0;
        if (service->listeners.len < LISTENERS_MAX && is_served(&to, address))
            *need = EGRESS_NEEDS_LISTENERS;
    } else if (to.named || !address_is_loopback(address) || attempt->is_vacant) {
        relay_report(&service->relay, outcome, &to);
    } else if (is_served(&to, address)) {
        *need = EGRESS_NEEDS_VACANCY;
    }
    return 0;
}

static int answer_listeners(void *context, struct arena *arena, const void *request, void *reply,
                            struct error *err)
{
    struct egress_service *service = context;
    const struct egress_listeners *listeners = request;
    (void)arena, (void)reply;
    for (size_t i = 0; i < listeners->count; i++) {
        int fd;
        int type;
        if (fd_receive(service->start->fds.at[EGRESS_FD_HANDOVER], &fd, 1) != 1 ||
            getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) < 0)
            return error_errno(err, "cannot take over a listener");
        if (type == SOCK_DGRAM)
            service->dns = fd;
        else
            add_listener(service, fd, listeners->are_lent);
    }
    return 0;
}

static int answer_config(void *context, struct arena *arena, const void *request, void *reply,
                         struct error *err)
{
    struct egress_service *service = context;
    const struct egress_config *config = request;
    struct arena *lasting = service->start->arena;
    (void)arena, (void)reply, (void)err;
    /* The proxies come with the first routes, before any thread could be reading them. */
    if (!service->has_proxies && config->routes.len) {
        struct proxy_settings copy = { str_dup(lasting, str_of(config->proxies.http)),
                                       str_dup(lasting, str_of(config->proxies.https)),
                                       str_dup(lasting, str_of(config->proxies.exceptions)) };
        proxies_init(lasting, &service->relay.proxies, &copy);
        service->has_proxies = true;
    }
    relay_reroute(&service->relay, &config->routes);
    EACH(listener, service->listeners) {
        /* A lent port that is now held makes way for the lasting listener. */
        bool is_lent = listener->until != NEVER;
        if (is_lent == routes_hold_port(&config->routes, listener->port))
            fd_close(&listener->fd);
    }
    return 0;
}

static int answer_monitor(struct egress_service *service, struct error *err)
{
    static const struct request_row requests[] = {
        { &egress_attempt_shape, &egress_reply_shape, .answer = answer_attempt },
        { &egress_listeners_shape, &egress_reply_shape, .answer = answer_listeners },
        { &egress_config_shape, &egress_reply_shape, .answer = answer_config },
        { 0 },
    };
    AUTO_ARENA struct arena scratch = { 0 };
    struct responder responder = { .rows = requests, .context = service };
    struct buf replies = { .arena = &scratch };
    struct str bundle;
    int channel = service->start->channel;
    if (channel_read(&scratch, channel, CHANNEL_NO_MAX, NEVER, &bundle, err) < 0 ||
        msg_answer(&responder, bundle, CHANNEL_NO_MAX, &replies, err) < 0)
        return -1;
    return channel_write(channel, buf_str(&replies), NEVER, err);
}

static struct meter *meter;

static int prepare_egress(struct role_start *start, struct error *err)
{
    if (relay_map_meter(&start->fds.at[EGRESS_FD_METER], &meter, err) < 0)
        return -1;
    return relay_prepare(err);
}

static int run_egress(struct role_start *start, struct error *err)
{
    enum { WAIT_MONITOR, WAIT_DNS, WAIT_LISTENERS };
    static struct egress_service service;
    const struct egress_config *config = start->setup;
    VEC(struct pollfd) waits = { 0 };
    service.start = start;
    service.dns = -1;
    service.relay.meter = meter;
    service.has_proxies = config->routes.len;
    relay_init(&service.relay, start->arena, config, start->fds.at[EGRESS_FD_EVENTS]);
    for (size_t i = 0; i < config->guarded.len; i++) {
        struct guarded_host guarded = { .tls = start->fds.at[EGRESS_FD_GUARDED + i] };
        if (exact_host_parse(str_of(config->guarded.at[i]), &guarded.host, err) < 0)
            return -1;
        VEC_ADD(start->arena, &service.relay.guarded, guarded);
    }

    for (;;) {
        int64_t due = sweep_listeners(&service);
        waits.len = 0;
        VEC_ADD(start->arena, &waits, { start->channel, POLLIN, 0 });
        VEC_ADD(start->arena, &waits, { service.dns, POLLIN, 0 });
        EACH(listener, service.listeners)
            VEC_ADD(start->arena, &waits, { listener->fd, POLLIN, 0 });
        if (poll(waits.at, waits.len, clock_timeout(due)) < 0 && errno != EINTR)
            return error_errno(err, "cannot wait for the sandbox");

        if (waits.at[WAIT_DNS].revents)
            answer_lookup(&service, waits.at[WAIT_DNS].fd);
        for (size_t i = 0; i < service.listeners.len; i++)
            if (waits.at[WAIT_LISTENERS + i].revents && service.listeners.at[i].fd >= 0)
                accept_from(&service, &service.listeners.at[i]);
        if (waits.at[WAIT_MONITOR].revents && answer_monitor(&service, err) < 0)
            return -1;
    }
}

const struct role egress_role = { "egress",       CONFINE_NETWORK, &egress_config_shape,
                                  prepare_egress, run_egress,      .is_lean = true };
