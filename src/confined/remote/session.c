/* Sessions, for the revisions with a handshake. One that the server forgets is opened again with
 * the client's own words, since a client on stdio has no way to start over. */
#include "confined/remote/exchange.h"

#define REPLAY_ID "\"pinlatch-handshake\""
#define INITIALIZED "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}"

static void reset(struct bridge *b, struct str initialize, const char *revision)
{
    struct session old = b->session;
    struct session *session = &b->session;
    *session = (struct session){ .epoch = old.epoch + 1,
                                 .is_old = old.is_old && old.revision,
                                 .refused_with = old.refused_with };
    session->initialize = str_copy(&session->arena, initialize);
    session->revision = revision ? str_dup(&session->arena, str_of(revision)) : NULL;
    EACH_EXCHANGE(e, b)
        if (e->purpose == FOR_LISTENING)
            e->stage = STAGE_DONE;
    arena_free(&old.arena);
    if (session->is_old)
        exchange_add(b, FOR_LISTENING, true);
}

void session_begin(struct bridge *b, const struct message *initialize)
{
    reset(b, initialize->params ? initialize->params->raw : STR("{}"), NULL);
}

static void replay(struct bridge *b, struct str line)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct message m;
    struct error ignored;
    if (message_read(&scratch, line, &b->setup->limits, 0, &m, &ignored) == 0)
        exchange_add_message(b, &m, true)->is_replay = true;
}

static void reopen(struct bridge *b)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *line = str_format(&scratch,
                                  "{\"jsonrpc\":\"2.0\",\"id\":" REPLAY_ID
                                  ",\"method\":\"initialize\",\"params\":%s}",
                                  b->session.initialize.ptr);
    reset(b, b->session.initialize, b->session.revision);
    replay(b, STR(INITIALIZED));
    replay(b, str_of(line));
}

void session_take_handshake(struct exchange *e, struct str response)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct bridge *b = e->bridge;
    struct session *session = &b->session;
    struct message m = { 0 };
    struct error ignored;
    bool is_read = message_read(&scratch, response, &b->setup->limits, 2, &m, &ignored) == 0;
    struct str revision = is_read ? json_string(json_get(m.result, "protocolVersion")) : STR("");
    if (e->is_replay && (!revision.len || !str_is(revision, session->revision))) {
        exchange_fail(e, BLAME_TRANSPORT, "its session expired, and it would not open one like it");
        return;
    }
    if (e->is_replay)
        outbox_add(&b->out, notice_new_handshake(&scratch, m.result->raw));
    session->is_open = revision.len && header_is_plain(revision);
    if (session->is_open)
        session->revision = str_dup(&session->arena, str_head(revision, 64));
}

void session_fall_back(struct exchange *e, long status)
{
    e->bridge->session.is_old = true;
    e->bridge->session.refused_with = status;
    exchange_requeue(e, 0);
    exchange_add(e->bridge, FOR_LISTENING, true);
}

void session_take_endpoint(struct exchange *stream, struct str reference)
{
    struct bridge *b = stream->bridge;
    struct session *session = &b->session;
    struct url url;
    struct error ignored;
    if (!session->is_old || session->endpoint || stream->stage == STAGE_DONE)
        return;
    if (url_resolve(&session->arena, &stream->transfer.request.url, str_trim(reference), &url,
                    &ignored) == 0 &&
        url_same_origin(&url, &b->setup->url))
        session->endpoint = url.text;
    else
        exchange_fail(stream, BLAME_TRANSPORT,
                      "it wants its messages sent to another origin, which is refused");
}

void session_listen(struct bridge *b)
{
    EACH_EXCHANGE(e, b)
        if (e->purpose == FOR_LISTENING)
            return;
    if (b->session.is_open && !b->session.is_old && !b->in.ended)
        exchange_add(b, FOR_LISTENING, false);
}

/* With no `cause` the session has merely expired, and what has not been sent may wait for the next.
 * A call may not: it was checked against this one's listing. */
void session_lose(struct bridge *b, enum notice_blame blame, const char *cause)
{
    struct session *session = &b->session;
    bool was_open = session->is_open;
    if (session->is_lost)
        return;
    session->is_lost = true;
    session->is_open = false;
    EACH_EXCHANGE(e, b) {
        bool is_unsent = e->stage == STAGE_QUEUED && !e->resuming;
        if (e->revision ||
            (e->stage == STAGE_ACTIVE && e->purpose == FOR_REQUEST && !session->is_old))
            continue; /* its own reply will tell */
        if (e->purpose != FOR_REQUEST)
            e->stage = STAGE_DONE;
        else if (!was_open || !exchange_is_repeatable(e) || e->resuming ||
                 (!is_unsent && e->session_renewed))
            exchange_fail(e, blame, cause ? cause : "its session has expired");
        else if (!is_unsent) {
            e->session_renewed = true;
            exchange_requeue(e, 0);
        }
    }
    outbox_add(&b->out, notice_loss());
    b->unheard_losses++;
    /* A handshake that never succeeded is the client's to repeat. */
    if (!session->revision) {
        session->is_lost = session->is_old = false;
        session->endpoint = NULL;
    }
}

/* The listening stream has ended for good. */
void session_lose_stream(struct bridge *b, enum notice_blame blame, const char *cause)
{
    if (b->session.is_old)
        session_lose(b, blame, cause);
    EACH_EXCHANGE(e, b)
        if (e->stage == STAGE_AWAITING)
            exchange_fail(e, blame, cause);
}

static bool is_handshake(const struct exchange *e)
{
    return !e->revision && !e->answered &&
           (exchange_is(e, "initialize") || exchange_is(e, "notifications/initialized"));
}

/* Requests overtake each other on HTTP, which they do not on stdio. None may pass the handshake. */
static bool must_wait(const struct exchange *e, bool behind_handshake)
{
    const struct session *session = &e->bridge->session;
    if (e->revision || e->purpose == FOR_LISTENING)
        return false;
    return (session->is_old && !session->endpoint) ||
           (behind_handshake && e->purpose != FOR_RESPONSE);
}

int64_t session_advance(struct bridge *b)
{
    int64_t next = NEVER;
    bool behind_handshake = false;
    EACH_EXCHANGE(e, b)
        if (b->session.is_lost && e->stage == STAGE_QUEUED && !e->revision) {
            if (e->purpose == FOR_REQUEST)
                reopen(b);
            else
                e->stage = STAGE_DONE;
        }
    EACH_EXCHANGE(e, b) {
        bool is_due = e->due <= clock_now();
        if (e->stage == STAGE_QUEUED && is_due && !must_wait(e, behind_handshake))
            exchange_start(e);
        else if (e->stage == STAGE_ACTIVE && e->due && is_due)
            e->stage = STAGE_DONE;
        if (e->stage == STAGE_DONE)
            next = 0; /* others may have waited for it */
        else if (e->due && !is_due)
            next = LESSER(next, e->due);
        behind_handshake |= e->stage != STAGE_DONE && is_handshake(e);
    }
    return next;
}
