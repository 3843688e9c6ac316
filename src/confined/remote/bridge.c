/* pinlatch-http, the bridge, stands where a local server's process would. It turns the gateway's
 * lines into HTTP and back, so that the gateway has one transport. The bridge decides nothing. */
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "confined/egress/egress.h"
#include "confined/remote/exchange.h"

#define NOTIFICATION_TIMEOUT (30 * SECONDS)
#define GOODBYE_TIMEOUT (2 * SECONDS)

static bool has_header(const struct strv *headers, struct str line)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str name;
    str_next(&line, ':', &name);
    EACH(header, *headers)
        if (header_is(str_of(*header), str_dup(&scratch, name)))
            return true;
    return false;
}

static struct strv headers_for(struct exchange *e, bool is_post)
{
    struct arena *arena = &e->sending;
    struct bridge *b = e->bridge;
    struct strv headers = strv_copy(arena, is_post ? &e->headers : &(struct strv){ 0 });
    bool in_session = e->epoch && !exchange_is(e, "initialize");
    const char *revision = e->revision;
    if (!revision && in_session)
        revision = b->session.revision;
    strv_add_all(arena, &headers,
                 is_post ? WORDS("Content-Type: application/json",
                                 "Accept: application/json, text/event-stream")
                         : WORDS("Accept: text/event-stream"));
    if (revision)
        strv_add(arena, &headers, str_format(arena, "MCP-Protocol-Version: %s", revision));
    if (e->epoch && b->session.id && (in_session || e->resuming))
        strv_add(arena, &headers, str_format(arena, "Mcp-Session-Id: %s", b->session.id));
    if (!is_post && e->sse.last_id[0])
        strv_add(arena, &headers, str_format(arena, "Last-Event-ID: %s", e->sse.last_id));
    e->token = str_dup(arena, str_of(e->purpose == FOR_GOODBYE ? b->bearer.login.access_token
                                                               : bearer_token(&b->bearer)));
    if (*e->token)
        strv_add(arena, &headers, str_format(arena, "Authorization: Bearer %s", e->token));
    /* Configs often repeat Accept or Content-Type, where ours have to win. */
    const struct strv ours = headers;
    headers = strv_copy(arena, &ours);
    EACH(header, b->setup->target.headers)
        if (!has_header(&ours, str_of(*header)))
            strv_add(arena, &headers, *header);
    return headers;
}

static void stop_transfer(struct exchange *e)
{
    if (e->transfer.handle)
        libcurl.multi_remove_handle(e->bridge->multi, e->transfer.handle);
    http_close(&e->transfer);
    sse_reset(&e->sse);
    arena_free(&e->sending);
    e->transfer = (struct http_transfer){ 0 };
}

static void exchange_start(struct exchange *e)
{
    struct bridge *b = e->bridge;
    bool is_post = e->purpose != FOR_LISTENING && e->purpose != FOR_GOODBYE && !e->resuming;
    struct error err;
    stop_transfer(e);
    e->epoch = e->revision ? 0 : b->session.epoch;
    e->to_endpoint = is_post && e->epoch && b->session.endpoint;
    e->started = clock_now();
    struct http_request request = {
        .method = is_post ? "POST" : "GET",
        .headers = headers_for(e, is_post),
        .body = e->body,
        .timeout = is_post && e->purpose != FOR_REQUEST ? NOTIFICATION_TIMEOUT : 0,
        .once = !exchange_is_repeatable(e),
        .cookies = b->cookies,
        .on_body = reply_receive,
        .context = e,
    };
    if (e->purpose == FOR_GOODBYE) {
        request.method = "DELETE";
        request.timeout = GOODBYE_TIMEOUT;
    }
    e->stage = STAGE_ACTIVE;
    e->due = 0;
    const char *address = b->moved_to ? b->moved_to : b->setup->target.url.text;
    if (e->to_endpoint)
        address = b->session.endpoint;
    if (url_parse(&e->sending, str_of(e->moved_to ? e->moved_to : address), &request.url, &err) <
            0 ||
        http_open(&e->sending, &b->client, &request, &e->transfer, &err) < 0)
        exchange_fail(e, BLAME_TRANSPORT, err.text);
    else if (libcurl.multi_add_handle(b->multi, e->transfer.handle) != CURLM_OK)
        exchange_fail(e, BLAME_TRANSPORT, "libcurl cannot take another request");
}

