/* A call may be answered with a task, and then its real result comes later: in the response to
 * tasks/result under 2025-11-25, and inside tasks/get or notifications/tasks under 2026-07-28. Each
 * such result is recorded against the call that made the task. */
#include "confined/gateway/gateway.h"

#include "core/mcp/skills.h"

#define ENCODED_MOST (64 * KIB) /* decoding each image six times over would cost too much */

int results_mask(const struct gateway *g, struct arena *arena, struct message *m, struct error *err)
{
    struct mark_search search = { &g->marks, .encoded_most = ENCODED_MOST };
    struct str line = marks_mask(arena, &search, m->line);
    if (!search.found)
        return 0;
    return message_read(arena, line, &g->setup.limits, RESULT_KEEP_DEPTH, m, err);
}

int results_unfold(const struct gateway *g, struct arena *arena, struct json *value,
                   struct error *err)
{
    struct json_limits limits = limits_for_json(&g->setup.limits, 0);
    return json_unfold(arena, value, &limits, err);
}

const char *results_denial(struct str method)
{
    return str_is(method, "sampling/createMessage")
               ? "sampling, which has not been granted (see --sampling)"
               : "a method that has not been granted (see --method)";
}

/* In 2026-07-28 a server's requests ride inside results and task notifications. Refuses with
 * `err->refusal` set for a request that the method table denies. */
static int check_input_requests(struct gateway *g, struct arena *arena, struct json *body,
                                splice_list *splices, struct error *err)
{
    struct json *requests = json_get(body, "inputRequests");
    if (message_check_keys(body, WORDS("inputRequests"), err) < 0)
        return -1;
    if (results_unfold(g, arena, requests, err) < 0)
        return -1;
    JSON_EACH(request, requests) {
        if (results_unfold(g, arena, request, err) < 0)
            return -1;
        if (message_check_keys(request, WORDS("method"), err) < 0)
            return -1;
        struct str method = json_string(json_get(request, "method"));
        if (method_rule(&g->pin->grants, FROM_SERVER, true, method).treatment == TREAT_DENY)
            return error_refuse(err, "%s", results_denial(method));
        if (question_mark_servers(g, arena, request, splices, err) < 0)
            return -1;
    }
    return 0;
}

static int check_body(struct gateway *g, struct arena *arena, struct json *body,
                      splice_list *splices, struct error *err)
{
    struct json *task_result = json_get(body, "result");
    if (check_input_requests(g, arena, body, splices, err) < 0)
        return -1;
    if (results_unfold(g, arena, task_result, err) < 0)
        return -1;
    return check_input_requests(g, arena, task_result, splices, err);
}

/* The server's description of itself may ride on any result. */
static int pin_identity(struct gateway *g, struct arena *arena, const struct message *m,
                        splice_list *splices, struct error *err)
{
    struct json *meta = json_get(m->result, "_meta");
    if (results_unfold(g, arena, meta, err) < 0)
        return -1;
    if (message_check_keys(meta, WORDS(META_SERVER), err) < 0)
        return -1;
    const struct json *folded = json_get(meta, META_SERVER);
    struct json_limits limits = limits_for_json(&g->setup.limits, 0);
    struct json *info;
    if (!folded)
        return 0;
    if (json_read(arena, folded->raw, &limits, &info, err) < 0)
        return -1;
    const struct json *identity = handshake_identity(arena, g->pin, info);
    if (!json_equal(identity, info))
        VEC_ADD(arena, splices, { folded->raw, json_flat(arena, identity) });
    return 0;
}

/* The newest task with the id in `body`, or NULL. */
static struct server_task *task_named_in(const struct gateway *g, const struct json *body)
{
    const struct json *id = json_get(body, "taskId");
    if (!json_is(id, JSON_STRING))
        return NULL;
    struct hash hash = sha256_of(id->string);
    for (size_t i = g->tasks.len; i-- > 0;)
        if (hash_equal(&g->tasks.at[i].id, &hash))
            return &g->tasks.at[i];
    return NULL;
}

