#include "confined/egress/dial.h"

#include "base/file.h"

static void find_addresses(const struct network *network, const char *host,
                           struct address_list *out)
{
    if (strcmp(host, "localhost") == 0)
        *out = (struct address_list){ { { AF_INET, { 127, 0, 0, 1 } }, { AF_INET6, { [15] = 1 } } },
                                      2 };
    else if (address_parse(str_of(host), &out->at[0]))
        out->len = 1;
    else
        network->resolve(host, out);
}

/* Returns whether there were any. */
static bool drop_private(const struct network *network, struct address_list *addresses)
{
    size_t count = addresses->len;
    addresses->len = 0;
    for (size_t i = 0; i < count; i++)
        if (!address_is_private(&addresses->at[i]) && !network->is_own(&addresses->at[i]))
            addresses->at[addresses->len++] = addresses->at[i];
    return addresses->len < count;
}

static int connect_through(const struct network *network, const struct proxy *proxy,
                           const struct destination *to)
{
    struct address_list addresses;
    if (proxy->problem)
        return -1;
    find_addresses(network, proxy->host, &addresses);
    AUTO_CLOSE int fd = network->connect(&addresses, proxy->port);
    return fd >= 0 && proxy_tunnel(proxy, fd, to->host, to->port) ? fd_take(&fd) : -1;
}

enum egress_outcome dial(const struct network *network, const struct proxies *proxies,
                         const struct destination *to, int *fd)
{
    const struct proxy *proxy = proxies_choose(proxies, to->host, to->port);
    struct address_list addresses;
    *fd = -1;
    find_addresses(network, to->host, &addresses);
    /* A proxy picks an address for itself, so there one private answer is too many. A name that
     * does not resolve here may still resolve there. */
    if (!to->trusted && drop_private(network, &addresses) && (proxy || !addresses.len))
        return EGRESS_PRIVATE_ADDRESS;
    if (proxy && !(addresses.len && address_is_loopback(&addresses.at[0])))
        *fd = connect_through(network, proxy, to);
    else if (addresses.len)
        *fd = network->connect(&addresses, to->port);
    return *fd < 0 ? EGRESS_UNREACHABLE : EGRESS_CONNECTED;
}
