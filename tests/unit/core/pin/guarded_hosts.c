#include "unit.h"

#include "core/pin/compare.h"
#include "core/pin/pin.h"

static bool covers(const char *wide, const char *narrow)
{
    struct request_rule rules[2];
    assert_ok(request_rule_parse(arena, str_format(arena, "GET a.test%s", wide), &rules[0], &err));
    assert_ok(
        request_rule_parse(arena, str_format(arena, "GET a.test%s", narrow), &rules[1], &err));
    return request_rule_covers(&rules[0], &rules[1]);
}

/* From labels, separated by commas. */
static struct pin *pin_with(const char *labels)
{
    struct pin *pin = ARENA_NEW(arena, struct pin);
    pin->kind = SUBJECT_SKILL;
    for (struct str rest = str_of(labels), label, name; str_next(&rest, ',', &label);) {
        enum grant_kind kind = GRANT_KINDS;
        assert_true(str_next(&label, ':', &name) && grant_kind_parse(name, &kind));
        assert_ok(grants_add(arena, &pin->grants, kind, str_dup(arena, label), &err));
    }
    return pin;
}

static bool widens(const char *before, const char *after)
{
    change_list changes = { 0 };
    bool is_shown = false;
    launch_changes(arena, pin_with(before), pin_with(after), &changes);
    EACH(change, changes)
        is_shown |= change->widens.len > 0;
    assert_int_equal(is_shown, pin_reaches_further(pin_with(after), pin_with(before)));
    return is_shown;
}

TEST(a_star_is_part_of_a_segment_and_two_are_any_segments)
{
    assert_true(covers("/a/*/c", "/a/b/c") && covers("/a/*.json", "/a/b.c.json"));
    assert_true(covers("/a/**", "/a") && covers("/a/**", "/a/b/c/") && covers("/**/z", "/z/y/z"));
    assert_true(covers("/a/**", "/a/*/**") && covers("/%61", "/a") && covers("/a/**", "/a/b%2fc"));
    assert_false(covers("/a/*", "/a/b/c") || covers("/a/*", "/a/") || covers("/a/**", "/ab"));
    assert_false(covers("/a/*", "/a/**") || covers("/a/b", "/a/*") || covers("/a", "/a/"));
    assert_false(covers("/a/b", "/a%2Fb") || covers("/a", "/A") || covers("/**/z", "/z/y"));
}

TEST(a_malformed_secret_or_rule_names_its_fault)
{
    struct grants grants = { 0 };
    const char *const secrets[][2] = {
        { "KEY", "write NAME@HOST" },
        { "KEY=value@a.test", "write NAME@HOST" },
        { "KEY@*.a.test", "no pattern" },
        { "KEY@any", "no pattern" },
        { "KEY@a.test=body", "the place is" },
        { "KEY@a.test=header:", "the place is" },
        { "KEY@a.test=header:Host", "transport" },
        { "LD_PRELOAD@a.test", "no credential" },
    };
    const char *const rules[][2] = {
        { "GET a.test", "write METHOD" },     { "get a.test/", "capitals" },
        { "GET a.test/?x", "no query" },      { "GET a.test/a**", "stands alone" },
        { "GET a.test/../a", "dot segment" }, { "GET https://a.test/", "write METHOD" },
    };
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        assert_fails(grants_add(arena, &grants, GRANT_SECRET, secrets[i][0], &err), secrets[i][1]);
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        assert_fails(grants_add(arena, &grants, GRANT_REQUEST, rules[i][0], &err), rules[i][1]);
}

#define SECRET "secret:KEY@a.test"
#define RULE ",request:GET a.test/a/**"

TEST(losing_a_guard_is_a_widening_while_the_host_stays)
{
    assert_true(widens(SECRET, "env:KEY,net:a.test") && widens(SECRET, "net:a.test"));
    assert_true(widens(SECRET ",net:any", "net:any") && widens(SECRET, SECRET "=basic"));
    assert_true(widens(SECRET RULE, SECRET) && widens(SECRET, SECRET ",secret:KEY@b.test"));
    assert_true(widens(SECRET RULE, SECRET RULE ",request:POST a.test/a"));
    assert_false(widens("env:KEY,net:a.test", SECRET) || widens(SECRET, SECRET RULE));
    assert_false(widens(SECRET RULE, "") ||
                 widens(SECRET RULE, SECRET RULE ",request:GET a.test/a/b"));
}

TEST(losing_a_secret_that_the_pin_still_names_is_a_widening)
{
#define NAMED "env:HEADER=Bearer ${KEY}"
    assert_true(widens(NAMED "," SECRET, NAMED));
    assert_false(widens(NAMED "," SECRET, "") ||
                 widens(NAMED "," SECRET ",secret:KEY@b.test", NAMED "," SECRET));
}

TEST(this_machine_is_one_guarded_host_under_all_its_names)
{
    struct pin *pin = pin_with("secret:KEY@localhost:8443,request:GET 127.0.0.1:8443/,"
                               "request:GET [::1]:8443/,request:GET localhost:8444/");
    struct strv hosts = grants_guarded_hosts(arena, &pin->grants);
    assert_list(&hosts, "localhost:8443; localhost:8444");
}
