/* The server is started again within the session: when its pin has new grants or code, and when a
 * request comes for a server that ended after a denial.
 *
 *     running ---> outdated ----------------------> reopening ---------------> running
 *                  open calls end, new ones wait    the handshake is repeated
 *
 * The monitor does not wait for us where reach was taken away. It kills the server at once, and the
 * calls that were open fail. */
#include "confined/gateway/gateway.h"

#define TASK_PATIENCE (30 * SECONDS) /* a task that the client stops asking about is given up */
#define STANDING_MAX 4096
#define STANDING_BYTES_MAX (16 * MIB)

bool restart_is_pending(const struct gateway *g)
{
    return g->outdated || g->reopening || g->ended[0];
}

bool restart_lets_pass(const struct gateway *g, struct str method)
{
    bool helps_open_calls = str_is(method, "ping") || str_starts(method, "tasks/");
    return !restart_is_pending(g) || (helps_open_calls && !g->reopening && !g->ended[0]);
}

bool restart_repeats(const struct request *request, struct str method)
{
    return request->rule.treatment == TREAT_OPEN || request->rule.treatment == TREAT_SUBSCRIBE ||
           word_in(method, "logging/setLevel resources/subscribe resources/unsubscribe");
}

/* The key of a standing request is what a later request would replace or undo it by. */
void restart_remember(struct gateway *g, const struct request *request)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct message m;
    struct error ignored;
    size_t bytes = request->line.len;
    if (request->modern || !request->line.len)
        return;
    if (message_read(&scratch, request->line, &g->setup.limits, 0, &m, &ignored) < 0)
        return;
    struct request_id key = { .key = m.method };
    if (str_starts(m.method, "resources/"))
        key.key = str_of(
            str_format(&scratch, "/%s", sha256_of(json_string(json_get(m.params, "uri"))).hex));
    if (request->rule.treatment == TREAT_OPEN)
        g->client_takes_questions = questions_are_possible(json_get(m.params, "capabilities"));
    struct request *standing = requests_find(&g->standing, &key);
    if (standing)
        requests_remove(&g->standing, standing);
    if (str_is(m.method, "resources/unsubscribe"))
        return;
    EACH_REQUEST(other, g->standing)
        bytes += other->line.len;
    if (g->standing.count >= STANDING_MAX || bytes > STANDING_BYTES_MAX) {
        report_refusal(g, FROM_CLIENT, "too much to repeat if the server is started again",
                       m.method, NULL);
        return;
    }
    standing = requests_add(&g->standing, &key);
    standing->rule = request->rule;
    standing->line = str_copy(&standing->arena, request->line);
}

/* The id is among the lister's, so that the answer never reaches the client. */
static void repeat(struct gateway *g, const struct request *standing, const char *id)
{
    AUTO_ARENA struct arena scratch = { 0 };
    splice_list splices = { 0 };
    struct message m;
    struct error ignored;
    if (message_read(&scratch, standing->line, &g->setup.limits, 0, &m, &ignored) < 0)
        return;
    VEC_ADD(&scratch, &splices, { json_get(m.root, "id")->raw, str_of(id) });
    /* The client asked for its newest revision, but now speaks the one that was agreed. */
    const struct json *revision = json_get(m.params, "protocolVersion");
    if (revision && standing->rule.treatment == TREAT_OPEN)
        VEC_ADD(&scratch, &splices,
                { revision->raw, str_of(str_format(&scratch, "\"%s\"", g->revision)) });
    outbox_add(&g->to_server, message_splice_all(&scratch, m.line, &splices));
}

bool restart_awaits(const struct gateway *g, const struct request_id *id)
{
    return g->reopening && str_is(request_id_as_number(id), g->lister.handshake_id);
}

