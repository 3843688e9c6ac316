/* What becomes of a notice from a remote server's bridge. */
#include "mcp/notice.h"
#include "mcp/session.h"

static void take_failure(struct gateway *g, const struct notice *notice)
{
    struct request *request = requests_find(&g->from_client, &notice->id);
    if (lister_awaits(&g->lister, &notice->id))
        recheck_fail(g, notice->cause);
    else if (request && request->state == REQUEST_SENT)
        session_fail(g, request, notice->cause);
}

bool bridge_line(struct gateway *g, struct str line)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct notice notice;
    if (!g->pin->url || !str_starts(line, "!") ||
        !notice_read(&arena, str_copy(&arena, line), &g->setup.limits, &notice))
        return false;
    if (notice.cause) {
        take_failure(g, &notice);
        return true;
    }
    recheck_forget(g);
    /* The client keeps the instructions that it was shown, and the gate judges the new ones. */
    if (notice.reopened && g->revision) {
        struct opening live = opening_read(&arena, notice.reopened, false, &g->setup.secrets);
        session_keep_unapproved(g, &live.catalog, false);
        session_set_opening(g, &arena, &live, str_of(g->revision));
    }
    return true;
}
