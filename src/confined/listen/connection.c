#include "confined/listen/connection.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/os/os.h"

#define STRANGER_PATIENCE (10 * SECONDS) /* for the whole of a first head */
#define PATIENCE (2 * MINUTES)           /* for a next request, or any progress in a transfer */
#define KEPT_MAX (64 * KIB)              /* of the buffer for answers, between requests */
#define LINGER (2 * SECONDS)
#define HEARTBEAT (15 * SECONDS) /* proxies and clients give up on an answer that stays silent */

static void await_request(struct connection *c, size_t body_max, int64_t now)
{
    inbound_start(&c->request, body_max);
    c->headers = (struct buf){ .arena = &c->request.arena };
    if (c->out.data.cap > KEPT_MAX) {
        arena_free(&c->out.arena);
        c->out = (struct outbox){ .fd = c->out.fd };
    }
    c->stage = STAGE_HEAD;
    c->takes_json = true;
    c->takes_events = c->held = false;
    c->active_at = now;
}

void connection_open(struct connection *c, int fd, size_t body_max, int64_t now)
{
    *c = (struct connection){ .out.fd = fd };
    await_request(c, body_max, now);
}

void connection_free(struct connection *c)
{
    fd_close(&c->out.fd);
    inbound_free(&c->request);
    arena_free(&c->out.arena);
}

static bool is_reading(const struct connection *c)
{
    return c->stage == STAGE_HEAD || (c->stage == STAGE_BODY && !c->held);
}

struct pollfd connection_watch(const struct connection *c)
{
    struct pollfd watch = { c->out.fd, outbox_waiting(&c->out) ? POLLOUT : 0, 0 };
    if (c->stage == STAGE_LINGERING || (is_reading(c) && !c->unread.len))
        watch.events |= POLLIN;
    else if (c->stage != STAGE_ANSWERED)
        watch.events = (short)(watch.events | os_poll_hangup);
    return watch;
}

void connection_wake(struct connection *c, short events, int64_t now)
{
    if (!(events & POLLIN)) {
        if (events & ~POLLOUT)
            c->stage = STAGE_CLOSED;
        return;
    }
    ssize_t n = read(c->out.fd, c->bytes, sizeof(c->bytes));
    if (n == 0 || (n < 0 && errno != EAGAIN && errno != EINTR))
        c->stage = STAGE_CLOSED;
    c->unread = (struct str){ c->bytes, n > 0 ? (size_t)n : 0 };
    if (c->stage == STAGE_BODY || (c->stage == STAGE_LINGERING && c->admitted))
        c->active_at = now;
}

static int64_t expiry(const struct connection *c)
{
    if (outbox_waiting(&c->out))
        return c->active_at + PATIENCE;
    if (c->stage == STAGE_WAITING || c->stage == STAGE_STREAMING)
        return c->takes_events ? c->active_at + HEARTBEAT : NEVER;
    if (c->stage == STAGE_LINGERING)
        return c->active_at + LINGER;
    return c->active_at + (c->admitted ? PATIENCE : STRANGER_PATIENCE);
}

int64_t connection_deadline(const struct connection *c)
{
    bool has_work = c->stage == STAGE_CLOSED || (is_reading(c) && c->unread.len) ||
                    (c->stage == STAGE_ANSWERED && !outbox_waiting(&c->out));
    return has_work ? 0 : expiry(c);
}

static void add_head(struct connection *c, int status, const char *about_body)
{
    AUTO_ARENA struct arena scratch = { 0 };
    /* A request that was cut short leaves us nowhere to find the next. */
    c->is_last = c->request.status != INBOUND_WHOLE || !c->request.keeps_alive;
    outbox_add_bytes(&c->out, str_of(str_format(&scratch, "HTTP/1.1 %d %s\r\n%s%s%s\r\n", status,
                                                http_status_str((enum http_status)status),
                                                about_body, buf_str(&c->headers).ptr,
                                                c->is_last ? "Connection: close\r\n" : "")));
}

