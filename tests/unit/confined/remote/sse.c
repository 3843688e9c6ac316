#include "unit.h"

#include "confined/remote/sse.h"

/* Each event as TYPE=DATA@ID, with the stream fed `step` bytes at a time. */
static const char *events_in(struct str stream, size_t step, size_t limit)
{
    struct sse sse = { 0 };
    struct strv found = { 0 };
    struct sse_event event;
    enum sse_status status = SSE_MORE;
    for (; stream.len && status != SSE_TOO_LARGE; stream = str_from(stream, step)) {
        struct str piece = str_head(stream, step);
        while ((status = sse_next(&sse, &piece, limit, &event)) == SSE_EVENT)
            strv_add(arena, &found,
                     str_format(arena, "%s=%.*s@%s", event.type, STR_ARG(event.data), sse.last_id));
    }
    sse_reset(&sse);
    return status == SSE_TOO_LARGE ? "too large" : strv_join(arena, &found, " ");
}

TEST(events_are_the_same_however_the_stream_is_cut)
{
    struct str stream = STR("\xef\xbb\xbf"
                            "data: a\r\ndata:  b\r\n\r\n"
                            ": comment\nevent: lost\nid: 1\n\n"
                            "data\r\r"
                            "event: endpoint\nunknown: x\ndata:/m\nid: 2\x01\n\n"
                            "data: never ended\n");
    for (size_t step = 1; step <= stream.len; step++)
        assert_string_equal(events_in(stream, step, 100), "message=a\n b@ message=@1 endpoint=/m@");
}

TEST(an_event_is_bounded_and_a_stream_is_not)
{
    assert_string_equal(events_in(STR("data: 1234\n\n"), 3, 4), "message=1234@");
    assert_string_equal(events_in(STR("data: 12345\n\n"), 3, 4), "too large");
    assert_string_equal(events_in(str_of(repeat("data:\n", 2000)), 7, 4), "too large");
    assert_string_equal(events_in(str_of(repeat("x", 2000)), 7, 4), "too large");
    assert_string_equal(events_in(str_of(repeat(": ping\n", 2000)), 7, 4), "");
}

TEST(only_a_whole_event_is_resumed_from)
{
    struct sse sse = { 0 };
    struct sse_event event;
    struct str stream = STR("id: 1\nretry: 50\nretry: soon\n\nid: 2\ndata: {");
    assert_int_equal(sse_next(&sse, &stream, 100, &event), SSE_MORE);
    sse_reset(&sse);
    stream = STR("data: x\n\n");
    assert_int_equal(sse_next(&sse, &stream, 100, &event), SSE_EVENT);
    assert_str(event.data, "x");
    assert_string_equal(sse.last_id, "1");
    assert_int_equal(sse.retry, 50);
    sse_reset(&sse);
}
