#include "confined/egress/network.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <poll.h>

#include "base/file.h"
#include "base/units.h"

#define CONNECT_TIME (20 * SECONDS)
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

static int start_attempt(const struct address *address, uint16_t port)
{
    union socket_address peer = address_to_socket(address, port);
    AUTO_CLOSE int fd = socket(address->family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, &peer.any, sizeof(peer)) < 0 && errno != EINPROGRESS))
        return -1;
    return fd_take(&fd);
}

static bool has_connected(int fd)
{
    int failure;
    socklen_t len = sizeof(failure);
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &len) == 0 && failure == 0;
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
            if (attempts[i].revents && has_connected(attempts[i].fd))
                return fd_take(&attempts[i].fd);
            if (attempts[i].revents)
                fd_close(&attempts[i].fd);
        }
    }
}

/* Attempts overlap, as in RFC 8305, so that an address that never answers costs little. */
static int connect_to_any(const struct address_list *addresses, uint16_t port)
{
    struct pollfd attempts[COUNT_OF(addresses->at)];
    int64_t deadline = clock_now() + CONNECT_TIME;
    size_t count = 0;
    int fd = -1;
    while (fd < 0 && count < addresses->len) {
        attempts[count] = (struct pollfd){ start_attempt(&addresses->at[count], port), POLLOUT, 0 };
        count++;
        fd = await_winner(attempts, count,
                          count < addresses->len ? clock_now() + HEAD_START : deadline);
    }
    for (size_t i = 0; i < count; i++)
        fd_close(&attempts[i].fd);
    return fd;
}

const struct network system_network = { resolve, is_own, connect_to_any };
