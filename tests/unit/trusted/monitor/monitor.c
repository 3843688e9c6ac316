/* What the monitor does when its confined process has been taken over. */
#include "unit.h"

#include "base/file.h"
#include "trusted/monitor/monitor.h"

struct exchange {
    struct packet_header request;
    size_t copies;
    int64_t excess; /* of the size that it states over the bytes that it sends */
    size_t served;
};

static int make_request(struct monitor *monitor)
{
    const struct exchange *exchange = monitor->context;
    uint64_t size = exchange->copies * sizeof(exchange->request) + (uint64_t)exchange->excess;
    struct buf bundle = { .arena = arena };
    buf_add(&bundle, (struct str){ (const char *)&size, sizeof(size) });
    for (size_t i = 0; i < exchange->copies; i++)
        buf_add(&bundle,
                (struct str){ (const char *)&exchange->request, sizeof(exchange->request) });
    return fd_write_all(monitor->channel, buf_str(&bundle)) < 0;
}

static int serve(struct monitor *monitor, struct arena *scratch, const struct packet *request,
                 struct packet *reply, struct error *failure)
{
    (void)scratch, (void)request, (void)reply, (void)failure;
    ((struct exchange *)monitor->context)->served++;
    return 0;
}

static const char *answer_to(struct exchange exchange)
{
    static const struct monitor_role role = { make_request, .handlers[TELL_RESULT] = serve };
    struct launch launch = { .limits = limits_default() };
    struct process none = PROCESS_NONE;
    struct monitor monitor = { &role, &exchange, &launch, &none, .channel = -1 };
    int status = monitor_run(&monitor, &err);
    assert_int_equal(exchange.served, status == 0 ? exchange.copies : 0);
    return status == 0 ? "served" : err.text;
}

#define ANSWER_TO(...) answer_to((struct exchange){ { __VA_ARGS__ }, .copies = 1 })
#define ANSWER_TO_BUNDLE(...)                                                                      \
    answer_to((struct exchange){ .request.type = TELL_RESULT, __VA_ARGS__ })

TEST(only_the_requests_in_its_table_are_served)
{
    for (uint32_t type = 0; type <= PACKET_TYPES; type++)
        assert_contains(ANSWER_TO(.type = type), type == TELL_RESULT ? "served" : "it may not");
    assert_contains(ANSWER_TO(.type = UINT32_MAX), "it may not");
    assert_contains(ANSWER_TO(.type = TELL_RESULT, .kind = ITEM_KINDS), "it may not");
}

TEST(lengths_that_wrap_or_pass_the_limits_end_the_session)
{
    assert_contains(ANSWER_TO(.type = TELL_RESULT, .length = { 1, UINT64_MAX }), "cannot hear");
    assert_contains(ANSWER_TO(.type = TELL_RESULT, .length = { 200 * MIB, 200 * MIB }),
                    "cannot hear");
}

TEST(a_bundle_is_served_whole_or_not_at_all)
{
    assert_contains(ANSWER_TO_BUNDLE(.copies = BUNDLE_MAX), "served");
    assert_contains(ANSWER_TO_BUNDLE(.copies = BUNDLE_MAX + 1), "Bad message");
    assert_contains(ANSWER_TO_BUNDLE(.copies = 0), "Bad message");
    assert_contains(ANSWER_TO_BUNDLE(.copies = 2, .excess = -1), "Bad message");
    assert_contains(ANSWER_TO_BUNDLE(.copies = 1, .excess = 400 * MIB), "too long");
}
