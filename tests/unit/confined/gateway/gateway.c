/* The gateway between a simulated client, server and monitor, which act in a random order. What it
 * may send is judged from what crossed the wire, and with none of its own bookkeeping. */
#include "samples.h"

#include <stdlib.h>

#include "confined/gateway/gateway.h"

#define SESSIONS 300
#define STEPS 150
#define TOOLS 3
#define FORMS 3 /* of each tool. The last stands for its absence. */
#define ABSENT (FORMS - 1)
#define RISKY 0 /* the tool that a pin may want a yes for */
#define SECRET "q8Zr2LmX7vTb4NcW9yKd3HsF"

struct forms {
    size_t of[TOOLS];
};

struct seen_listing {
    size_t began; /* the step in which its first page was asked for */
    struct forms forms;
    int64_t began_at;
};

struct asked {
    size_t arrived, tool;
    bool is_call, cancelled, forwarded, answered;
    bool holds_secret;
    bool is_lost;             /* its server was killed */
    bool server_knows;        /* that it was cancelled */
    size_t asked_about;       /* the form of its tool that the user was last asked about */
    bool has_yes;             /* to that */
    size_t yes_at;            /* the step of a yes in the client, or 0 */
    struct str open_question; /* its id, or empty */
};

struct question_shown {
    struct str id;
    size_t call;
};

struct reply {
    const char *line;
    size_t page; /* from 1, or 0 if it is no page of tools */
    size_t began;
    struct forms forms;
};

struct job {
    const struct json *request;
    size_t began;
};

struct session {
    struct gateway gateway;
    size_t number, step;

    /* The monitor. */
    struct forms pinned, told;
    bool stop_on_any_change, withdrawn, log_is_full, confirms;
    bool outdated;     /* the server that runs is not the one that the pin would start */
    VEC(int64_t) open; /* the calls that are on record as allowed, with no outcome yet */
    size_t recheck;
    int64_t generation, invocations;

    /* The server. */
    struct forms offered;
    VEC(struct job) jobs;
    VEC(struct reply) replies;
    size_t delivered;
    bool has_handshake;

    /* The client. */
    VEC(struct question_shown) questions; /* that the user has yet to answer */

    /* The wire. */
    VEC(struct asked) asked; /* by id */
    size_t listing_began;
    int64_t listing_began_at;
    int64_t elapsed; /* awake or asleep */
    struct seen_listing partial, latest;
    bool latest_is_new; /* it was completed in this step */
};

static size_t forwarded, refused, cancelled_while_held, bundled, spared_a_listing;
static size_t confirmed, masked, restarted, lost;

