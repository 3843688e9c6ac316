/* The listener's gateways: starting them, finding them, and making room for more. */
#include <inttypes.h>

#include "base/file.h"
#include "confined/listen/listening.h"
#include "trusted/sandbox/linux/handover.h"

struct line *line_find(const struct listener *l, struct str session)
{
    EACH_LINKED(line, l->lines)
        if (!line->ended && str_is(session, line->session))
            return line;
    return NULL;
}

/* Many clients never end their sessions, and must not lock out the next for all of `idle`. */
static bool make_room(struct listener *l)
{
    struct line *stalest = NULL;
    size_t sessions = 0;
    EACH_LINKED(line, l->lines) {
        if (line->ended || line_is_shared(line))
            continue;
        sessions++;
        if (!line->users && (!stalest || line->used_at < stalest->used_at))
            stalest = line;
    }
    if (sessions < l->setup.limits.sessions)
        return true;
    if (!stalest || l->now - stalest->used_at < (int64_t)(l->setup.limits.idle / 60))
        return false;
    line_end(l, stalest, "");
    return true;
}

struct line *line_open(struct listener *l, bool shared, struct http_error *why_not)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct line *line = ARENA_NEW(&arena, struct line);
    struct error ignored;
    *why_not =
        (struct http_error){ 503, "as many sessions are in use as the `sessions` limit allows" };
    if (!shared && !make_room(l))
        return NULL;
    why_not->why = "no session can be started now";
    if ((!shared && random_hex(line->session, sizeof(line->session), &ignored) < 0) ||
        fd_write_all(l->setup.monitor, STR("+")) < 0 ||
        handover_receive(l->setup.monitor, &line->in.fd, 1) <= 0)
        return NULL;
    line->out.fd = line->in.fd;
    line->used_at = l->now;
    line->arena = arena;
    arena = (struct arena){ 0 };
    line->next = l->lines;
    return l->lines = line;
}

struct str serial_text(struct arena *arena, const struct client *client)
{
    return str_of(str_format(arena, "%" PRId64, client->serial));
}

void line_cancel(const struct client *client)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str id = line_is_shared(client->line) ? serial_text(&scratch, client) : client->id.raw;
    outbox_add(&client->line->out, message_cancellation(&scratch, id));
}

void line_end(struct listener *l, struct line *line, const char *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *text = str_format(&scratch, "pinlatch: there will be no answer: %s", why);
    EACH_LINKED(client, l->clients) {
        if (client->line != line)
            continue;
        struct str last = STR("");
        if (client->purpose != FOR_EVENTS) {
            line_cancel(client);
            last = message_error(&scratch, client->id.raw, RPC_SERVER_FAILED, text);
        }
        connection_answer(&client->http, 200, last);
        line_leave(l, client);
    }
    outbox_flush(&line->out);
    line->ended = true;
}

void line_free(struct line *line)
{
    AUTO_ARENA struct arena itself = line->arena;
    fd_close(&line->in.fd);
    arena_free(&line->in.arena);
    arena_free(&line->out.arena);
    arena_free(&line->unsent.arena);
}

void line_join(struct listener *l, struct line *line, struct client *client, enum purpose purpose)
{
    client->line = line;
    client->purpose = purpose;
    client->serial = ++l->serial;
    line->users++;
    if (!client->http.takes_events || !outbox_waiting(&line->unsent))
        return;
    for (struct str rest = buf_str(&line->unsent.data), text; str_next(&rest, '\n', &text);)
        connection_stream(&client->http, text);
    line->unsent.data.len = 0;
}

void line_leave(struct listener *l, struct client *client)
{
    client->line->users--;
    client->line->used_at = l->now;
    client->line = NULL;
}

struct client *line_awaiting(const struct listener *l, const struct line *line,
                             const struct request_id *id)
{
    EACH_LINKED(client, l->clients)
        if (client->line == line && client->purpose != FOR_EVENTS &&
            str_equal(client->id.key, id->key))
            return client;
    return NULL;
}
