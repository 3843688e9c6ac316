#include "unit.h"

#include "confined/egress/egress.h"

static struct routes routes;

static void grant_hosts(const char *trusted, const char *const *hosts)
{
    struct strv lists[2] = { 0 };
    strv_add_all(arena, &lists[0], hosts);
    strv_add_all(arena, &lists[1], WORDS(trusted));
    routes = (struct routes){ .arena = arena };
    assert_ok(routes_parse(arena, &lists[0], &lists[1], &routes.granted, &err));
}
#define GRANT(...) grant_hosts(NULL, WORDS(__VA_ARGS__))

static const char *look_up(const char *name)
{
    char folded[256];
    struct address address;
    if (!routes_fold_name(str_of(name), folded) || !routes_look_up(&routes, folded, &address))
        return "denied";
    return str_format(arena, "%s", address_format(&address).text);
}

static const char *follow(const char *text, uint16_t port)
{
    struct address address;
    struct destination to;
    assert_true(address_parse(str_of(text), &address));
    enum egress_outcome outcome = routes_follow(&routes, &address, port, &to);
    const char *verdict = outcome == EGRESS_NAME_NOT_GRANTED   ? "host denied"
                          : outcome == EGRESS_PORT_NOT_GRANTED ? "port denied"
                          : to.trusted                         ? "trusted"
                                                               : "public only";
    return str_format(arena, "%s: %s", to.host, verdict);
}

TEST(a_granted_name_leads_back_to_itself_on_its_ports)
{
    GRANT("a.example", "b.example:5432");
    assert_string_equal(follow(look_up("a.example"), 443), "a.example: public only");
    assert_string_equal(follow(look_up("b.example"), 5432), "b.example: public only");
    assert_string_equal(follow(look_up("a.example"), 5432), "a.example: port denied");
    assert_string_equal(look_up("A.Example."), look_up("a.example"));
    assert_string_equal(look_up("x.a.example"), "denied");
}

TEST(a_wildcard_matches_whole_labels)
{
    GRANT("*.a.example");
    assert_string_equal(follow(look_up("x.y.a.example"), 443), "x.y.a.example: public only");
    assert_string_equal(look_up("a.example"), "denied");
    assert_string_equal(look_up("xa.example"), "denied");
}

TEST(any_reaches_names_only)
{
    GRANT("any");
    assert_string_equal(follow(look_up("a.example"), 443), "a.example: public only");
    assert_string_equal(follow(look_up("localhost"), 443), "localhost: host denied");
    assert_string_equal(follow("192.0.2.1", 443), "192.0.2.1: host denied");
    const char *malformed[] = { "", ".", "a..b", "a b", "127.1", "0x7f" };
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_string_equal(look_up(malformed[i]), "denied");
    assert_string_equal(look_up(repeat("a.", 200)), "denied");
}

TEST(localhost_and_addresses_are_granted_exactly)
{
    GRANT("localhost:8080", "10.0.0.1:80", "[fd00::1]:80", "[::ffff:10.0.0.2]:80", "127.0.0.1:81");
    assert_string_equal(follow("127.0.0.1", 8080), "localhost: trusted");
    assert_string_equal(follow("::1", 8080), "localhost: trusted");
    assert_string_equal(follow("127.0.0.2", 8080), "127.0.0.2: host denied");
    assert_string_equal(follow("127.0.0.1", 80), "localhost: port denied");
    assert_string_equal(follow("127.0.0.1", 81), "127.0.0.1: trusted");
    assert_string_equal(follow("10.0.0.1", 80), "10.0.0.1: trusted");
    assert_string_equal(follow("10.0.0.1", 8080), "10.0.0.1: port denied");
    assert_string_equal(follow("10.0.0.2", 80), "10.0.0.2: trusted");
    assert_string_equal(follow("fd00::1", 80), "fd00::1: trusted");
}

TEST(trust_is_for_one_grant)
{
    grant_hosts("index.example:443", WORDS("any", "index.example", "index.example:22"));
    assert_string_equal(follow(look_up("index.example"), 443), "index.example: trusted");
    assert_string_equal(follow(look_up("index.example"), 22), "index.example: public only");
    assert_string_equal(follow(look_up("other.example"), 443), "other.example: public only");
}

TEST(a_granted_address_is_never_made_up)
{
    GRANT("any");
    const char *first = look_up("a.example");
    GRANT("any", first);
    assert_string_not_equal(look_up("a.example"), first);
}

TEST(a_forgotten_address_leads_nowhere)
{
    GRANT("any");
    const char *first = look_up("first.example");
    for (int i = 1; i < ROUTES_MAX_NAMES; i++)
        look_up(str_format(arena, "n%d.example", i));
    assert_string_equal(follow(first, 443), "first.example: public only");
    assert_string_equal(follow(look_up("last.example"), 443), "last.example: public only");
    assert_contains(follow(first, 443), "host denied");
    assert_int_equal(routes.aliases.len, ROUTES_MAX_NAMES);
}

TEST(a_range_is_of_localhost_alone)
{
    GRANT("localhost:3000-3999", "a.example");
    assert_string_equal(follow("127.0.0.1", 3000), "localhost: trusted");
    assert_string_equal(follow("::1", 3999), "localhost: trusted");
    assert_string_equal(follow("127.0.0.1", 2999), "localhost: port denied");
    assert_string_equal(follow("::1", 4000), "localhost: port denied");
    assert_string_equal(follow("127.0.0.2", 3000), "127.0.0.2: host denied");
    assert_string_equal(follow(look_up("a.example"), 3000), "a.example: port denied");
}