void results_expect(struct gateway *g, struct request *request, const struct message *m)
{
    const struct server_task *task =
        str_starts(m->method, "tasks/") ? task_named_in(g, m->params) : NULL;
    request->task_of = task ? task->invocation : 0;
    if (task)
        g->task_asked_at = g->now;
    request->fetches_result = str_is(m->method, "tasks/result");
    request->reads_resource = str_is(m->method, "resources/read");
}

/* If a call's `result` is a task, remembers the task and returns 1. A finished task is kept for as
 * long as there is room, since its result can be fetched again. */
static int add_task(struct gateway *g, struct arena *arena, const struct request *call,
                    struct json *result, struct error *err)
{
    bool is_typed = str_is(json_string(json_get(result, "resultType")), "task");
    struct json *inner = json_get(result, "task");
    if (!call->invocation || (!is_typed && !call->asks_for_task))
        return 0;
    if (results_unfold(g, arena, inner, err) < 0)
        return -1;
    const struct json *id = json_get(inner ? inner : result, "taskId");
    if (!json_is(id, JSON_STRING))
        return 0;
    if (g->tasks.len == TASKS_MAX) {
        size_t old = 0;
        while (old < TASKS_MAX && !g->tasks.at[old].finished)
            old++;
        if (old == TASKS_MAX)
            return error_set(err, "%d tasks are unfinished", TASKS_MAX);
        g->tasks.len--;
        memmove(&g->tasks.at[old], &g->tasks.at[old + 1],
                (g->tasks.len - old) * sizeof(*g->tasks.at));
    }
    VEC_ADD(&g->tasks_arena, &g->tasks,
            { .id = sha256_of(id->string),
              .invocation = call->invocation,
              .since = call->since,
              .takes_member = call->note_place.takes_member });
    g->task_asked_at = g->now;
    return 1;
}

static enum call_outcome outcome_of(const struct json *result, const struct json *error)
{
    return error || json_is_true(json_get(result, "isError")) ? CALL_ERROR : CALL_OK;
}

static struct str output_of(const struct json *result, const struct json *error)
{
    const struct json *output = error ? error : result;
    return output ? output->raw : STR("");
}

/* Records what the client is about to learn of a task's end, unless the log has it already. `body`
 * holds `result` or `error`: it is the task's state, or the response to tasks/result. */
static void record_task(struct gateway *g, struct server_task *task, const struct json *body)
{
    const struct json *result = json_get(body, "result");
    const struct json *error = json_get(body, "error");
    struct str output = output_of(result, error);
    struct hash hash = sha256_of(output);
    if (output.len && !hash_equal(&hash, &task->result)) {
        report_result(g, task->invocation, outcome_of(result, error), output, NULL);
        task->result = hash;
        task->finished = true;
    } else if (!task->finished && str_is(json_string(json_get(body, "status")), "cancelled")) {
        report_result(g, task->invocation, CALL_CANCELLED, STR(""), NULL);
        task->finished = true;
    }
}

/* `line` with a note, if `body`, which is as for record_task(), has the task's outcome. */
static struct str with_task_note(struct gateway *g, struct arena *arena,
                                 const struct server_task *task, const struct json *body,
                                 bool is_state, struct str line)
{
    struct json *result = json_get(body, "result");
    const struct json *error = json_get(body, "error");
    if (!result && !error)
        return line;
    bool failed = outcome_of(result, error) == CALL_ERROR;
    struct note note = note_for(g, arena, task->since, failed, STR(""), output_of(result, error));
    return note_attach(g, arena, line, &note, (struct note_place){ is_state, task->takes_member });
}

