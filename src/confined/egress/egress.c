/* The sandbox's network has only loopback, where we hold a DNS socket and a listener for each
 * granted port. A granted name gets a made-up address, and a connection to that address is relayed
 * to the real host. Any other name gets NXDOMAIN and is never looked up.
 *
 * One thread answers look-ups and accepts connections, and alone touches `routes`. Each connection
 * then gets a thread, since the system's resolver blocks. */
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "confined/egress/egress.h"
#include "core/message/role.h"

#define STACK_SIZE (512 * KIB)
#define IDLE_SECONDS 60
#define BUFFER_SIZE (64 * KIB)
_Static_assert(BUFFER_SIZE >= CLIENT_HELLO_MAX, "a hello is held whole");

struct egress_service {
    struct routes routes;
    struct proxies proxies;
    struct reporter reporter;
    atomic_uint connections;
};

struct egress_connection {
    struct egress_service *service;
    struct destination to;
    int client;
};

enum pump_result {
    PUMP_OK,
    PUMP_BROKEN,            /* a side was reset, or we ran out of memory */
    PUMP_WRONG_SERVER_NAME, /* none of the client's bytes were passed on */
};

/* One direction. It reads only when it has nothing to write, which is the backpressure. */
struct flow {
    int from, to;
    char *buffer;
    size_t sent, len;
    const char *server_name; /* the bytes are held back until this is checked, and then NULL */
    bool ended;
};

static bool wants_write(const struct flow *flow)
{
    return !flow->ended && !flow->server_name && flow->len > 0;
}

static bool wants_read(const struct flow *flow)
{
    return !flow->ended && !wants_write(flow);
}

static enum pump_result fill(struct flow *flow)
{
    ssize_t got = recv(flow->from, flow->buffer + flow->len, BUFFER_SIZE - flow->len, 0);
    if (got < 0)
        return errno == EAGAIN ? PUMP_OK : PUMP_BROKEN;
    if (got == 0 && flow->len > 0)
        return PUMP_WRONG_SERVER_NAME; /* half a hello */
    if (got == 0) {
        flow->ended = true;
        shutdown(flow->to, SHUT_WR);
        return PUMP_OK;
    }
    flow->len += (size_t)got;
    if (!flow->server_name)
        return PUMP_OK;

    char name[256];
    enum client_hello hello = client_hello_read((struct str){ flow->buffer, flow->len }, name);
    if (hello == CLIENT_HELLO_INCOMPLETE)
        return PUMP_OK;
    if (hello != CLIENT_HELLO_NOT_TLS && strcmp(name, flow->server_name) != 0)
        return PUMP_WRONG_SERVER_NAME;
    flow->server_name = NULL; /* which lets the held bytes go */
    return PUMP_OK;
}

/* What to wait for on the socket that `out` reads and `in` writes. While `in` lasts we also want
 * to learn of a hang-up, which poll() tells unasked. */
static struct pollfd interest(const struct flow *out, const struct flow *in)
{
    short events = (short)((wants_read(out) ? POLLIN : 0) | (wants_write(in) ? POLLOUT : 0));
    return (struct pollfd){ events || !in->ended ? out->from : -1, events, 0 };
}

/* Blocks until both directions have ended. If the client opens with TLS it must ask for
 * `server_name`, unless that is NULL. The server is read meanwhile, so it may speak first. */
static enum pump_result pump(int client, int server, const char *server_name)
{
    char *buffers = malloc(2 * BUFFER_SIZE);
    if (!buffers)
        return PUMP_BROKEN;
    struct flow flows[] = {
        { .from = client, .to = server, .buffer = buffers, .server_name = server_name },
        { .from = server, .to = client, .buffer = buffers + BUFFER_SIZE },
    };
    enum pump_result result = PUMP_OK;
    while (result == PUMP_OK && !(flows[0].ended && flows[1].ended)) {
        struct pollfd fds[] = { interest(&flows[0], &flows[1]), interest(&flows[1], &flows[0]) };
        if (poll(fds, COUNT_OF(fds), -1) < 0) {
            result = errno == EINTR ? PUMP_OK : PUMP_BROKEN;
            continue;
        }
        for (size_t i = 0; i < 2 && result == PUMP_OK; i++) {
            struct flow *flow = &flows[i];
            flow->ended |= (fds[1 - i].revents & (POLLERR | POLLHUP)) != 0;
            if (wants_read(flow) && fds[i].revents)
                result = fill(flow);
            if (!wants_write(flow))
                continue;
            /* A side that takes no more may have had last words, so only this direction ends. */
            ssize_t put =
                send(flow->to, flow->buffer + flow->sent, flow->len - flow->sent, MSG_NOSIGNAL);
            if (put < 0)
                flow->ended = errno != EAGAIN;
            else
                flow->sent += (size_t)put;
            if (flow->sent == flow->len)
                flow->sent = flow->len = 0;
        }
    }
    free(buffers);
    return result;
}