/* Starts each exchange that may start now, and returns when another may. */
static int64_t start_due(struct bridge *b)
{
    int64_t next = NEVER;
    bool behind_handshake = false;
    EACH_EXCHANGE(e, b)
        if (b->session.is_lost && e->stage == STAGE_QUEUED && !e->revision) {
            if (e->purpose == FOR_REQUEST)
                session_reopen(b);
            else
                e->stage = STAGE_DONE;
        }
    EACH_EXCHANGE(e, b) {
        bool is_due = e->due <= clock_now();
        /* Requests overtake each other on HTTP, unlike on stdio. None may pass the handshake. */
        bool is_blocked = (b->session.is_old && !b->session.endpoint) ||
                          (behind_handshake && e->purpose != FOR_RESPONSE);
        bool must_wait = is_blocked && !e->revision && e->purpose != FOR_LISTENING;
        if (e->stage == STAGE_QUEUED && is_due && !must_wait)
            exchange_start(e);
        else if (e->stage == STAGE_ACTIVE && e->due && is_due)
            e->stage = STAGE_DONE;
        if (e->stage == STAGE_DONE)
            next = 0; /* others may have waited for it */
        else if (e->due && !is_due)
            next = LESSER(next, e->due);
        if (e->stage != STAGE_DONE && !e->revision && !e->answered)
            behind_handshake |=
                exchange_is(e, "initialize") || exchange_is(e, "notifications/initialized");
    }
    return next;
}

/* Returns whether the server is to be told. In 2026-07-28, closing the stream is what tells it. */
static bool cancel(struct bridge *b, struct arena *arena, const struct message *m)
{
    struct request_id id;
    if (!request_id_of(arena, json_get(m->params, "requestId"), &id))
        return false;
    EACH_EXCHANGE(e, b) {
        if (e->purpose != FOR_REQUEST || e->answered || !str_equal(e->id.key, id.key))
            continue;
        bool was_sent = e->stage != STAGE_QUEUED || e->resuming;
        e->stage = STAGE_DONE;
        return was_sent && !e->revision;
    }
    return false;
}

static bool is_listing(struct str method)
{
    return str_among(
        method, WORDS("tools/list", "prompts/list", "resources/templates/list", "skills/list"));
}

static void queue_line(struct bridge *b, struct str line)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct message m;
    struct error ignored;
    if (str_equal(line, notice_loss())) {
        b->unacknowledged_losses--;
        return;
    }
    if (notice_read_headers(&b->pending, line, &b->pending_headers))
        return;
    if (message_read(&scratch, line, &b->setup->limits, 3, &m, &ignored) < 0)
        return;
    if (m.type == MESSAGE_NOTIFICATION && str_is(m.method, "notifications/cancelled") &&
        !cancel(b, &scratch, &m))
        return;
    if (m.type == MESSAGE_REQUEST && str_is(m.method, "initialize"))
        session_reset(b, m.params ? m.params->raw : STR("{}"), NULL);
    /* The gateway has one listing open at a time, and does not say when it gives a listing up. */
    if (is_listing(m.method))
        EACH_EXCHANGE(old, b)
            if (is_listing(old->method) && !old->answered)
                old->stage = STAGE_DONE;
    struct exchange *e = exchange_add_message(b, &m, false);
    EACH(header, b->pending_headers)
        strv_add(&e->arena, &e->headers, str_dup(&e->arena, str_of(*header)));
    arena_free(&b->pending);
    b->pending_headers = (struct strv){ 0 };
    /* The call was checked against a listing of the session that has gone. */
    if (b->unacknowledged_losses && !e->revision &&
        str_among(m.method, WORDS("tools/call", "prompts/get")))
        exchange_fail(e, BLAME_TRANSPORT, "its session expired before the call was sent");
}

struct bridge_load {
    size_t count, bytes;
    bool is_owed; /* something is still to be sent, or answered */
};

