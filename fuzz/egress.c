/* What a subject sends to the egress process: a TLS ClientHello, and a DNS query. */
#include "fuzz.h"

#include "confined/egress/egress.h"

static bool is_folded(const char name[static 256])
{
    return memchr(name, '\0', 256) && !strpbrk(name, UPPER_CASE " \n/");
}

static void check_hello(struct str input)
{
    char name[256] = "";
    char early_name[256] = "";
    enum client_hello all = client_hello_read(input, name);
    REQUIRE(all != CLIENT_HELLO_INCOMPLETE || input.len < CLIENT_HELLO_MAX);
    REQUIRE(all != CLIENT_HELLO_NAMED || is_folded(name));

    /* Where the stream was cut into packets must not change the answer. */
    size_t cut = input.len ? input.len * (unsigned char)input.ptr[input.len - 1] / 256 : 0;
    enum client_hello early = client_hello_read(fuzz_exact(str_head(input, cut)), early_name);
    REQUIRE(early == CLIENT_HELLO_INCOMPLETE || early == all);
    REQUIRE(early != CLIENT_HELLO_NAMED || strcmp(name, early_name) == 0);
}

static void check_query(struct str input)
{
    struct dns_query query;
    struct address address = { AF_INET, { 127, 0, 0, 2 } };
    if (!dns_read_query(input, &query))
        return;
    REQUIRE(is_folded(query.name));
    char *reply = arena_alloc(arena, DNS_MESSAGE_MAX);
    REQUIRE(dns_write_reply(&query, NULL, reply) == query.echo.len);
    size_t len = dns_write_reply(&query, &address, reply);
    REQUIRE(len >= query.echo.len && len <= DNS_MESSAGE_MAX);
    REQUIRE(!dns_read_query((struct str){ reply, len }, &query));
}

FUZZ(egress)
{
    check_hello(input);
    check_query(str_head(input, DNS_MESSAGE_MAX));
}
