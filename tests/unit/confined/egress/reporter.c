#include "unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/units.h"
#include "confined/egress/egress.h"

static struct reporter reporter;
static int ends[2];

static void start(void)
{
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    reporter_init(&reporter, ends[1]);
}

static void finish(void)
{
    close(ends[0]);
    close(ends[1]);
}

static bool gets_through(int64_t now, enum egress_outcome outcome, size_t host)
{
    char bundle[1024];
    reporter_send(&reporter, now, outcome, str_format(arena, "h%zu", host), 443);
    return read(ends[0], bundle, sizeof(bundle)) > 0;
}

TEST(a_repeat_waits_for_a_quiet_time)
{
    start();
    assert_true(gets_through(0, EGRESS_UNREACHABLE, 1));
    assert_true(gets_through(0, EGRESS_UNREACHABLE, 2));
    assert_true(gets_through(0, EGRESS_CONNECTED, 1));
    assert_false(gets_through(REPORTER_QUIET - 1, EGRESS_UNREACHABLE, 1));
    assert_true(gets_through(REPORTER_QUIET, EGRESS_UNREACHABLE, 1));
    assert_false(gets_through(MINUTES - 1, EGRESS_CONNECTED, 1));
    assert_true(gets_through(MINUTES, EGRESS_CONNECTED, 1));
    finish();
}

TEST(a_flood_is_cut_to_the_rate)
{
    start();
    for (size_t i = 0; i < 2 * (size_t)REPORTER_BURST; i++)
        assert_int_equal(gets_through(0, EGRESS_NAME_NOT_GRANTED, i), i < REPORTER_BURST);
    assert_true(gets_through(REPORTER_INTERVAL, EGRESS_NAME_NOT_GRANTED, REPORTER_BURST));
    assert_false(gets_through(REPORTER_INTERVAL, EGRESS_NAME_NOT_GRANTED, REPORTER_BURST + 1));
    finish();
}

TEST(repeats_and_successes_leave_room_for_new_denials)
{
    int64_t now = 0;
    start();
    for (; now < 10 * SECONDS; now++) {
        gets_through(now, EGRESS_UNREACHABLE, (size_t)now % 20);
        gets_through(now, EGRESS_CONNECTED, (size_t)now);
    }
    for (size_t i = 0; i < REPORTER_BURST / 2; i++)
        assert_true(gets_through(now, EGRESS_NAME_NOT_GRANTED, i));
    finish();
}

TEST(what_a_full_pipe_lost_is_still_new)
{
    char page[4096] = "";
    start();
    while (write(ends[1], page, sizeof(page)) > 0)
        continue;
    reporter_send(&reporter, 0, EGRESS_UNREACHABLE, "h1", 443);
    while (read(ends[0], page, sizeof(page)) > 0)
        continue;
    assert_true(gets_through(0, EGRESS_UNREACHABLE, 1));
    finish();
}
