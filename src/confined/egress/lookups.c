/* The sandbox's name server. It knows the grants, and asks no other server. */
#include "confined/egress/service.h"

#include "base/units.h"
#include "confined/egress/dns.h"

/* Programs make these about their own sockets, and nobody would want to grant one. */
static bool is_reverse(const char *name)
{
    return str_ends(str_of(name), ".in-addr.arpa") || str_ends(str_of(name), ".ip6.arpa");
}

void service_answer_lookup(struct service *service, int fd)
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
    if (!granted && !is_reverse(query.name))
        reporter_send(service->reporter, clock_now(), EGRESS_NAME_NOT_GRANTED, query.name, 0);
    size_t len = dns_write_reply(&query, granted ? &address : NULL, reply);
    sendto(fd, reply, len, 0, &peer.any, peer_len);
}
