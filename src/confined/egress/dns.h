/* dns.h: as much of DNS as it takes to answer one question with one IPv4 address.
 *
 * libevent's server is not used because a datagram shorter than a header can crash it (2.1.12). */
#pragma once

#include "base/url/address.h"

#define DNS_MESSAGE_MAX 512

struct dns_query {
    struct str echo; /* the header and the question, which a reply repeats */
    char name[256];  /* folded, as by routes_fold_name(); empty if it is no host's name */
    bool wants_ipv4;
};

/* False for anything but a standard query with one question. */
bool dns_read_query(struct str message, struct dns_query *out);

/* Returns the length of the reply. Without an `address` it says that there is no such name. */
size_t dns_write_reply(const struct dns_query *query, const struct address *address,
                       char out[static DNS_MESSAGE_MAX]);
