/* What a server sends back, as JSON or as a stream of events. */
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "confined/remote/exchange.h"

/* For a stream to end after its answer, which keeps the connection. */
#define LINGER (2 * SECONDS)
#define REJECTION_MAX (64 * KIB)
#define RETRY_DEFAULT SECONDS
#define RETRY_MAX (5 * MINUTES)
#define FAILED_RESUMPTIONS_MAX 3

/* The gateway masks the pin's secrets where it must. A token is known only here. */
static struct str without_tokens(struct arena *arena, const struct bridge *b, const char *sent,
                                 struct str text)
{
    secret_list tokens = { 0 };
    for (const char *const *token =
             WORDS(sent, b->bearer.login.access_token, b->bearer.login.refresh_token);
         *token; token++)
        if (strlen(*token) >= 8)
            VEC_ADD(arena, &tokens, { "OAUTH_TOKEN", str_of(*token) });
    return secrets_mask(arena, &tokens, text);
}

void reply_remark(const struct bridge *b, struct str text)
{
    AUTO_ARENA struct arena scratch = { 0 };
    text = secrets_mask(&scratch, &b->setup->secrets, without_tokens(&scratch, b, "", text));
    const char *line = str_format(&scratch, "pinlatch: %s: %s\n", b->setup->name,
                                  text_escaped(&scratch, text_clip(text, 400)));
    if (text.len && fd_write_all(STDERR_FILENO, str_of(line)) < 0)
        return; /* nobody is listening */
}

/* An answer may come on any stream, so it is known by its id. */
static struct exchange *answered_by(struct bridge *b, struct arena *arena, struct str message)
{
    struct sniff sniffed = { 0 };
    struct request_id id;
    sniff_add(&sniffed, message);
    if (!sniffed.has_outcome || sniffed.has_method || !request_id_sniffed(arena, &sniffed, &id))
        return NULL;
    EACH_EXCHANGE(e, b)
        if (e->purpose == FOR_REQUEST && !e->answered && str_equal(e->id.key, id.key) &&
            (e->stage != STAGE_QUEUED || e->resuming))
            return e;
    return NULL;
}

static void take_as_answered(struct exchange *e)
{
    e->answered = true;
    e->due = clock_now() + LINGER;
    if (e->stage != STAGE_ACTIVE || e->resuming)
        e->stage = STAGE_DONE;
}

/* Only JSON's own first bytes get through, so a server cannot write a notice. */
void reply_deliver(struct exchange *via, struct str message)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct bridge *b = via->bridge;
    message = str_trim(text_skip_bom(message));
    if (!str_starts(message, "{") && !str_starts(message, "["))
        return;
    message = without_tokens(&scratch, b, via->token, message);
    if (memchr(message.ptr, '\n', message.len)) {
        char *flat = memcpy(arena_alloc(&scratch, message.len), message.ptr, message.len);
        for (size_t i = 0; i < message.len; i++)
            flat[i] = (char)(flat[i] == '\n' ? ' ' : flat[i]);
        message.ptr = flat;
    }
    struct exchange *e = answered_by(b, &scratch, message);
    if (!e || !e->is_replay)
        outbox_add(&b->out, message);
    if (e && exchange_is(e, "initialize"))
        session_take_handshake(e, message);
    if (!e || e->stage == STAGE_DONE)
        return;
    exchange_keep_address(e);
    take_as_answered(e);
}

/* A notification's status is all of its answer, though some servers then hold a stream open. */
void reply_take_acceptance(struct exchange *e)
{
    if (e->stage != STAGE_ACTIVE || e->answered || e->transfer.reply.status / 100 != 2 ||
        (e->purpose != FOR_NOTIFICATION && e->purpose != FOR_RESPONSE))
        return;
    take_as_answered(e);
    if (exchange_is(e, "notifications/initialized") && e->epoch)
        session_listen(e->bridge);
}

static bool refuse_size(struct exchange *e, const char *limit, size_t size)
{
    e->transfer.refusal = str_format(&e->sending, "it sent more than the `%s` limit of %s", limit,
                                     unit_format(UNIT_BYTES, size).text);
    return false;
}

static size_t bytes_held(const struct bridge *b)
{
    size_t total = 0;
    EACH_EXCHANGE(e, b)
        total += e->sse.held.len + e->transfer.reply.body.len;
    return total;
}

static bool take_events(struct exchange *e, struct str bytes)
{
    size_t limit = e->bridge->setup->limits.message;
    struct sse_event event;
    for (enum sse_status status; (status = sse_next(&e->sse, &bytes, limit, &event));) {
        if (status == SSE_TOO_LARGE)
            return refuse_size(e, "message", limit);
        if (strcmp(event.type, "endpoint") == 0 && e->purpose == FOR_LISTENING)
            session_take_endpoint(e, event.data);
        else if (strcmp(event.type, "message") == 0)
            reply_deliver(e, event.data);
        e->idle_streams = event.data.len ? 0 : e->idle_streams;
    }
    return true;
}

static bool is_stream(const struct http_reply *reply)
{
    return reply->status / 100 == 2 && http_has_type(reply, "text/event-stream");
}

