#include "trusted/worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "confined/roles.h"
#include "unit.h"

enum act { ACT_ECHO, ACT_OPEN, ACT_WRITE, ACT_FAIL, ACT_DIE, ACT_GROW, ACT_SPIN, ACT_HANG, ACTS };

struct order {
    enum act act;
    const char *text;
};

static SHAPE(order, FIELD_BELOW(order, act, ACTS), FIELD(order, text));
static SHAPE_EMPTY(other);

static int obey(void *context, struct arena *scratch_arena, const void *request, void *reply,
                struct error *failure)
{
    const struct role_start *start = context;
    const struct order *order = request;
    struct order *out = reply;
    *out = *order;
    if (order->act == ACT_OPEN)
        out->text = open("/", O_RDONLY) < 0 && errno == EPERM ? "denied" : "opened";
    if (order->act == ACT_WRITE)
        return fd_write_all(start->fds.at[0], str_of(((struct order *)start->setup)->text));
    if (order->act == ACT_FAIL)
        return error_refuse(failure, "as ordered");
    if (order->act == ACT_DIE)
        _exit(9);
    while (order->act == ACT_GROW)
        arena_alloc(scratch_arena, 64 * KIB * MIB);
    for (volatile bool spin = order->act == ACT_SPIN; spin;)
        continue;
    return order->act == ACT_HANG ? channel_serve(start->channel, NULL, failure) : 0;
}

static int run_servant(struct role_start *start, struct error *failure)
{
    static const struct request_row rows[] = { { &order_shape, &order_shape, obey, 0, false },
                                               { 0 } };
    return channel_serve(start->channel, &(struct responder){ rows, start, 0, 0 }, failure);
}

/* The tests' binary is its own worker. glibc gives a constructor the arguments. */
__attribute__((constructor(1000))) static void become_worker(int argc, char **argv)
{
    static const struct role servant = { "servant", CONFINE_DESCRIPTORS, &order_shape, NULL,
                                         .run = run_servant };
    (void)argc;
    signal(SIGPIPE, SIG_IGN);
    if (worker_role((const struct role *const[]){ &servant, NULL }, argv))
        worker_main(&servant, argv[0]);
    if (worker_role(roles, argv))
        worker_main(worker_role(roles, argv), argv[0]);
}

static void start(struct worker *worker, const int *fd)
{
    struct worker_plan plan = { .role = "servant",
                                .setup = MSG(order, &(struct order){ .text = "from the setup" }),
                                .fds = fd,
                                .fd_count = fd != NULL,
                                .memory = 64 * MIB,
                                .processor = 1,
                                .bundle_max = MIB };
    assert_ok(worker_start(worker, &plan, &err));
}

static const char *ask(struct worker *worker, enum act act, const char *text, int64_t deadline)
{
    struct order order = { act, text };
    if (worker_ask(worker, arena, MSG(order, &order), MSG(order, &order), deadline, &err) < 0)
        return NULL;
    return order.text;
}

TEST(a_worker_has_its_setup_and_descriptors_and_can_open_nothing)
{
    AUTO_WORKER struct worker worker = { 0 };
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    char text[15] = "";
    assert_ok(fd_pipe(&ours, &theirs, &err));
    start(&worker, &theirs);
    assert_string_equal(ask(&worker, ACT_OPEN, "", NEVER), "denied");
    assert_non_null(ask(&worker, ACT_WRITE, "", NEVER));
    assert_int_equal(fd_read_exactly(ours, text, sizeof(text) - 1), 0);
    assert_string_equal(text, "from the setup");
}

TEST(each_way_to_end_is_told_apart)
{
    const struct {
        enum act act;
        enum worker_state state;
        const char *text;
    } ends[] = {
        { ACT_FAIL, WORKER_FAILED, "as ordered" },
        { ACT_DIE, WORKER_BROKEN, "failed (wait status 2304)" },
        { ACT_SPIN, WORKER_TIMED_OUT, "took too long" },
        { ACT_HANG, WORKER_TIMED_OUT, "took too long" },
#ifndef __SANITIZE_ADDRESS__ /* whose allocator reports a failure instead of returning */
        { ACT_GROW, WORKER_EXHAUSTED, "ran out of memory" },
#endif
    };
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        AUTO_WORKER struct worker worker = { 0 };
        start(&worker, NULL);
        assert_string_equal(ask(&worker, ACT_ECHO, "well", NEVER), "well");
        assert_null(ask(&worker, ends[i].act, "", ends[i].act == ACT_HANG ? clock_now() : NEVER));
        assert_int_equal(worker.state, ends[i].state);
        assert_int_equal(worker.pid, 0);
        assert_non_null(strstr(err.text, ends[i].text));
    }
}

TEST(a_worker_whose_status_is_lost_has_not_ended_well)
{
    AUTO_WORKER struct worker worker = { 0 };
    start(&worker, NULL);
    signal(SIGCHLD, SIG_IGN);
    const char *answer = ask(&worker, ACT_DIE, "", NEVER);
    signal(SIGCHLD, SIG_DFL);
    assert_null(answer);
    assert_int_equal(worker.state, WORKER_BROKEN);
}

TEST(an_answer_that_is_too_large_or_of_another_type_ends_the_worker)
{
    AUTO_WORKER struct worker worker = { 0 };
    char *text = memset(arena_alloc(arena, MIB + 1), 'a', MIB);
    start(&worker, NULL);
    assert_non_null(ask(&worker, ACT_ECHO, text + KIB, NEVER));
    assert_null(ask(&worker, ACT_ECHO, text, NEVER));
    assert_int_equal(worker.state, WORKER_EXHAUSTED);

    start(&worker, NULL);
    struct msg echo = MSG(order, &(struct order){ 0 });
    assert_int_equal(worker_ask(&worker, arena, echo, MSG_EMPTY(other), NEVER, &err), -1);
    assert_int_equal(worker.state, WORKER_BROKEN);
}

TEST(a_worker_with_the_wrong_setup_does_not_start)
{
    AUTO_WORKER struct worker worker = { 0 };
    struct worker_plan plan = { .role = "servant", .setup = MSG_EMPTY(other), .memory = MIB };
    assert_ok(worker_start(&worker, &plan, &err));
    assert_int_equal(worker_ready(&worker, &err), -1);
    assert_int_equal(worker.state, WORKER_UNSTARTED);
}
