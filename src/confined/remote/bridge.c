/* The bridge's loop, and what it makes of the gateway's lines. */
#include <poll.h>

#include "confined/remote/exchange.h"

static struct exchange *find_request(struct bridge *b, const struct request_id *id)
{
    EACH_EXCHANGE(e, b)
        if (e->purpose == FOR_REQUEST && !e->answered && str_equal(e->id.key, id->key))
            return e;
    return NULL;
}

/* Returns whether the server is to be told. In 2026-07-28, closing the stream is what tells it. */
static bool cancel(struct bridge *b, struct arena *arena, const struct message *m)
{
    struct request_id id;
    struct exchange *e =
        request_id_of(arena, json_get(m->params, "requestId"), &id) ? find_request(b, &id) : NULL;
    if (!e)
        return false;
    bool was_sent = e->stage != STAGE_QUEUED || e->resuming;
    e->stage = STAGE_DONE;
    return was_sent && !e->revision;
}

static bool is_listing(struct str method)
{
    return str_among(method, WORDS("tools/list", "prompts/list", "resources/templates/list"));
}

/* The gateway has one listing open at a time, and does not say when it gives up on one. */
static void drop_listings(struct bridge *b)
{
    EACH_EXCHANGE(e, b)
        if (is_listing(e->method) && !e->answered)
            e->stage = STAGE_DONE;
}

static void take_line(struct bridge *b, struct str line)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct message m;
    struct error ignored;
    if (str_equal(line, notice_loss())) {
        b->unheard_losses--;
        return;
    }
    if (notice_read_headers(&b->pending, line, &b->pending_headers) ||
        message_read(&scratch, line, &b->setup->limits, 3, &m, &ignored) < 0)
        return;
    if (m.type == MESSAGE_NOTIFICATION && str_is(m.method, "notifications/cancelled") &&
        !cancel(b, &scratch, &m))
        return;
    if (m.type == MESSAGE_REQUEST && str_is(m.method, "initialize"))
        session_begin(b, &m);
    if (is_listing(m.method))
        drop_listings(b);
    struct exchange *e = exchange_add_message(b, &m, false);
    EACH(header, b->pending_headers)
        strv_add(&e->arena, &e->headers, str_dup(&e->arena, str_of(*header)));
    arena_free(&b->pending);
    b->pending_headers = (struct strv){ 0 };
    /* It was checked against a listing of the session that has gone. */
    if (b->unheard_losses && !e->revision &&
        str_among(m.method, WORDS("tools/call", "prompts/get")))
        exchange_fail(e, BLAME_TRANSPORT, "its session expired before the call was sent");
}

static void take_input(struct bridge *b)
{
    struct str line;
    inbox_fill(&b->in);
    /* The gateway has applied the limit, and may have added to what passed it. */
    for (enum line_status status; (status = inbox_next(&b->in, SIZE_MAX / 8, &line));)
        if (status == LINE_READY)
            take_line(b, line);
}

static void take_endings(struct bridge *b)
{
    int left;
    EACH_EXCHANGE(e, b)
        reply_take_acceptance(e);
    for (const CURLMsg *news; (news = libcurl.multi_info_read(b->multi, &left));)
        EACH_EXCHANGE(e, b)
            if (news->msg == CURLMSG_DONE && e->transfer.handle == news->easy_handle) {
                reply_end(e, news->data.result);
                break;
            }
}

struct load {
    size_t count, bytes;
    bool is_owed; /* something is still to be sent, or answered */
};

static struct load sweep(struct bridge *b)
{
    struct load load = { 0 };
    for (struct exchange **link = &b->first, *e; (e = *link);) {
        if (e->stage == STAGE_DONE) {
            *link = e->next;
            exchange_free(e);
            continue;
        }
        load.count++;
        load.bytes += e->body.len;
        load.is_owed |=
            e->purpose != FOR_LISTENING && !e->answered && !exchange_is(e, "subscriptions/listen");
        link = &e->next;
    }
    return load;
}

/* libcurl's poll cannot say that the gateway has hung up, or leave the server unread. */
static int wait_for_work(struct bridge *b, struct load load, int64_t deadline, struct error *err)
{
    const struct limits *limits = &b->setup->limits;
    bool is_stuck = outbox_waiting(&b->out) >= BACKLOG_MAX;
    bool has_room =
        !b->in.ended && load.count < 2 * limits->requests + 8 && load.bytes < limits->buffers;
    struct pollfd fds[] = { { has_room ? b->in.fd : -1, POLLIN, 0 },
                            { b->out.fd, outbox_waiting(&b->out) ? POLLOUT : 0, 0 } };
    struct curl_waitfd also[] = {
        { b->out.fd, outbox_waiting(&b->out) ? CURL_WAIT_POLLOUT : CURL_WAIT_POLLIN, 0 },
        { b->in.fd, CURL_WAIT_POLLIN, 0 }
    };
    int timeout = clock_timeout(LESSER(deadline, clock_now() + MINUTES));
    if (!is_stuck &&
        libcurl.multi_poll(b->multi, also, has_room ? 2 : 1, timeout, NULL) != CURLM_OK)
        return error_set(err, "libcurl cannot wait");
    if (poll(fds, COUNT_OF(fds), is_stuck ? -1 : 0) <= 0)
        return 0;
    b->out.broken |= fds[1].revents & (POLLERR | POLLHUP);
    if (fds[0].revents)
        take_input(b);
    return 0;
}

static int step(struct bridge *b, int64_t *deadline, struct error *err)
{
    int running;
    session_advance(b);
    if (outbox_waiting(&b->out) < BACKLOG_MAX &&
        libcurl.multi_perform(b->multi, &running) != CURLM_OK)
        return error_set(err, "libcurl cannot go on");
    take_endings(b);
    *deadline = session_advance(b);
    outbox_flush(&b->out);
    return 0;
}

static void drop_all(struct bridge *b)
{
    EACH_EXCHANGE(e, b)
        e->stage = STAGE_DONE;
    sweep(b);
}

static int say_goodbye(struct bridge *b, struct error *err)
{
    int64_t deadline;
    drop_all(b);
    b->out.broken = true;
    outbox_flush(&b->out);
    if (b->session.id && b->session.is_open)
        exchange_add(b, FOR_GOODBYE, false);
    while (step(b, &deadline, err) == 0) {
        if (!sweep(b).count)
            return 0;
        libcurl.multi_poll(b->multi, NULL, 0, (int)SECONDS, NULL);
    }
    return -1;
}

static int run(struct bridge *b, struct error *err)
{
    for (;;) {
        int64_t deadline;
        if (step(b, &deadline, err) < 0)
            return -1;
        struct load load = sweep(b);
        if (b->out.broken || (b->in.ended && !load.is_owed && !outbox_waiting(&b->out)))
            return say_goodbye(b, err);
        if (wait_for_work(b, load, deadline, err) < 0)
            return -1;
    }
}

int bridge_run(const struct bridge_setup *setup, struct error *err)
{
    struct bridge b = { .setup = setup,
                        .multi = libcurl.multi_init(),
                        .in.fd = setup->from_gateway,
                        .out.fd = setup->to_gateway };
    int monitor = setup->monitor;
    if (!b.multi)
        return error_set(err, "cannot start libcurl");
    EACH(header, setup->headers)
        monitor = header_is(str_of(*header), "Authorization") ? -1 : monitor;
    bearer_init(&b.bearer, monitor, setup->client);
    return run(&b, err);
}
