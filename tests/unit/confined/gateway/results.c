
#include "confined/gateway/gateway.h"
#include "samples.h"

static int monitor(void *context, struct arena *scratch_arena, struct msg request, struct msg reply)
{
    if (request.shape == &call_result_shape)
        *(enum call_outcome *)context = ((struct call_result *)request.body)->outcome;
    if (request.shape == &pin_query_shape)
        *(struct pin_news *)reply.body =
            (struct pin_news){ 1, VERDICT_ALLOW,
                               pin_text(scratch_arena, sample_pin(WORDS(LIST_TOOL))),
                               .outdated = false };
    return 0;
}

/* Has the server answer the call `invocation` with a task. */
static void make_task(struct gateway *g, int64_t invocation)
{
    AUTO_ARENA struct arena own = { 0 };
    const char *line = str_format(
        &own,
        "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"resultType\":\"task\",\"taskId\":\"%d\"}}",
        (int)invocation);
    struct message m;
    assert_ok(message_read(&own, str_of(line), &g->setup.limits, RESULT_KEEP_DEPTH, &m, &err));
    struct request *call = requests_add(&g->from_client, &m.id);
    call->state = REQUEST_SENT;
    call->invocation = invocation;
    g->to_client.data.len = 0;
    results_pass(g, &own, call, &m);
}

TEST(a_task_is_refused_when_no_finished_task_can_make_room)
{
    struct gateway *g = ARENA_NEW(arena, struct gateway);
    struct gateway_setup setup = { .name = "notes", .limits = limits_default() };
    enum call_outcome outcome = CALL_OK;
    assert_ok(gateway_init(g, &setup, (struct monitor_link){ monitor, &outcome, NULL }, &err));
    for (int64_t i = 1; i <= TASKS_MAX; i++)
        make_task(g, i);
    assert_int_equal(outcome, CALL_TASK);

    make_task(g, TASKS_MAX + 1);
    assert_int_equal(outcome, CALL_REFUSED);
    assert_contains(buf_str(&g->to_client.data).ptr, "tasks are unfinished");

    g->tasks.at[7].finished = true;
    make_task(g, TASKS_MAX + 2);
    assert_int_equal(outcome, CALL_TASK);
    assert_int_equal(g->tasks.at[7].invocation, 9);
    gateway_free(g);
}
