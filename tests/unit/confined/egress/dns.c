#include "confined/egress/hellos.h"

#include "confined/egress/egress.h"

/* With one additional record, as a client that speaks EDNS sends. */
#define HEADER "id\1\0\0\1\0\0\0\0\0\1"
#define QUESTION "\3API\4test\0\0\1\0\1"

static const char *name_in(struct str message)
{
    struct dns_query query;
    return dns_read_query(message, &query) ? str_format(arena, "%s", query.name) : "(no query)";
}

static const char *name_of(const char *labels)
{
    return name_in(joined(joined(STR(HEADER), str_of(labels)), STR("\0\0\1\0\1")));
}

static const char *reply_to(struct str message, const struct address *address)
{
    struct dns_query query;
    char reply[DNS_MESSAGE_MAX];
    assert_true(dns_read_query(message, &query));
    return shown((struct str){ reply, dns_write_reply(&query, address, reply) });
}

TEST(only_a_whole_standard_query_is_read)
{
    struct str query = STR(HEADER QUESTION);
    assert_string_equal(name_in(query), "api.test");
    for (size_t len = 0; len < query.len; len++)
        assert_string_equal(name_in(str_head(query, len)), "(no query)");
    assert_string_equal(name_in(STR("id\x81\0\0\1\0\0\0\0\0\0" QUESTION)), "(no query)");
    assert_string_equal(name_in(STR("id\x28\0\0\1\0\0\0\0\0\0" QUESTION)), "(no query)");
    assert_string_equal(name_in(STR("id\1\0\0\2\0\0\0\0\0\0" QUESTION QUESTION)), "(no query)");
}

TEST(names_are_bounded_and_unambiguous)
{
    assert_int_equal(strlen(name_of(repeat("\1x", 127))), 253);
    assert_string_equal(name_of(repeat("\1x", 128)), "(no query)");
    assert_string_equal(name_of("\xc0\x0c"), "(no query)");
    assert_string_equal(name_of("\3x.y\4test"), "");
    assert_string_equal(name_of(""), "");
    assert_string_equal(name_in(STR(HEADER "\3x\0y\0\0\1\0\1")), "");
}

TEST(a_reply_repeats_the_question_and_nothing_after_it)
{
    const struct address address = { AF_INET, { 127, 128, 0, 1 } };
    assert_string_equal(reply_to(STR(HEADER QUESTION "more"), &address),
                        shown(STR("id\x85\x80\0\1\0\1\0\0\0\0" QUESTION
                                  "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\x7f\x80\0\1")));
    assert_string_equal(reply_to(STR(HEADER QUESTION), NULL),
                        shown(STR("id\x85\x83\0\1\0\0\0\0\0\0" QUESTION)));
    assert_string_equal(reply_to(STR(HEADER "\1x\0\0\x1c\0\1"), &address),
                        shown(STR("id\x85\x80\0\1\0\0\0\0\0\0\1x\0\0\x1c\0\1")));
}