static void report(struct egress_service *service, enum egress_outcome outcome,
                   const struct destination *to)
{
    reporter_send(&service->reporter, clock_now(), outcome, to->host, to->port);
}

/* Makes close() send a reset, so that the peer does not take a failure for the end of the data. */
static void reset_on_close(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
}

/* The ends have already chosen when to send. Probes free the place of a peer that has vanished. */
static void tune(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ IDLE_SECONDS }, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
}

static void *run_connection(void *argument)
{
    struct egress_connection *connection = argument;
    struct egress_service *service = connection->service;
    const struct destination *to = &connection->to;
    enum pump_result result = PUMP_BROKEN;
    int server;
    enum egress_outcome outcome = dial(&system_network, &service->proxies, to, &server);
    report(service, outcome, to);
    if (outcome == EGRESS_CONNECTED) {
        tune(connection->client);
        tune(server);
        result = pump(connection->client, server, to->named ? to->host : NULL);
        if (result == PUMP_WRONG_SERVER_NAME)
            report(service, EGRESS_WRONG_SERVER_NAME, to);
        if (result == PUMP_BROKEN)
            reset_on_close(server);
        close(server);
    }
    if (result != PUMP_OK)
        reset_on_close(connection->client);
    service->connections--;
    close(connection->client);
    free(connection);
    return NULL;
}

/* On success the thread owns `client`. */
static bool start_thread(struct egress_service *service, int client, const struct destination *to)
{
    pthread_t thread;
    pthread_attr_t attributes;
    struct egress_connection *connection = malloc(sizeof(*connection));
    if (!connection)
        return false;
    *connection = (struct egress_connection){ service, *to, client };
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool started = service->connections++ < EGRESS_MAX_CONNECTIONS &&
                   pthread_create(&thread, &attributes, run_connection, connection) == 0;
    pthread_attr_destroy(&attributes);
    if (!started) {
        service->connections--;
        free(connection);
    }
    return started;
}

static void accept_connection(struct egress_service *service, int listener)
{
    union socket_address local = { 0 };
    socklen_t len = sizeof(local);
    struct address address;
    struct destination to;
    AUTO_CLOSE int client = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client < 0 || getsockname(client, &local.any, &len) < 0)
        return;
    if (!address_from_socket(&local.any, &address))
        return;
    enum egress_outcome outcome =
        routes_follow(&service->routes, &address, ntohs(local.v4.sin_port), &to);
    if (outcome == EGRESS_CONNECTED && start_thread(service, client, &to)) {
        fd_take(&client);
        return;
    }
    report(service, outcome == EGRESS_CONNECTED ? EGRESS_UNREACHABLE : outcome, &to);
    reset_on_close(client);
}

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
    bool granted = query.name[0] && routes_look_up(&service->routes, query.name, &address);
    /* Programs look up their own sockets' addresses, and nobody would want to grant that. */
    struct str name = str_of(query.name);
    if (!granted && !str_ends(name, ".in-addr.arpa") && !str_ends(name, ".ip6.arpa"))
        reporter_send(&service->reporter, clock_now(), EGRESS_NAME_NOT_GRANTED, query.name, 0);
    size_t len = dns_write_reply(&query, granted ? &address : NULL, reply);
    sendto(fd, reply, len, 0, &peer.any, peer_len);
}

static int prepare(struct role_start *start, struct error *err)
{
    struct rlimit files;
    (void)start;
    os_share_one_heap();
    /* The cap on connections is the limit that we want to meet first. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
    /* A key at the terminal is for the monitor, which decides when the subject's network ends. */
    if (setsid() < 0)
        return error_errno(err, "cannot start a session");
    return 0;
}

static int run(struct role_start *start, struct error *err)
{
    static struct egress_service service;
    const struct egress_config *config = start->setup;
    VEC(struct pollfd) fds = { 0 };
    service.routes = (struct routes){ .arena = start->arena, .granted = config->routes };
    proxies_init(start->arena, &service.proxies, &config->proxies);
    reporter_init(&service.reporter, start->fds.at[EGRESS_FD_EVENTS]);
    for (size_t i = EGRESS_FD_DNS; i < start->fds.len; i++)
        VEC_ADD(start->arena, &fds, { start->fds.at[i], POLLIN, 0 });

    while (poll(fds.at, fds.len, -1) >= 0 || errno == EINTR) {
        EACH(socket, fds) {
            if (socket->revents && socket->fd == start->fds.at[EGRESS_FD_DNS])
                answer_lookup(&service, socket->fd);
            else if (socket->revents)
                accept_connection(&service, socket->fd);
        }
    }
    return error_errno(err, "cannot wait for the sandbox");
}

const struct role egress_role = { "egress", CONFINE_NETWORK, &egress_config_shape, prepare, run };