int results_check_notification(struct gateway *g, struct arena *arena, const struct message *m,
                               struct str *line, struct error *err)
{
    splice_list splices = { 0 };
    if (check_body(g, arena, m->params, &splices, err) < 0)
        return -1;
    *line = message_splice_all(arena, m->line, &splices);
    struct server_task *task =
        str_starts(m->method, "notifications/tasks") ? task_named_in(g, m->params) : NULL;
    if (!task)
        return 0;
    /* The server must not be able to fill the log with results that nobody asked for. */
    struct str output = output_of(json_get(m->params, "result"), json_get(m->params, "error"));
    struct hash hash = sha256_of(output);
    if (output.len && task->result.hex[0] && !hash_equal(&hash, &task->result))
        return error_set(err, "another result for a task that has one");
    record_task(g, task, m->params);
    *line = with_task_note(g, arena, task, m->params, true, *line);
    return 0;
}

void results_refuse(struct gateway *g, struct request *request, struct str output, const char *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    report_result(g, request_invocation(request), CALL_REFUSED, output, why);
    request->invocation = 0;
    request_fail(g, request, str_format(&scratch, "its answer was refused: %s", why));
}

static bool is_approved_file(const struct gateway *g, struct arena *arena,
                             const struct request *request, const struct json *result)
{
    const struct json *folded = json_get(result, "contents");
    struct json_limits limits = limits_for_json(&g->setup.limits, 0);
    struct json *contents;
    struct error ignored;
    return folded && message_check_keys(result, WORDS("contents"), &ignored) == 0 &&
           json_read(arena, folded->raw, &limits, &contents, &ignored) == 0 &&
           skill_file_matches(g->pin, request->skill_file, contents);
}

void results_pass(struct gateway *g, struct arena *arena, struct request *request,
                  const struct message *m)
{
    splice_list splices = { 0 };
    struct str output = output_of(m->result, m->error);
    struct error err;
    if (request->skill_file.len && m->result && !is_approved_file(g, arena, request, m->result)) {
        report_refusal(g, FROM_SERVER, "a skill's file that has changed", request->skill_file,
                       request);
        request_refuse(g, request, &(struct decision){ .verdict = VERDICT_CHANGED }, NULL);
        return;
    }
    int status = check_body(g, arena, m->result, &splices, &err);
    if (status == 0)
        status = pin_identity(g, arena, m, &splices, &err);
    if (status == 0)
        status = add_task(g, arena, request, m->result, &err);
    if (status < 0) {
        report_refusal(g, FROM_SERVER, err.text, STR(""), request);
        if (!err.refusal) {
            results_refuse(g, request, output, err.text);
            return;
        }
        report_result(g, request_invocation(request), CALL_REFUSED, output, err.text);
        request->invocation = 0;
        request_refuse(g, request, &(struct decision){ .verdict = VERDICT_METHOD_DENIED },
                       err.text);
        return;
    }

    enum call_outcome outcome = status > 0 ? CALL_TASK : outcome_of(m->result, m->error);
    struct str line = message_splice_all(arena, m->line, &splices);
    report_result(g, request->invocation, outcome, output, NULL);
    request->invocation = 0;
    if (outcome == CALL_OK)
        restart_remember(g, request);
    for (size_t i = 0; request->task_of && i < g->tasks.len; i++) {
        const struct json *body = request->fetches_result ? m->root : m->result;
        if (g->tasks.at[i].invocation != request->task_of)
            continue;
        record_task(g, &g->tasks.at[i], body);
        line = with_task_note(g, arena, &g->tasks.at[i], body, !request->fetches_result, line);
    }

    /* A result that asks for input has no room for a note, which waits for the call's next part. */
    bool is_call = request->rule.treatment == TREAT_CALL;
    bool wants_input = str_is(json_string(json_get(m->result, "resultType")), "input_required");
    if (is_call && wants_input) {
        notes_carry_over(g, request->since);
        confirm_expect_input(g, request);
    }
    if ((is_call && outcome != CALL_TASK && !wants_input) || (m->error && !request->task_of))
        request_answer_noted(g, request, line, outcome == CALL_ERROR, output);
    else if (request->reads_resource && !wants_input)
        request_answer_noted(g, request, line, false, STR(""));
    else
        request_answer(g, request, line);
}