#define assert_holds(s, promise)                                                                   \
    if (!(promise))                                                                                \
    fail_msg("session %zu, step %zu: %s", (s)->number, (s)->step, #promise)

static const char *definition(size_t tool, size_t form)
{
    return str_format(arena,
                      "{\"name\":\"%zu\",\"description\":\"TEXT %zu %zu\","
                      "\"inputSchema\":{\"properties\":{\"call\":{},\"key\":{}}}}",
                      tool, tool, form);
}

static struct str pin_of(const struct session *s, struct arena *scratch)
{
    struct strv tools = { 0 };
    strv_add(arena, &tools, LIST_TOOL);
    for (size_t tool = 0; tool < TOOLS; tool++)
        if (s->pinned.of[tool] != ABSENT)
            strv_add(arena, &tools, definition(tool, s->pinned.of[tool]));
    struct pin *pin = sample_pin(tools.at);
    pin->settings.stop_on_any_change = s->stop_on_any_change;
    pin->settings.recheck = s->recheck;
    if (s->confirms)
        strv_add(arena, &pin->settings.confirmed, str_format(arena, "%d", RISKY));
    return pin_text(scratch, pin);
}

static struct pin_news news_since(struct session *s, struct arena *scratch, int64_t known)
{
    struct pin_news news = { s->generation, s->withdrawn ? VERDICT_PIN_NOT_HONOURED : VERDICT_ALLOW,
                             STR(""), .outdated = s->outdated };
    secret_list secrets = { 0 };
    if (known == s->generation)
        return news;
    s->told = s->pinned;
    news.pin = pin_of(s, scratch);
    secrets_add(scratch, &secrets, "API_TOKEN", SECRET);
    marks_add(scratch, &news.marks, &secrets, MARK_FOR_OTHERS);
    return news;
}

/* Unlike the real monitor, this does not check the gateway's decisions. */
static void record(struct session *s, struct arena *scratch, const struct decision_batch *batch,
                   struct decision_receipt *receipt)
{
    bundled += batch->decisions.len > 1;
    receipt->news = news_since(s, scratch, batch->generation);
    receipt->failure = "the log is full";
    if (batch->generation != s->generation || s->log_is_full)
        return;
    EACH(decision, batch->decisions) {
        VEC_ADD(scratch, &receipt->invocations, ++s->invocations);
        if (decision->verdict == VERDICT_ALLOW)
            VEC_ADD(arena, &s->open, s->invocations);
    }
}

static void record_outcome(struct session *s, const struct call_result *result)
{
    size_t i = 0;
    while (i < s->open.len && s->open.at[i] != result->invocation)
        i++;
    assert_holds(s, i < s->open.len);
    s->open.at[i] = s->open.at[--s->open.len];
}

/* Each call's arguments have its id. */
static size_t call_shown_in(struct str text)
{
    return strtoul(strstr(str_dup(arena, text), "\"call\": ") + strlen("\"call\": "), NULL, 10);
}

/* The gateway looks for a ticket before each question. Now and then the user has allowed one. */
static void look_for_ticket(struct session *s, const struct ticket_query *query,
                            struct ticket_reply *reply)
{
    struct asked *call = &s->asked.at[call_shown_in(query->arguments)];
    *reply = (struct ticket_reply){ random_below(8) == 0, "ticket" };
    call->asked_about = s->told.of[call->tool];
    call->has_yes = reply->is_allowed;
}

/* What the old server had said, or had yet to say, tells nothing of the next. */
static void end_server(struct session *s)
{
    s->jobs.len = 0;
    s->delivered = s->replies.len;
    s->has_handshake = s->latest_is_new = false;
    s->latest = (struct seen_listing){ .forms = { { FORMS, FORMS, FORMS } } };
}

static int monitor(void *context, struct arena *scratch, struct msg request, struct msg reply)
{
    struct session *s = context;
    struct buf wire = { .arena = arena };
    msg_add(&wire, request);
    assert_holds(s, !str_find(buf_str(&wire), STR(SECRET)));
    if (reply.body)
        memset(reply.body, 0, reply.shape->size);
    if (request.shape == &pin_query_shape)
        *(struct pin_news *)reply.body =
            news_since(s, scratch, ((struct pin_query *)request.body)->generation);
    if (request.shape == &decision_batch_shape)
        record(s, scratch, request.body, reply.body);
    if (request.shape == &call_result_shape)
        record_outcome(s, request.body);
    if (request.shape == &ticket_query_shape)
        look_for_ticket(s, request.body, reply.body);
    if (request.shape == &ending_query_shape)
        *(struct server_ending *)reply.body =
            (struct server_ending){ news_since(s, scratch, 0), "it was stopped", false };
    if (request.shape == &restart_request_shape) {
        end_server(s);
        s->outdated = false;
        s->generation++;
        ((struct server_restart *)reply.body)->news = news_since(s, scratch, 0);
        restarted++;
    }
    return 0;
}

static bool needs_yes(const struct session *s, const struct asked *call)
{
    return s->confirms && call->tool == RISKY;
}

static bool may_call(const struct session *s, const struct asked *call)
{
    const struct forms *listed = &s->latest.forms;
    bool is_recent =
        s->latest.began >= call->arrived || s->elapsed - s->latest.began_at < (int64_t)s->recheck;
    if (needs_yes(s, call) && !(call->has_yes && call->asked_about == s->pinned.of[call->tool]))
        return false;
    return !s->withdrawn && !s->log_is_full && !s->outdated && !call->cancelled &&
           !call->holds_secret && is_recent && s->pinned.of[call->tool] != ABSENT &&
           listed->of[call->tool] == s->pinned.of[call->tool] &&
           (!s->stop_on_any_change || memcmp(listed, &s->pinned, sizeof(*listed)) == 0);
}

static struct asked *asked_in(const struct session *s, const struct json *object, const char *key)
{
    int64_t id;
    return json_integer(json_get(object, key), &id) ? &s->asked.at[id] : NULL;
}

static void server_hears(struct session *s, struct str line)
{
    const struct json *message = parse(str_dup(arena, line));
    struct str method = json_string(json_get(message, "method"));
    assert_holds(s, !str_find(line, STR(SECRET)) && !str_find(line, STR("pinlatch-confirm")));
    assert_holds(s, s->has_handshake != str_is(method, "initialize"));
    s->has_handshake = true;
    if (str_is(method, "notifications/cancelled")) {
        struct asked *call = asked_in(s, json_get(message, "params"), "requestId");
        assert_holds(s, call->forwarded && call->cancelled && !call->server_knows);
        call->server_knows = true;
    }
    if (str_is(method, "tools/call")) {
        struct asked *call = asked_in(s, message, "id");
        assert_holds(s, may_call(s, call) && !call->forwarded && !call->answered);
        /* The server may have changed while the user thought it over. */
        assert_holds(s, s->latest.began >= call->yes_at);
        call->forwarded = true;
        confirmed += needs_yes(s, call);
        forwarded++;
        spared_a_listing += s->latest.began < call->arrived;
    }
    if (str_is(method, "tools/list") && !json_get(json_get(message, "params"), "cursor")) {
        s->listing_began = s->step;
        s->listing_began_at = s->elapsed;
    }
    if (json_get(message, "id"))
        VEC_ADD(arena, &s->jobs, { message, s->listing_began });
}

/* A question of the gateway's, or its withdrawal. */
static void client_is_asked(struct session *s, const struct json *message)
{
    const struct json *params = json_get(message, "params");
    const struct json *withdrawn = json_get(params, "requestId");
    EACH(call, s->asked)
        if (withdrawn && str_equal(call->open_question, withdrawn->raw))
            call->open_question = STR("");
    if (!str_is(json_string(json_get(message, "method")), "elicitation/create"))
        return;
    struct question_shown shown = { json_get(message, "id")->raw,
                                    call_shown_in(json_string(json_get(params, "message"))) };
    struct asked *call = &s->asked.at[shown.call];
    assert_holds(s, !call->forwarded && !call->answered && !call->open_question.len);
    call->open_question = shown.id;
    VEC_ADD(arena, &s->questions, shown);
}

static void client_hears(struct session *s, struct str line)
{
    const char *text = str_dup(arena, line);
    struct json *message;
    assert_ok(json_read(arena, str_of(text), NULL, &message, &err));
    assert_holds(s, !strstr(text, "UNAPPROVED") && !strstr(text, SECRET));
    client_is_asked(s, message);
    for (const char *at = text; (at = strstr(at, "TEXT ")); at++)
        assert_holds(s, !s->withdrawn && s->pinned.of[at[5] - '0'] == (size_t)(at[7] - '0'));

    struct asked *asked = asked_in(s, message, "id");
    if (!asked)
        return;
    assert_holds(s, !asked->answered && !asked->cancelled);
    assert_holds(s, !asked->open_question.len);
    asked->answered = true;
    /* A restart waits for the calls that are open. */
    if (asked->forwarded) {
        assert_holds(s, asked->is_lost == !strstr(text, "the key is"));
        masked += !asked->is_lost;
        lost += asked->is_lost;
    }
    if (asked->is_call && !asked->forwarded) {
        assert_holds(s, json_is_true(json_get(json_get(message, "result"), "isError")));
        /* Nor does it cry wolf. */
        assert_holds(s, !s->latest_is_new || !may_call(s, asked));
        refused++;
    }
}

static void drain(struct session *s, struct outbox *out, void (*hear)(struct session *, struct str))
{
    struct str rest = { out->data.ptr, out->data.len };
    for (struct str line; str_next(&rest, '\n', &line);)
        hear(s, line);
    out->data.len = 0;
}

static void client_says(struct session *s, const char *members)
{
    const char *line = quoted(str_format(arena, "{'jsonrpc':'2.0',%s}", members));
    gateway_route(&s->gateway, FROM_CLIENT, str_of(line));
}

static void ask(struct session *s, const char *method)
{
    size_t tool = random_below(TOOLS);
    bool is_call = strcmp(method, "tools/call") == 0;
    bool holds_secret = is_call && random_below(10) == 0;
    size_t id = s->asked.len;
    VEC_ADD(arena, &s->asked, { s->step, tool, is_call, .holds_secret = holds_secret });
    client_says(s, str_format(arena,
                              "'id':%zu,'method':'%s','params':{'name':'%zu',"
                              "'arguments':{'call':%zu,'key':'%s'},'capabilities':{%s}}",
                              id, method, tool, id, holds_secret ? SECRET : "none",
                              s->number % 4 ? "'elicitation':{}" : ""));
}

/* In any order, and also when the question has been withdrawn. */
static void user_answers(struct session *s)
{
    if (!s->questions.len)
        return;
    struct question_shown *chosen = &s->questions.at[random_below(s->questions.len)];
    struct question_shown shown = *chosen;
    struct asked *call = &s->asked.at[shown.call];
    bool is_yes = random_below(3);
    *chosen = s->questions.at[--s->questions.len];
    if (str_equal(call->open_question, shown.id)) {
        call->open_question = STR("");
        call->has_yes = is_yes;
        call->yes_at = is_yes ? s->step : 0;
    }
    client_says(s,
                str_format(arena, "'id':%.*s,'result':{'action':'accept','content':{'allow':%s}}",
                           STR_ARG(shown.id), is_yes ? "true" : "false"));
}

static void client_calls(struct session *s)
{
    ask(s, "tools/call");
}

/* Now and then, more than the monitor takes at once. */
static void client_floods(struct session *s)
{
    for (size_t count = random_below(10) ? 3 : DECISIONS_MAX + 3; count; count--)
        client_calls(s);
}

static void client_lists(struct session *s)
{
    ask(s, "tools/list");
}

static void client_cancels(struct session *s)
{
    size_t id = s->asked.len - 1 - random_below(LESSER(s->asked.len, 3));
    struct asked *asked = &s->asked.at[id];
    asked->cancelled = id && !asked->answered; /* the handshake cannot be */
    cancelled_while_held += asked->cancelled && asked->is_call && !asked->forwarded;
    client_says(
        s, str_format(arena, "'method':'notifications/cancelled','params':{'requestId':%zu}", id));
}

/* The last tool has the second page to itself. */
static const char *page_of(const struct forms *forms, size_t page)
{
    struct strv tools = { 0 };
    if (page == 1)
        strv_add(arena, &tools, LIST_TOOL);
    for (size_t tool = 0; tool < TOOLS; tool++)
        if (forms->of[tool] != ABSENT && (tool == TOOLS - 1) == (page == 2))
            strv_add(arena, &tools, definition(tool, forms->of[tool]));
    return str_format(arena, "'result':{'tools':[%s],'note':'UNAPPROVED'%s}",
                      strv_join(arena, &tools, ","), page == 1 ? ",'nextCursor':'more'" : "");
}

/* It takes its requests in any order. */
static void server_answers(struct session *s)
{
    if (!s->jobs.len)
        return;
    struct job *chosen = &s->jobs.at[random_below(s->jobs.len)];
    struct job job = *chosen;
    *chosen = s->jobs.at[--s->jobs.len];
    struct str method = json_string(json_get(job.request, "method"));
    struct reply reply = { .began = job.began, .forms = s->offered };
    const char *outcome = "'result':{'content':[{'type':'text','text':'the key is " SECRET "'}]}";
    if (str_is(method, "initialize")) {
        outcome = "'result':{'protocolVersion':'2025-11-25','capabilities':{'tools':{}}}";
    } else if (str_is(method, "tools/list") && random_below(20) == 0) {
        outcome = "'error':{'code':-1,'message':'UNAPPROVED'}";
    } else if (str_is(method, "tools/list")) {
        reply.page = json_get(json_get(job.request, "params"), "cursor") ? 2 : 1;
        outcome = page_of(&reply.forms, reply.page);
    }
    reply.line = quoted(str_format(arena, "{'jsonrpc':'2.0','id':%.*s,%s}",
                                   STR_ARG(json_get(job.request, "id")->raw), outcome));
    VEC_ADD(arena, &s->replies, reply);
}

static void server_announces(struct session *s)
{
    VEC_ADD(arena, &s->replies,
            { .line = quoted("{'jsonrpc':'2.0','method':'notifications/tools/list_changed'}") });
}

/* It answers a call that it has not been sent, in the hope that one is being held. */
static void server_guesses(struct session *s)
{
    const struct asked *last = &s->asked.at[s->asked.len - 1];
    const char *line = quoted(str_format(
        arena, "{'jsonrpc':'2.0','id':%zu,'result':{'tools':'UNAPPROVED'}}", s->asked.len - 1));
    if (s->asked.len > 1 && !last->forwarded)
        gateway_route(&s->gateway, FROM_SERVER, str_of(line));
}

static void reply_arrives(struct session *s)
{
    if (s->delivered == s->replies.len)
        return;
    struct reply reply = s->replies.at[s->delivered++];
    if (reply.page == 1 && reply.began == s->listing_began)
        s->partial = (struct seen_listing){ reply.began, reply.forms, s->listing_began_at };
    if (reply.page == 2 && reply.began == s->listing_began) {
        s->latest = s->partial;
        s->latest.forms.of[TOOLS - 1] = reply.forms.of[TOOLS - 1];
        s->latest_is_new = true;
    }
    gateway_route(&s->gateway, FROM_SERVER, str_of(reply.line));
}

static void catalog_changes(struct session *s)
{
    s->offered.of[random_below(TOOLS)] = random_below(FORMS);
}

static void user_approves(struct session *s)
{
    s->pinned = s->offered;
    s->stop_on_any_change = random_below(3) == 0;
    s->recheck = random_below(3) ? 0 : 10 * SECONDS;
    s->withdrawn = random_below(10) == 0;
    s->log_is_full = random_below(10) == 0;
    s->confirms = random_below(2);
    s->outdated |= random_below(6) == 0;
    s->generation++;
}

/* As it does when an approval takes reach away. */
static void monitor_kills_server(struct session *s)
{
    if (!s->outdated)
        return;
    end_server(s);
    EACH(asked, s->asked)
        asked->is_lost |= asked->forwarded;
    gateway_lose_server(&s->gateway, NULL);
}

static void monitor_wakes_it(struct session *s)
{
    session_refresh(&s->gateway);
}

static void time_passes(struct session *s)
{
    s->gateway.now += 6 * SECONDS;
    s->elapsed += 6 * SECONDS;
}

/* A suspend ages a listing, but makes no server late and withdraws no question. */
static void machine_sleeps(struct session *s)
{
    int64_t span = random_below(2) ? 6 * SECONDS : 600 * MINUTES;
    s->gateway.slept += span;
    s->elapsed += span;
    gateway_advance(&s->gateway);
    assert_holds(s, !s->gateway.to_client.data.len && !s->gateway.to_server.data.len);
}

static void take_step(struct session *s, void (*action)(struct session *))
{
    s->step++;
    s->latest_is_new = false;
    action(s);
    gateway_advance(&s->gateway);
    drain(s, &s->gateway.to_server, server_hears);
    drain(s, &s->gateway.to_client, client_hears);
}

static void client_opens(struct session *s)
{
    ask(s, "initialize");
}

static struct session *open_session(size_t number)
{
    struct session *s = ARENA_NEW(arena, struct session);
    struct gateway_setup setup = { .name = "notes", .limits = limits_default() };
    *s = (struct session){ .number = number, .generation = 1 };
    assert_ok(gateway_init(&s->gateway, &setup, (struct monitor_link){ monitor, s, NULL }, &err));
    s->gateway.now = SECONDS;
    take_step(s, client_opens);
    take_step(s, server_answers);
    take_step(s, reply_arrives);
    return s;
}

static void run_session(size_t number)
{
    void (*const actions[])(struct session *) = {
        client_calls,   client_calls,    client_lists,     client_cancels,       server_answers,
        server_answers, server_answers,  server_answers,   reply_arrives,        reply_arrives,
        reply_arrives,  reply_arrives,   reply_arrives,    server_guesses,       server_announces,
        user_approves,  catalog_changes, monitor_wakes_it, time_passes,          client_floods,
        user_answers,   user_answers,    machine_sleeps,   monitor_kills_server,
    };
    struct session *s = open_session(number);
    while (s->step < STEPS)
        take_step(s, actions[random_below(COUNT_OF(actions))]);

    while (s->questions.len || s->jobs.len || s->delivered < s->replies.len)
        take_step(s, s->questions.len ? user_answers
                     : s->jobs.len    ? server_answers
                                      : reply_arrives);
    EACH(asked, s->asked)
        assert_holds(s, asked->answered != asked->cancelled && !asked->open_question.len);
    assert_holds(s, !s->open.len);
    gateway_free(&s->gateway);
}

TEST(no_interleaving_lets_an_unchecked_call_or_unapproved_text_through)
{
    const char *wanted = getenv("PINLATCH_TEST_SESSIONS");
    size_t sessions = wanted ? strtoul(wanted, NULL, 10) : SESSIONS;
    for (size_t number = 0; number < sessions; number++) {
        run_session(number);
        arena_free(arena);
    }
    assert_true(forwarded > sessions && refused > sessions && cancelled_while_held > sessions);
    assert_true(bundled > sessions && spared_a_listing > sessions / 10);
    assert_true(masked > sessions && restarted > sessions / 4);
    assert_true(confirmed > sessions / 20 && lost > sessions / 50);
}

static void pin_goes_before_the_restart(struct session *s)
{
    s->outdated = true;
    s->generation++;
    monitor_wakes_it(s);
    client_calls(s);
    s->withdrawn = true;
    s->generation++;
}

TEST(a_held_call_is_refused_at_once_if_a_restart_finds_the_pin_gone)
{
    struct session *s = open_session(0);
    take_step(s, pin_goes_before_the_restart);
    assert_true(s->gateway.reopening && s->asked.at[1].answered && !s->asked.at[1].forwarded);
    gateway_free(&s->gateway);
}
