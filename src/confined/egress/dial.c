#include "confined/egress/egress.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

#define PROXY_ANSWER_TIME (30 * SECONDS)
#define PROXY_HEAD_MAX (16 * KIB)
#define CONNECT_TIME (20 * SECONDS)
/* Loopback answers at once, unless the listener is ours or its queue is full. This leaves time for
 * the kernel to try a full queue again. */
#define SHUNNING_CONNECT_TIME 2500
#define HEAD_START 250 /* milliseconds that an address gets before the next is tried too */

static void resolve(const char *name, struct address_list *out)
{
    struct addrinfo *answers;
    struct address address;
    out->len = 0;
    if (getaddrinfo(name, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &answers) != 0)
        return;
    for (const struct addrinfo *answer = answers; answer; answer = answer->ai_next)
        if (address_from_socket(answer->ai_addr, &address))
            address_list_add(out, &address);
    freeaddrinfo(answers);
}

/* Asked afresh each time, since a laptop's addresses change. */
static bool is_own(const struct address *address)
{
    struct ifaddrs *interfaces;
    struct address own;
    bool found = false;
    if (getifaddrs(&interfaces) < 0)
        return true;
    for (const struct ifaddrs *it = interfaces; it && !found; it = it->ifa_next)
        found =
            it->ifa_addr && address_from_socket(it->ifa_addr, &own) && address_equal(&own, address);
    freeifaddrs(interfaces);
    return found;
}

/* Takes out the first attempt to succeed. Returns -1 at the deadline, or once all have failed. */
static int await_winner(struct pollfd *attempts, size_t count, int64_t deadline)
{
    for (;;) {
        bool pending = false;
        for (size_t i = 0; i < count; i++)
            pending |= attempts[i].fd >= 0;
        if (!pending || poll(attempts, count, clock_timeout(deadline)) <= 0)
            return -1;
        for (size_t i = 0; i < count; i++) {
            int failure;
            socklen_t len = sizeof(failure);
            if (!attempts[i].revents)
                continue;
            if (getsockopt(attempts[i].fd, SOL_SOCKET, SO_ERROR, &failure, &len) == 0 && !failure)
                return fd_take(&attempts[i].fd);
            fd_close(&attempts[i].fd);
        }
    }
}

static int start_attempt(const struct address *address, uint16_t port, bool shuns_endpoints)
{
    union socket_address peer = address_to_socket(address, port);
    AUTO_CLOSE int fd = socket(address->family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (shuns_endpoints && !socket_shun_endpoints(fd, address->family)))
        return -1;
    if (connect(fd, &peer.any, sizeof(peer)) < 0 && errno != EINPROGRESS)
        return -1;
    return fd_take(&fd);
}

/* Attempts overlap, as in RFC 8305, so that an address that never answers costs little. */
static int connect_to_any(const struct address_list *addresses, uint16_t port, bool shuns_endpoints)
{
    struct pollfd attempts[COUNT_OF(addresses->at)];
    int64_t deadline = clock_now() + (shuns_endpoints ? SHUNNING_CONNECT_TIME : CONNECT_TIME);
    size_t count = 0;
    int fd = -1;
    while (fd < 0 && count < addresses->len) {
        int attempt = start_attempt(&addresses->at[count], port, shuns_endpoints);
        attempts[count++] = (struct pollfd){ attempt, POLLOUT, 0 };
        fd = await_winner(attempts, count,
                          count < addresses->len ? clock_now() + HEAD_START : deadline);
    }
    errno = ECONNREFUSED;
    for (size_t i = 0; i < count; i++) {
        if (attempts[i].fd >= 0)
            errno = ETIMEDOUT;
        fd_close(&attempts[i].fd);
    }
    return fd;
}

const struct network system_network = { resolve, is_own, connect_to_any };

bool proxy_tunnel(const struct proxy *proxy, int fd, const char *host, uint16_t port)
{
    AUTO_ARENA struct arena scratch = { 0 };
    char head[PROXY_HEAD_MAX];
    const char *target = address_with_port(&scratch, host, port);
    int len = snprintf(head, sizeof(head), "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", target,
                       target, proxy->authorization);
    /* A new connection has room for the whole request. */
    if ((size_t)len >= sizeof(head) || send(fd, head, (size_t)len, MSG_NOSIGNAL) != len)
        return false;

    /* A byte at a time, since a server that speaks first may be right behind the answer. */
    int64_t deadline = clock_now() + PROXY_ANSWER_TIME;
    struct pollfd readable = { fd, POLLIN, 0 };
    for (struct str answer = { head, 0 }; answer.len < sizeof(head) - 1;) {
        ssize_t got = read(fd, head + answer.len, 1);
        if (got < 0 && errno == EAGAIN && poll(&readable, 1, clock_timeout(deadline)) > 0)
            continue;
        if (got != 1)
            return false;
        answer.len++;
        if (str_ends(answer, "\n\r\n") || str_ends(answer, "\n\n"))
            return str_starts(answer, "HTTP/1.1 2") || str_starts(answer, "HTTP/1.0 2");
    }
    return false;
}

static void find_addresses(const struct network *network, const char *host,
                           struct address_list *out)
{
    if (strcmp(host, "localhost") == 0)
        *out = (struct address_list){ { loopback_addresses[0], loopback_addresses[1] }, 2 };
    else if (address_parse(str_of(host), &out->at[0]))
        out->len = 1;
    else
        network->resolve(host, out);
}

enum egress_outcome dial(const struct network *network, const struct proxies *proxies,
                         const struct destination *to, int *fd)
{
    const struct proxy *proxy = proxies_choose(proxies, to->host, to->port);
    struct address_list addresses;
    *fd = -1;
    find_addresses(network, to->host, &addresses);
    size_t found = addresses.len;
    addresses.len = 0;
    for (const struct address *it = addresses.at; it < addresses.at + found; it++)
        if (to->trusted || (!address_is_private(it) && !network->is_own(it)))
            addresses.at[addresses.len++] = *it;
    /* A proxy picks an address for itself, so there one private answer is too many. A name that
     * does not resolve here may still resolve there. */
    if (addresses.len < found && (proxy || !addresses.len))
        return EGRESS_PRIVATE_ADDRESS;

    if (proxy && !(addresses.len && address_is_loopback(&addresses.at[0]))) {
        if (proxy->problem)
            return EGRESS_UNREACHABLE;
        find_addresses(network, proxy->host, &addresses);
        *fd = network->connect(&addresses, proxy->port, false);
        if (*fd >= 0 && !proxy_tunnel(proxy, *fd, to->host, to->port))
            fd_close(fd);
    } else if (addresses.len) {
        *fd = network->connect(&addresses, to->port, to->ranged);
        if (*fd < 0 && to->ranged && errno == ETIMEDOUT)
            return EGRESS_OWN_LISTENER;
    }
    return *fd < 0 ? EGRESS_UNREACHABLE : EGRESS_CONNECTED;
}
