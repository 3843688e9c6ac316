/* What becomes of a notice from a remote server's bridge. */
#include "confined/gateway/session.h"
#include "core/mcp/notice.h"

static void take_failure(struct gateway *g, const struct notice *notice)
{
    struct request *request = requests_find(&g->from_client, &notice->id);
    if (lister_awaits(&g->lister, &notice->id))
        recheck_fail(g, notice->cause);
    else if (request && request->state == REQUEST_SENT)
        session_fail(g, request, notice->cause);
}

/* The next session may use the same ids for what it asks. */
static void withdraw_questions(struct gateway *g)
{
    EACH_REQUEST(request, g->from_server) {
        AUTO_ARENA struct arena scratch = { 0 };
        if (request->state == REQUEST_SENT)
            outbox_add(&g->to_client, message_cancellation(&scratch, request->id.raw));
        requests_remove(&g->from_server, request);
    }
}

static void take_loss(struct gateway *g, const char *cause)
{
    withdraw_questions(g);
    if (cause && g->round.active)
        recheck_fail(g, cause);
    recheck_start_over(g);
    outbox_add(&g->to_server, notice_loss());
}

/* The client keeps the instructions that it was shown, and the gate judges the new ones. */
static void take_new_handshake(struct gateway *g, struct arena *arena, struct json *result)
{
    struct handshake live = handshake_read(arena, result, false, &g->setup.secrets);
    session_keep_unapproved(g, &live.catalog, false);
    session_set_handshake(g, arena, &live, str_of(g->revision));
}

bool bridge_line(struct gateway *g, struct str line)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct notice notice;
    if (!g->pin->source.url || !str_starts(line, "!") ||
        !notice_read(&arena, str_copy(&arena, line), &g->setup.limits, &notice))
        return false;
    if (notice.kind == NOTICE_FAILURE)
        take_failure(g, &notice);
    else if (notice.kind == NOTICE_LOSS)
        take_loss(g, notice.cause);
    else if (g->revision)
        take_new_handshake(g, &arena, notice.handshake);
    return true;
}
