#include "unit.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "confined/egress/egress.h"
#include "trusted/launch/egress.h"

static struct proxies proxies;

static void use(const char *https, const char *http, const char *exceptions)
{
    proxies_init(arena, &proxies, &(struct proxy_settings){ http, https, exceptions });
}

static const char *way_to(const char *host, uint16_t port)
{
    const struct proxy *proxy = proxies_choose(&proxies, host, port);
    if (!proxy)
        return "direct";
    return proxy->problem ? proxy->problem : str_format(arena, "%s %u", proxy->host, proxy->port);
}

static const char *parsed(const char *url)
{
    use(url, NULL, NULL);
    return way_to("a.example", 443);
}

static int check(const char *grant)
{
    struct host_rule rule;
    assert_ok(host_rule_parse(str_of(grant), &rule, &err));
    return proxies_check(&proxies, &rule, &err);
}

/* The request that was sent, and then whatever was left unread of `answer`. */
static const char *tunnel(const char *host, const char *answer)
{
    int pair[2];
    char request[512] = "";
    char left[64] = "";
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = pair[1];
    assert_int_equal(fd_write_all(theirs, str_of(answer)), 0);
    shutdown(theirs, SHUT_WR);
    if (!proxy_tunnel(&proxies.https, ours, host, 443))
        return "refused";
    assert_true(read(theirs, request, sizeof(request) - 1) > 0);
    assert_true(read(ours, left, sizeof(left) - 1) >= 0);
    return str_format(arena, "%s%s", request, left);
}

TEST(urls_are_read_as_people_write_them)
{
    assert_string_equal(parsed(""), "direct");
    assert_string_equal(parsed("http://proxy.example:3128/"), "proxy.example 3128");
    assert_string_equal(parsed("HTTP://Proxy"), "proxy 80");
    assert_string_equal(parsed("10.0.0.1:8080"), "10.0.0.1 8080");
    assert_string_equal(parsed("http://me:p@ss@[fd00::1]:8080"), "fd00::1 8080");
    assert_string_equal(parsed("fd00::1"), "fd00::1 80");
    assert_contains(parsed("http://proxy:0"), "is not of the form");
    assert_contains(parsed("http://"), "is not of the form");
    assert_contains(parsed("http://proxy:65536"), "is not of the form");
    assert_contains(parsed("http://a b"), "is not of the form");
    assert_contains(parsed("https://proxy"), "names a https:// proxy");
}

TEST(the_port_picks_the_proxy)
{
    use("secure:1", "plain:2", NULL);
    assert_string_equal(way_to("a.example", 80), "plain 2");
    assert_string_equal(way_to("a.example", 5432), "secure 1");
    use(NULL, "plain:2", NULL);
    assert_string_equal(way_to("a.example", 443), "plain 2");
    use("secure:1", NULL, NULL);
    assert_string_equal(way_to("a.example", 80), "secure 1");
}

TEST(exceptions_and_loopback_go_directly)
{
    use("p:1", NULL,
        "A.example, .b.example,*.c.example d.example:22,,10.0.0.0/8,fd00::1,[fd00::2]");
    const char *direct[] = { "a.example", "x.a.example", "b.example", "x.c.example", "10.1.2.3",
                             "fd00::1",   "fd00::2",     "localhost", "127.0.0.2",   "::1" };
    const char *proxied[] = { "xa.example", "example", "d.example", "11.0.0.1" };
    for (size_t i = 0; i < COUNT_OF(direct); i++)
        assert_string_equal(way_to(direct[i], 443), "direct");
    for (size_t i = 0; i < COUNT_OF(proxied); i++)
        assert_string_equal(way_to(proxied[i], 443), "p 1");
    assert_string_equal(way_to("d.example", 22), "direct");
    use("p:1", NULL, "*");
    assert_string_equal(way_to("e.example", 443), "direct");
}

TEST(an_unusable_proxy_fails_only_the_grants_that_need_it)
{
    use("socks5://me:secret@p:1080", NULL, "a.example,x.b.example");
    assert_ok(check("localhost:80"));
    assert_ok(check("a.example"));
    assert_ok(check("*.a.example"));
    assert_fails(check("*.b.example"), "cannot reach *.b.example: https_proxy names a socks5://");
    assert_fails(check("any"), "only http:// is supported");
    assert_null(strstr(err.text, "secret"));
}

TEST(a_tunnel_needs_a_whole_successful_answer)
{
    use("http://me:p%40ss@p:1", NULL, NULL);
    assert_string_equal(tunnel("2001:db8::1", "HTTP/1.0 200 OK\r\nVia: p\r\n\r\n220 ready"),
                        "CONNECT [2001:db8::1]:443 HTTP/1.1\r\nHost: [2001:db8::1]:443\r\n"
                        "Proxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n220 ready");
    assert_string_equal(tunnel("a", "HTTP/1.1 407 Who\r\n\r\n"), "refused");
    assert_string_equal(tunnel("a", "HTTP/1.1 200 OK\r\n"), "refused");
    assert_string_equal(
        tunnel("a", str_format(arena, "HTTP/1.1 200 %s\r\n\r\n", repeat("x", 16 * KIB))),
        "refused");
}

TEST(lower_case_variables_win_unless_empty)
{
    const char *variables[] = { "HTTPS_PROXY=upper", "https_proxy=lower", "http_proxy=",
                                "all_proxy=all",     "NO_PROXY=none",     NULL };
    struct egress_setup setup = { 0 };
    char **saved = environ;
    environ = (char **)variables;
    egress_use_user_proxy(&setup);
    environ = saved;
    assert_string_equal(setup.https_proxy, "lower");
    assert_string_equal(setup.http_proxy, "all");
    assert_string_equal(setup.no_proxy, "none");
}
