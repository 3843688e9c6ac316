#include "trusted/monitor/token_channel.h"

#include <errno.h>
#include <poll.h>

#include "base/file.h"
#include "base/units.h"
#include "trusted/state/logins.h"
#include "trusted/worker/channel.h"

#define RENEWAL_GRACE (5 * SECONDS)

static int answer_fetch(struct vault *vault, struct arena *arena, bool lock, struct packet *reply,
                        struct error *err)
{
    if (lock && vault->lock < 0 && (vault->lock = logins_try_lock(vault->subject, err)) < 0) {
        reply->head.verdict = err->code == EWOULDBLOCK;
        return reply->head.verdict ? 0 : -1;
    }
    return logins_read(arena, vault->subject, vault->url, &reply->field[FIELD_TEXT], err);
}

static int answer_store(struct vault *vault, struct str text, struct error *err)
{
    AUTO_CLOSE int lock = fd_take(&vault->lock);
    if (lock < 0)
        return error_set(err, "the login is not locked");
    return text.len ? logins_write(vault->subject, vault->url, text, err) : 0;
}

static void shut(struct vault *vault)
{
    fd_close(&vault->channel);
    fd_close(&vault->lock);
}

bool vault_serve(struct vault *vault, struct arena *arena, struct packet *other)
{
    struct packet reply = { 0 };
    struct error err;
    if (packet_receive(arena, vault->channel, MIB, other) < 0) {
        shut(vault);
        return false;
    }
    if (other->head.type != ASK_LOGIN && other->head.type != ASK_STORE_LOGIN)
        return true;
    if (other->head.type == ASK_LOGIN
            ? answer_fetch(vault, arena, other->head.verdict, &reply, &err) < 0
            : answer_store(vault, other->field[FIELD_TEXT], &err) < 0) {
        reply.field[FIELD_DETAIL] = str_of(err.text);
        fd_close(&vault->lock);
    }
    if (packet_send(vault->channel, &reply) < 0)
        shut(vault);
    return false;
}

void vault_close(struct vault *vault)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct pollfd fd = { vault->channel, POLLIN, 0 };
    struct packet ignored;
    int64_t deadline = clock_now() + RENEWAL_GRACE;
    while (vault->lock >= 0 && clock_now() < deadline && poll(&fd, 1, clock_timeout(deadline)) > 0)
        vault_serve(vault, &scratch, &ignored);
    shut(vault);
}
