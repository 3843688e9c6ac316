#include "confined/egress/pump.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "confined/egress/client_hello.h"

#define BUFFER_SIZE (64 * KIB)
_Static_assert(BUFFER_SIZE >= CLIENT_HELLO_MAX, "a hello is held whole");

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

/* Lets the held bytes go once they are known to be in order. False if they are not. */
static bool screen(struct flow *flow)
{
    char name[256];
    enum client_hello hello = client_hello_read((struct str){ flow->buffer, flow->len }, name);
    if (hello == CLIENT_HELLO_INCOMPLETE)
        return true;
    if (hello != CLIENT_HELLO_NOT_TLS && strcmp(name, flow->server_name) != 0)
        return false;
    flow->server_name = NULL;
    return true;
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
    return !flow->server_name || screen(flow) ? PUMP_OK : PUMP_WRONG_SERVER_NAME;
}

/* A side that takes no more may have had last words, so only this direction ends. */
static void drain(struct flow *flow)
{
    ssize_t put = send(flow->to, flow->buffer + flow->sent, flow->len - flow->sent, MSG_NOSIGNAL);
    if (put < 0)
        flow->ended = errno != EAGAIN;
    else
        flow->sent += (size_t)put;
    if (flow->sent == flow->len)
        flow->sent = flow->len = 0;
}

/* What to wait for on the socket that `out` reads and `in` writes. While `in` lasts we also want
 * to hear of a hang-up, which poll() tells unasked. */
static struct pollfd interest(const struct flow *out, const struct flow *in)
{
    short events = (short)((wants_read(out) ? POLLIN : 0) | (wants_write(in) ? POLLOUT : 0));
    return (struct pollfd){ events || !in->ended ? out->from : -1, events, 0 };
}

static enum pump_result step(struct flow flows[static 2])
{
    struct pollfd fds[] = { interest(&flows[0], &flows[1]), interest(&flows[1], &flows[0]) };
    enum pump_result result = PUMP_OK;
    if (poll(fds, COUNT_OF(fds), -1) < 0)
        return errno == EINTR ? PUMP_OK : PUMP_BROKEN;
    for (size_t i = 0; i < 2 && result == PUMP_OK; i++) {
        struct flow *flow = &flows[i];
        flow->ended |= (fds[1 - i].revents & (POLLERR | POLLHUP)) != 0;
        if (wants_read(flow) && fds[i].revents)
            result = fill(flow);
        if (wants_write(flow))
            drain(flow);
    }
    return result;
}

enum pump_result pump(int client, int server, const char *server_name)
{
    char *buffers = malloc(2 * BUFFER_SIZE);
    if (!buffers)
        return PUMP_BROKEN;
    struct flow flows[] = {
        { .from = client, .to = server, .buffer = buffers, .server_name = server_name },
        { .from = server, .to = client, .buffer = buffers + BUFFER_SIZE },
    };
    enum pump_result result = PUMP_OK;
    while (result == PUMP_OK && !(flows[0].ended && flows[1].ended))
        result = step(flows);
    free(buffers);
    return result;
}
