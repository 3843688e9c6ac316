#include "unit.h"

#include "base/url/address.h"

static struct address address(const char *text)
{
    struct address out;
    assert_true(address_parse(str_of(text), &out));
    return out;
}

static void expect_private(bool private, const char *list)
{
    struct str rest = str_of(list);
    for (struct str word; str_next(&rest, ' ', &word);) {
        struct address it = address(str_dup(arena, word));
        if (address_is_private(&it) != private)
            fail_msg("%.*s is misjudged", STR_ARG(word));
    }
}

static bool in_range(const char *text, const char *range)
{
    struct address it = address(text);
    return address_in_range(&it, str_of(range));
}

TEST(private_ranges_end_where_they_should)
{
    expect_private(true, "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 "
                         "127.0.0.1 127.255.255.255 169.254.0.0 169.254.255.255 172.16.0.0 "
                         "172.31.255.255 192.0.0.255 192.168.0.0 192.168.255.255 198.18.0.0 "
                         "198.19.255.255 224.0.0.0 240.0.0.0 255.255.255.255");
    expect_private(false, "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 128.0.0.0 "
                          "169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 "
                          "192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255");
    expect_private(true, ":: ::1 fc00:: fdff::1 fe80::1 fec0::1 ff02::1 1fff::1 4000::");
    expect_private(false, "2000:: 2001:200:: 2003:: 3ffe::1");
}

TEST(ipv4_inside_ipv6_is_private)
{
    expect_private(true, "::ffff:192.0.2.1 ::192.0.2.1 ::ffff:0:192.0.2.1 64:ff9b::192.0.2.1 "
                         "64:ff9b:1::192.0.2.1 2002:c000:201:: 2001::c000:201");
}

TEST(ranges_for_documentation_are_public)
{
    expect_private(false, "192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1");
}

TEST(a_malformed_range_holds_nothing)
{
    assert_true(in_range("192.0.2.1", "192.0.2.1"));
    assert_true(in_range("192.0.2.1", "192.0.2.0/31"));
    assert_false(in_range("192.0.2.2", "192.0.2.0/31"));
    assert_false(in_range("192.0.2.1", "192.0.2.1/33"));
    assert_false(in_range("192.0.2.1", "192.0.2.1/x"));
    assert_false(in_range("192.0.2.1", "::/0"));
    assert_false(in_range("192.0.2.1", ""));
}

TEST(a_list_is_bounded_and_has_no_repeats)
{
    struct address_list list = { 0 };
    for (size_t i = 0; i < 200; i++) {
        address_list_add(&list, &(struct address){ AF_INET, { 192, 0, 2, (uint8_t)(i / 2) } });
        assert_int_equal(list.len, LESSER(i / 2 + 1, COUNT_OF(list.at)));
    }
}