bool reply_take_bytes(void *exchange, struct str bytes)
{
    struct exchange *e = exchange;
    struct bridge *b = e->bridge;
    struct http_reply *reply = &e->transfer.reply;
    const struct limits *limits = &b->setup->limits;
    if (e->stage != STAGE_ACTIVE)
        return false;
    /* The server may ask us something before it answers the handshake. */
    if (exchange_is(e, "initialize") && *reply->session && !b->session.id && !e->answered &&
        reply->status / 100 == 2)
        b->session.id = str_dup(&b->session.arena, str_of(reply->session));
    if (bytes_held(b) + bytes.len > limits->buffers)
        return refuse_size(e, "buffers", limits->buffers);
    if (is_stream(reply))
        return take_events(e, bytes);
    if (reply->status / 100 == 2 && reply->body.len + bytes.len > limits->message)
        return refuse_size(e, "message", limits->message);
    buf_add(&reply->body, bytes);
    return reply->status / 100 == 2 || reply->body.len < REJECTION_MAX;
}

static int64_t retry_delay(const struct exchange *e)
{
    int64_t delay = e->sse.retry ? (int64_t)LESSER(e->sse.retry, (size_t)RETRY_MAX) : RETRY_DEFAULT;
    return e->idle_streams > 1 ? GREATER(delay, RETRY_DEFAULT << LESSER(e->idle_streams - 2, 6))
                               : delay;
}

static void end_listening(struct exchange *e, const char *failure)
{
    const struct session *session = &e->bridge->session;
    const struct http_reply *reply = &e->transfer.reply;
    if (!session->is_old && (!reply->status || is_stream(reply))) {
        /* Proxies cut a quiet stream every minute or so, which is no reason to stay away. */
        if (is_stream(reply) && clock_now() - e->started > RETRY_DEFAULT)
            e->idle_streams = 0;
        e->idle_streams++;
        e->token_renewed = false;
        exchange_requeue(e, retry_delay(e));
    } else if (session->endpoint || !reply->status) {
        exchange_fail(e, BLAME_TRANSPORT, failure ? failure : "it cut its stream");
    } else {
        exchange_fail(e, BLAME_REVISION,
                      str_format(&e->sending, "it answered %s, and its page is no stream of MCP",
                                 http_status_text(&e->sending, session->refused_with)));
    }
}

/* A stream is resumed with a GET, so the request itself is never sent again. */
static void end_unanswered_stream(struct exchange *e, const char *failure)
{
    const struct session *session = &e->bridge->session;
    bool has_session = e->epoch && e->epoch == session->epoch && !session->is_lost;
    e->idle_streams = is_stream(&e->transfer.reply) ? 0 : e->idle_streams + 1;
    if (!has_session || !e->sse.last_id[0] || e->transfer.refusal ||
        e->idle_streams > FAILED_RESUMPTIONS_MAX) {
        exchange_fail(e, BLAME_TRANSPORT,
                      e->transfer.refusal || e->resuming ? failure
                                                         : "it cut the stream before it answered");
        return;
    }
    e->resuming = true;
    exchange_requeue(e, retry_delay(e));
}

static bool is_listening(const struct bridge *b)
{
    EACH_EXCHANGE(e, b)
        if (e->purpose == FOR_LISTENING)
            return true;
    return false;
}

static void end_request(struct exchange *e, const char *failure)
{
    struct http_reply *reply = &e->transfer.reply;
    struct str body = buf_str(&reply->body);
    if (is_stream(reply) || (e->resuming && !reply->status)) {
        end_unanswered_stream(e, failure ? failure : "it cut the stream before it answered");
        return;
    }
    if (!failure)
        reply_deliver(e, body);
    if (e->answered || e->stage == STAGE_DONE)
        e->stage = STAGE_DONE;
    else if (failure)
        exchange_fail(e, BLAME_TRANSPORT, failure);
    else if (e->epoch && (e->bridge->session.is_old || reply->status == 202) &&
             is_listening(e->bridge))
        e->stage = STAGE_AWAITING;
    else if (http_has_type(reply, "text/html") || str_starts(str_trim(body), "<"))
        exchange_fail(e, BLAME_TRANSPORT, "it answered with a page of HTML, and not with MCP");
    else
        exchange_fail(e, BLAME_TRANSPORT,
                      body.len ? "its answer is not the response to the request"
                               : "its answer is empty");
}

void reply_end(struct exchange *e, CURLcode code)
{
    const char *failure = code == CURLE_OK ? NULL : http_failure(&e->transfer, code);
    long status = e->transfer.reply.status;
    if (e->stage != STAGE_ACTIVE)
        return;
    if (e->answered || e->purpose == FOR_GOODBYE) {
        e->stage = STAGE_DONE;
        return;
    }
    if (failure && !e->transfer.refusal && e->purpose != FOR_LISTENING)
        reply_remark(e->bridge, str_of(e->transfer.detail));
    if (status >= 300) {
        reply_take_rejection(e);
    } else if (e->purpose == FOR_LISTENING) {
        end_listening(e, failure);
    } else if (e->purpose == FOR_REQUEST) {
        end_request(e, failure);
    } else {
        exchange_fail(e, BLAME_TRANSPORT, failure ? failure : "its answer is empty");
    }
}
