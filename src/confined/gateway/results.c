/* A call may be answered with a task, and then its real result comes later: in the response to
 * tasks/result under 2025-11-25, and inside tasks/get or notifications/tasks under 2026-07-28. Each
 * such result is recorded against the call that made the task. */
#include "confined/gateway/gateway.h"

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
                                struct error *err)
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
    }
    return 0;
}

static int check_body(struct gateway *g, struct arena *arena, struct json *body, struct error *err)
{
    struct json *task_result = json_get(body, "result");
    if (check_input_requests(g, arena, body, err) < 0)
        return -1;
    if (results_unfold(g, arena, task_result, err) < 0)
        return -1;
    return check_input_requests(g, arena, task_result, err);
}

/* The server's description of itself may ride on any result. */
static int pin_identity(struct gateway *g, struct arena *arena, const struct message *m,
                        struct str *line, struct error *err)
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
        *line = message_splice(arena, m->line, folded->raw, json_flat(arena, identity));
    return 0;
}

/* A server's own error says ENOTFOUND, and nobody would think of us. The note names no host, since
 * the server chose the host. */
static struct str with_denial_note(struct gateway *g, struct arena *arena, struct str line)
{
    const char *note =
        str_format(arena,
                   "pinlatch: during this call the server \"%s\" was denied a host that it has not "
                   "been granted. Please tell the user, who can run `pinlatch diff %s`.",
                   g->setup.name, g->setup.name);
    struct json_writer w = json_compact(arena);
    struct message m;
    struct error ignored;
    if (message_read(arena, line, &g->setup.limits, RESULT_KEEP_DEPTH, &m, &ignored) < 0)
        return line;
    const struct json *text = json_get(m.error, "message");
    const struct json *content = json_get(m.result, "content");
    if (json_is(text, JSON_STRING)) {
        json_put_text(&w, NULL, str_format(arena, "%s (%s)", str_dup(arena, text->string), note));
        return message_splice(arena, line, text->raw, json_written(&w));
    }
    if (!json_is(content, JSON_ARRAY))
        return line;
    buf_puts(&w.out, str_is(str_trim(str_from(content->raw, 1)), "]") ? "" : ",");
    message_put_text(&w, str_of(note));
    return message_splice(arena, line, str_head(str_from(content->raw, content->raw.len - 1), 0),
                          json_written(&w));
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
    request->fetches_result = str_is(m->method, "tasks/result");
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
            { .id = sha256_of(id->string), .invocation = call->invocation });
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

int results_check_notification(struct gateway *g, struct arena *arena, const struct message *m,
                               struct error *err)
{
    if (check_body(g, arena, m->params, err) < 0)
        return -1;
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
    return 0;
}

void results_refuse(struct gateway *g, struct request *request, struct str output, const char *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    report_result(g, request_invocation(request), CALL_REFUSED, output, why);
    request->invocation = 0;
    request_fail(g, request, str_format(&scratch, "its answer was refused: %s", why));
}

void results_pass(struct gateway *g, struct arena *arena, struct request *request,
                  const struct message *m)
{
    struct str line = m->line;
    struct str output = output_of(m->result, m->error);
    struct error err;
    int status = check_body(g, arena, m->result, &err);
    if (status == 0)
        status = pin_identity(g, arena, m, &line, &err);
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
    struct denial_news denied;
    if (outcome == CALL_ERROR && request->invocation &&
        session_ask(g, arena, MSG_EMPTY(denial_query), MSG(denial_news, &denied)) &&
        denied.invocation >= request->invocation)
        line = with_denial_note(g, arena, line);
    report_result(g, request->invocation, outcome, output, NULL);
    request->invocation = 0;
    if (request->task_of)
        EACH(task, g->tasks)
            if (task->invocation == request->task_of)
                record_task(g, task, request->fetches_result ? m->root : m->result);
    request_answer(g, request, line);
}
