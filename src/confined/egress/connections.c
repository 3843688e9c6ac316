/* A connection from the sandbox, from its acceptance to its end. */
#include "confined/egress/service.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "confined/egress/dial.h"
#include "confined/egress/pump.h"

#define STACK_SIZE (512 * KIB)
#define IDLE_SECONDS 60

struct connection {
    struct service *service;
    struct destination to;
    int client;
};

static void report(struct service *service, enum egress_outcome outcome,
                   const struct destination *to)
{
    reporter_send(service->reporter, clock_now(), outcome, to->host, to->port);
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

/* Returns whether it came to an orderly end. */
static bool carry(struct service *service, int client, const struct destination *to)
{
    AUTO_CLOSE int server = -1;
    enum egress_outcome outcome = dial(&system_network, &service->proxies, to, &server);
    report(service, outcome, to);
    if (outcome != EGRESS_CONNECTED)
        return false;
    tune(client);
    tune(server);
    enum pump_result result = pump(client, server, to->named ? to->host : NULL);
    if (result == PUMP_WRONG_SERVER_NAME)
        report(service, EGRESS_WRONG_SERVER_NAME, to);
    if (result == PUMP_BROKEN)
        reset_on_close(server);
    return result == PUMP_OK;
}

static void *run_thread(void *argument)
{
    struct connection *connection = argument;
    if (!carry(connection->service, connection->client, &connection->to))
        reset_on_close(connection->client);
    connection->service->connections--;
    close(connection->client);
    free(connection);
    return NULL;
}

/* On success the thread owns `client`. */
static bool start_thread(struct service *service, int client, const struct destination *to)
{
    pthread_t thread;
    pthread_attr_t attributes;
    struct connection *connection = malloc(sizeof(*connection));
    if (!connection)
        return false;
    *connection = (struct connection){ service, *to, client };
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool started = service->connections++ < EGRESS_MAX_CONNECTIONS &&
                   pthread_create(&thread, &attributes, run_thread, connection) == 0;
    pthread_attr_destroy(&attributes);
    if (!started) {
        service->connections--;
        free(connection);
    }
    return started;
}

void service_accept_connection(struct service *service, int listener)
{
    union socket_address local = { 0 };
    socklen_t len = sizeof(local);
    struct address address;
    struct destination to;
    AUTO_CLOSE int client = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client < 0 || getsockname(client, &local.any, &len) < 0 ||
        !address_from_socket(&local.any, &address))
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