static void add_chunk(struct connection *c, struct str before, struct str text, struct str after)
{
    char size[24];
    snprintf(size, sizeof(size), "%zx\r\n", before.len + text.len + after.len);
    if (c->request.takes_chunks)
        outbox_add_bytes(&c->out, str_of(size));
    outbox_add_bytes(&c->out, before);
    outbox_add_bytes(&c->out, text);
    outbox_add_bytes(&c->out, after);
    if (c->request.takes_chunks)
        outbox_add_bytes(&c->out, STR("\r\n"));
}

void connection_stream(struct connection *c, struct str message)
{
    if (c->stage == STAGE_WAITING) {
        if (c->request.takes_chunks)
            buf_puts(&c->headers, "Transfer-Encoding: chunked\r\n");
        add_head(c, 200,
                 "Content-Type: text/event-stream\r\nCache-Control: no-cache, no-transform\r\n"
                 "X-Accel-Buffering: no\r\n");
        c->stage = STAGE_STREAMING;
    }
    if (c->stage == STAGE_STREAMING && message.len)
        add_chunk(c, STR("event: message\ndata: "), message, STR("\n\n"));
}

void connection_answer(struct connection *c, int status, struct str message)
{
    char about_body[96] = "";
    if (c->stage > STAGE_STREAMING)
        return;
    if (c->stage == STAGE_STREAMING || (status == 200 && message.len && !c->takes_json)) {
        connection_stream(c, message);
        add_chunk(c, STR(""), STR(""), STR(""));
    } else {
        if (status != 204)
            snprintf(about_body, sizeof(about_body), "%sContent-Length: %zu\r\n",
                     message.len ? "Content-Type: application/json\r\n" : "", message.len);
        add_head(c, status, about_body);
        if (!str_is(str_of(c->request.method), "HEAD"))
            outbox_add_bytes(&c->out, message);
    }
    c->stage = STAGE_ANSWERED;
}

void connection_admit(struct connection *c)
{
    c->admitted = true;
    if (c->request.takes_chunks && inbound_lists(&c->request, "expect", "100-continue"))
        outbox_add_bytes(&c->out, STR("HTTP/1.1 100 Continue\r\n\r\n"));
}

void connection_drop_body(struct connection *c)
{
    arena_free(&c->request.body_arena);
    c->request.body = (struct buf){ .arena = &c->request.body_arena };
}

enum inbound_status connection_advance(struct connection *c, int64_t now)
{
    size_t waiting = outbox_waiting(&c->out);
    outbox_flush(&c->out);
    if (outbox_waiting(&c->out) < waiting || c->held)
        c->active_at = now;
    if (c->out.broken) {
        c->stage = STAGE_CLOSED;
    } else if (c->stage == STAGE_ANSWERED && !outbox_waiting(&c->out)) {
        await_request(c, c->request.body_max, now);
        if (c->is_last)
            c->stage = shutdown(c->out.fd, SHUT_WR) < 0 ? STAGE_CLOSED : STAGE_LINGERING;
    }

    if (now >= expiry(c)) {
        if (outbox_waiting(&c->out) || (c->stage != STAGE_WAITING && c->stage != STAGE_STREAMING)) {
            c->stage = STAGE_CLOSED;
        } else {
            connection_stream(c, STR(""));
            add_chunk(c, STR(":"), STR(""), STR("\n\n")); /* the heartbeat */
        }
    }
    if (!is_reading(c) || !c->unread.len)
        return INBOUND_MORE;
    enum inbound_status status = inbound_take(&c->request, &c->unread);
    if (status == INBOUND_HEAD) {
        const struct inbound *in = &c->request;
        bool any = !inbound_header(in, "accept").len || inbound_lists(in, "accept", "*/*");
        c->takes_json = any || inbound_lists(in, "accept", "application/json") ||
                        inbound_lists(in, "accept", "application/*");
        c->takes_events = any || inbound_lists(in, "accept", "text/event-stream") ||
                          inbound_lists(in, "accept", "text/*");
    }
    if (status != INBOUND_MORE) {
        c->stage = status == INBOUND_HEAD ? STAGE_BODY : STAGE_WAITING;
        c->active_at = now;
    }
    return status;
}
