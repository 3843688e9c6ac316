#include "unit.h"

#include <errno.h>

#include "confined/egress/egress.h"

static const char *answers;
static struct strv calls;
static int failure;

static void stub_resolve(const char *name, struct address_list *out)
{
    struct str rest = str_of(answers);
    strv_add(arena, &calls, str_format(arena, "resolve %s", name));
    out->len = 0;
    for (struct str word; str_next(&rest, ' ', &word);)
        assert_true(address_parse(word, &out->at[out->len++]));
}

static bool stub_is_own(const struct address *address)
{
    return address_in_range(address, STR("198.51.100.1"));
}

static int stub_connect(const struct address_list *addresses, uint16_t port, bool shuns_endpoints)
{
    errno = failure;
    if (shuns_endpoints)
        strv_add(arena, &calls, "shun");
    for (size_t i = 0; i < addresses->len; i++)
        strv_add(arena, &calls,
                 str_format(arena, "try %s %u", address_format(&addresses->at[i]).text, port));
    return -1;
}

/* What dialing did. No connection succeeds, so one that is allowed ends as unreachable. */
static const char *attempt(const char *host, bool trusted, const char *proxy, const char *answer)
{
    const struct network stub = { stub_resolve, stub_is_own, stub_connect };
    struct destination to = { .port = 443, .trusted = trusted };
    struct proxies proxies;
    int fd;
    memcpy(to.host, host, strlen(host) + 1);
    proxies_init(arena, &proxies, &(struct proxy_settings){ .https = proxy });
    answers = answer;
    calls = (struct strv){ 0 };
    enum egress_outcome outcome = dial(&stub, &proxies, &to, &fd);
    if (outcome == EGRESS_PRIVATE_ADDRESS)
        strv_add(arena, &calls, "private");
    else
        assert_int_equal(outcome, EGRESS_UNREACHABLE);
    return strv_join(arena, &calls, "; ");
}

TEST(only_checked_answers_are_tried)
{
    assert_string_equal(attempt("a", false, NULL, "10.0.0.1 2001:db8::1 ::1 192.0.2.1"),
                        "resolve a; try 2001:db8::1 443; try 192.0.2.1 443");
    assert_string_equal(attempt("a", false, NULL, "10.0.0.1 ::1"), "resolve a; private");
    assert_string_equal(attempt("a", false, NULL, ""), "resolve a");
}

TEST(the_hosts_own_address_is_private)
{
    assert_string_equal(attempt("a", false, NULL, "198.51.100.2"),
                        "resolve a; try 198.51.100.2 443");
    assert_string_equal(attempt("a", false, NULL, "198.51.100.1"), "resolve a; private");
}

TEST(a_trusted_destination_may_be_private)
{
    assert_string_equal(attempt("a", true, NULL, "10.0.0.1"), "resolve a; try 10.0.0.1 443");
    assert_string_equal(attempt("10.0.0.1", true, NULL, ""), "try 10.0.0.1 443");
    assert_string_equal(attempt("localhost", true, NULL, ""), "try 127.0.0.1 443; try ::1 443");
}

TEST(a_proxy_gets_no_name_with_a_private_answer)
{
    const char *proxy = "10.0.0.9:3128";
    assert_string_equal(attempt("a", false, proxy, "192.0.2.1"), "resolve a; try 10.0.0.9 3128");
    assert_string_equal(attempt("a", false, proxy, ""), "resolve a; try 10.0.0.9 3128");
    assert_string_equal(attempt("a", false, proxy, "192.0.2.1 10.0.0.1"), "resolve a; private");
}

TEST(loopback_never_goes_to_a_proxy)
{
    const char *proxy = "10.0.0.9:3128";
    assert_string_equal(attempt("a", true, proxy, "10.0.0.1"), "resolve a; try 10.0.0.9 3128");
    assert_string_equal(attempt("a", true, proxy, "127.0.0.1"), "resolve a; try 127.0.0.1 443");
}

TEST(a_range_shuns_our_listeners_and_knows_them_by_their_silence)
{
    const struct network stub = { stub_resolve, stub_is_own, stub_connect };
    struct destination to = { "localhost", 3000, .trusted = true, .ranged = true };
    struct proxies proxies;
    int fd;
    proxies_init(arena, &proxies, &(struct proxy_settings){ .https = "10.0.0.9:3128" });
    calls = (struct strv){ 0 };
    failure = ECONNREFUSED;
    assert_int_equal(dial(&stub, &proxies, &to, &fd), EGRESS_UNREACHABLE);
    assert_list(&calls, "shun; try 127.0.0.1 3000; try ::1 3000");
    failure = ETIMEDOUT;
    assert_int_equal(dial(&stub, &proxies, &to, &fd), EGRESS_OWN_LISTENER);
    to.ranged = false;
    assert_int_equal(dial(&stub, &proxies, &to, &fd), EGRESS_UNREACHABLE);
}
