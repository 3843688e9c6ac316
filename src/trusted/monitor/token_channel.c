#include "trusted/monitor/token_channel.h"

#include <errno.h>
#include <poll.h>

#include "base/file.h"
#include "base/units.h"
#include "trusted/state/logins.h"
#include "trusted/worker/channel.h"

#define RENEWAL_GRACE (5 * SECONDS)

static int answer_fetch(struct token_channel *tokens, struct arena *arena, bool lock,
                        struct packet *reply, struct error *err)
{
    if (lock && tokens->lock < 0 && (tokens->lock = logins_try_lock(tokens->subject, err)) < 0) {
        reply->head.verdict = err->code == EWOULDBLOCK;
        return reply->head.verdict ? 0 : -1;
    }
    return logins_read(arena, tokens->subject, tokens->url, &reply->field[FIELD_TEXT], err);
}

static int answer_store(struct token_channel *tokens, struct str text, struct error *err)
{
    AUTO_CLOSE int lock = fd_take(&tokens->lock);
    if (lock < 0)
        return error_set(err, "the login is not locked");
    return text.len ? logins_write(tokens->subject, tokens->url, text, err) : 0;
}

static void shut(struct token_channel *tokens)
{
    fd_close(&tokens->channel);
    fd_close(&tokens->lock);
}

bool token_channel_serve(struct token_channel *tokens, struct arena *arena, struct packet *other)
{
    struct packet reply = { 0 };
    struct error err;
    if (packet_receive(arena, tokens->channel, MIB, other) < 0) {
        shut(tokens);
        return false;
    }
    if (other->head.type != ASK_LOGIN && other->head.type != ASK_STORE_LOGIN)
        return true;
    if (other->head.type == ASK_LOGIN
            ? answer_fetch(tokens, arena, other->head.verdict, &reply, &err) < 0
            : answer_store(tokens, other->field[FIELD_TEXT], &err) < 0) {
        reply.field[FIELD_DETAIL] = str_of(err.text);
        fd_close(&tokens->lock);
    }
    if (packet_send(tokens->channel, &reply) < 0)
        shut(tokens);
    return false;
}

void token_channel_close(struct token_channel *tokens)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct pollfd fd = { tokens->channel, POLLIN, 0 };
    struct packet ignored;
    int64_t deadline = clock_now() + RENEWAL_GRACE;
    while (tokens->lock >= 0 && clock_now() < deadline && poll(&fd, 1, clock_timeout(deadline)) > 0)
        token_channel_serve(tokens, &scratch, &ignored);
    shut(tokens);
}