void restart_read_handshake(struct gateway *g, struct str line)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct message m;
    struct error err;
    if (message_read(&arena, str_copy(&arena, line), &g->setup.limits, 0, &m, &err) < 0 ||
        m.error) {
        gateway_lose_server(g, "it was started again, and turned the handshake down");
        return;
    }
    if (!str_is(json_string(json_get(m.result, "protocolVersion")), g->revision)) {
        g->reopening = false; /* another start would be no better */
        gateway_lose_server(g, "it no longer speaks this session's revision of the protocol, so it "
                               "must be restarted in the client");
        return;
    }
    g->reopening = false;
    g->handshake_until = 0;
    if (g->client_is_initialized)
        outbox_add(&g->to_server, STR(MESSAGE_INITIALIZED));
    EACH_REQUEST(standing, g->standing)
        if (standing->rule.treatment != TREAT_OPEN)
            repeat(g, standing, lister_new_id(&arena, &g->lister));
    session_replace_handshake(g, &arena, m.result);
}

void restart_defer_open(struct gateway *g)
{
    EACH_REQUEST(request, g->from_client) {
        enum treatment treatment = request->rule.treatment;
        if (request->state == REQUEST_SENT &&
            (treatment == TREAT_OPEN || treatment == TREAT_SUBSCRIBE))
            request->state = REQUEST_DEFERRED;
    }
    g->handshake_until = 0;
}

static void forget_server(struct gateway *g)
{
    restart_defer_open(g);
    session_cancel_servers_requests(g);
    recheck_overtake(g, true);
    lister_free(&g->lister);
    notes_forget(g);
    g->tasks.len = 0;
    g->server_spoke = g->reopening = false;
    arena_free(&g->to_server.arena);
    g->to_server = (struct outbox){ .fd = g->to_server.fd };
}

static void start_again(struct gateway *g)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct server_restart reply = { .failure = MONITOR_ENDED, .is_final = true };
    forget_server(g);
    if (session_ask(g, &arena, MSG_EMPTY(restart_request), MSG(server_restart, &reply)))
        session_update_pin(g, &reply.news);
    g->restarted_under = g->generation;
    if (reply.failure) {
        g->stays = !reply.is_final;
        gateway_fail_requests(g, reply.failure);
        return;
    }
    g->ended[0] = '\0';
    g->stays = false;
    g->setup.secrets = reply.secrets;
    g->setup.roots = reply.roots;
    arena_free(&g->server_arena);
    g->server_arena = arena;
    arena = (struct arena){ 0 };

    const struct request *opening =
        requests_find(&g->standing, &(struct request_id){ .key = STR("initialize") });
    if (opening) {
        g->reopening = true;
        g->handshake_until = g->now + (int64_t)g->setup.limits.start;
        repeat(g, opening, g->lister.handshake_id);
    }
}

/* When the old server will have nothing left to do: 0 for now, and NEVER until it has answered. */
static int64_t quiet_at(const struct gateway *g)
{
    if (g->ended[0])
        return 0;
    EACH_REQUEST(request, g->from_client)
        if (request->state == REQUEST_SENT && request->rule.treatment != TREAT_SUBSCRIBE)
            return NEVER;
    EACH(task, g->tasks)
        if (!task->finished)
            return g->task_asked_at + TASK_PATIENCE;
    return 0;
}

/* Without a pin that is honoured, no request has a reason to wait for the next server. */
static void refuse_if_not_honoured(struct gateway *g)
{
    if (g->pin_status == VERDICT_ALLOW)
        return;
    EACH_REQUEST(request, g->from_client) {
        if (request->state == REQUEST_WAITING)
            recheck_refuse_early(g, request);
        else if (request->state == REQUEST_DEFERRED && g->pin_status != VERDICT_ALLOW)
            request_refuse(g, request, &(struct decision){ .verdict = g->pin_status }, NULL);
    }
}

int64_t restart_advance(struct gateway *g)
{
    if (g->ended[0] && !g->stays)
        return NEVER;
    recheck_abandon(g);
    refuse_if_not_honoured(g);
    if (g->pin_status != VERDICT_ALLOW || !(g->outdated || g->ended[0]))
        return NEVER;
    /* After a start that failed, only a request or another approval is worth a new try. */
    bool has_new_pin = g->outdated && g->restarted_under != g->generation;
    if (!has_new_pin && !gateway_holds_requests(g))
        return NEVER;
    if (quiet_at(g) > g->now)
        return quiet_at(g);
    start_again(g);
    refuse_if_not_honoured(g); /* the start may have brought that news */
    return NEVER;
}