static struct bridge_load sweep(struct bridge *b)
{
    struct bridge_load load = { 0 };
    for (struct exchange **link = &b->first, *e; (e = *link);) {
        if (e->stage == STAGE_DONE) {
            *link = e->next;
            AUTO_ARENA struct arena itself = e->arena;
            stop_transfer(e);
            arena_free(&e->moved);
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
static int wait_for_work(struct bridge *b, struct bridge_load load, int64_t deadline,
                         struct error *err)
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
    if (!fds[0].revents)
        return 0;

    struct str line;
    inbox_fill(&b->in);
    /* The gateway has applied the limit, and may have added to what passed it. */
    for (enum line_status status; (status = inbox_next(&b->in, SIZE_MAX / 8, &line));)
        if (status == LINE_READY)
            queue_line(b, line);
    return 0;
}

static int step(struct bridge *b, int64_t *deadline, struct error *err)
{
    int running;
    int left;
    start_due(b);
    if (outbox_waiting(&b->out) < BACKLOG_MAX &&
        libcurl.multi_perform(b->multi, &running) != CURLM_OK)
        return error_set(err, "libcurl cannot go on");
    sockets_count();
    EACH_EXCHANGE(e, b)
        reply_check_accepted(e);
    for (const CURLMsg *news; (news = libcurl.multi_info_read(b->multi, &left));)
        EACH_EXCHANGE(e, b)
            if (news->msg == CURLMSG_DONE && e->transfer.handle == news->easy_handle) {
                reply_end(e, news->data.result);
                break;
            }
    *deadline = start_due(b);
    outbox_flush(&b->out);
    return 0;
}

static int prepare(struct role_start *start, struct error *err)
{
    struct meter *meter;
    if (relay_map_meter(&start->fds.at[BRIDGE_FD_METER], &meter, err) < 0)
        return -1;
    sockets_use_meter(meter);
    /* A key at the terminal is for the monitor, which leaves us a moment to end the session. */
    if (setsid() < 0)
        return error_errno(err, "cannot start a session");
    if (fcntl(start->fds.at[BRIDGE_FD_TO_GATEWAY], F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, "cannot set up a pipe");
    return libcurl_load(start, err);
}

/* Returns once the gateway has gone, or has closed its end and had its answers. */
static int run(struct role_start *start, struct error *err)
{
    const struct bridge_setup *setup = start->setup;
    struct bridge b = { .setup = setup,
                        .client = http_client_for(start->arena, &setup->target),
                        .multi = libcurl.multi_init(),
                        .in.fd = start->fds.at[BRIDGE_FD_FROM_GATEWAY],
                        .out.fd = start->fds.at[BRIDGE_FD_TO_GATEWAY] };
    if (!b.multi)
        return error_set(err, "cannot start libcurl");
    /* A balancer may keep a session on its node by a cookie. A pin's own Cookie header stands. */
    if (!has_header(&setup->target.headers, STR("Cookie")))
        b.cookies = http_cookie_jar();
    bool has_own_key = has_header(&setup->target.headers, STR("Authorization"));
    bearer_init(&b.bearer, has_own_key ? -1 : start->channel, &b.client);
    int64_t deadline;
    for (;;) {
        if (step(&b, &deadline, err) < 0)
            return -1;
        struct bridge_load load = sweep(&b);
        if (b.out.broken || (b.in.ended && !load.is_owed && !outbox_waiting(&b.out)))
            break;
        if (wait_for_work(&b, load, deadline, err) < 0)
            return -1;
    }

    EACH_EXCHANGE(e, &b)
        e->stage = STAGE_DONE;
    sweep(&b);
    b.out.broken = true;
    outbox_flush(&b.out);
    if (b.session.id && b.session.is_open)
        exchange_add(&b, FOR_GOODBYE, false);
    while (step(&b, &deadline, err) == 0) {
        if (!sweep(&b).count)
            return 0;
        libcurl.multi_poll(b.multi, NULL, 0, (int)SECONDS, NULL);
    }
    return -1;
}

const struct role http_role = { "http", CONFINE_HTTP, &bridge_setup_shape, prepare, .run = run };
