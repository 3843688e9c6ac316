#include "confined/gateway/gateway.h"

#include <stdio.h>

int gateway_init(struct gateway *g, const struct gateway_setup *setup, struct monitor_link monitor,
                 struct error *err)
{
    *g = (struct gateway){
        .setup = *setup, .monitor = monitor, .to_client.fd = -1, .to_server.fd = -1
    };
    if (lister_init(&g->lister, &g->setup.limits, &g->setup.secrets, &g->to_server, err) < 0)
        return -1;
    g->lister.others = &g->from_client;
    suggestions_carry(setup->place_flags);
    if (setup->failure) {
        snprintf(g->ended, sizeof(g->ended), "%s", setup->failure);
        return 0;
    }
    session_refresh(g);
    return g->pin ? 0 : error_set(err, "the monitor gave no pin");
}

void gateway_free(struct gateway *g)
{
    EACH_REQUEST(request, g->from_client)
        requests_remove(&g->from_client, request);
    EACH_REQUEST(request, g->from_server)
        requests_remove(&g->from_server, request);
    EACH_REQUEST(request, g->standing)
        requests_remove(&g->standing, request);
    for (size_t i = 0; i < g->question_count; i++)
        arena_free(&g->questions[i].arena);
    notes_forget(g);
    arena_free(&g->server_arena);
    recheck_forget(g);
    lister_free(&g->lister);
    arena_free(&g->round.arena);
    arena_free(&g->headers_arena);
    arena_free(&g->tasks_arena);
    arena_free(&g->handshake_arena);
    arena_free(&g->pin_arena);
    arena_free(&g->to_client.arena);
    arena_free(&g->to_server.arena);
}

static void note_ending(struct gateway *g, const char *why)
{
    snprintf(g->ended, sizeof(g->ended), "the server \"%s\" failed: %s; run `pinlatch check %s`",
             g->setup.name, why, g->setup.name);
    g->to_server.broken = true;
    g->reopening = false;
    g->handshake_until = 0;
}

void gateway_fail_requests(struct gateway *g, const char *why)
{
    note_ending(g, why);
    EACH_REQUEST(request, g->from_client) {
        confirm_withdraw(g, request);
        if (request_is_held(request) && request->rule.treatment == TREAT_CALL)
            request->state = REQUEST_DUE;
        else if (request->state != REQUEST_CANCELLED)
            request_fail(g, request, why);
    }
    recheck_refuse_due(g, why);
}

void gateway_lose_server(struct gateway *g, const char *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct server_ending ending = { .how = MONITOR_ENDED, .is_final = true };
    if (g->ended[0])
        return;
    if (why) {
        g->stays = g->reopening;
        gateway_fail_requests(g, why);
        return;
    }
    if (session_ask(g, &scratch, MSG_EMPTY(ending_query), MSG(server_ending, &ending)))
        session_update_pin(g, &ending.news);
    /* The words for a stop are the monitor's own, and end in advice that must not be cut short. */
    why = ending.is_final ? str_dup(&scratch, str_of(ending.how))
                          : str_format(&scratch, "%.*s", STR_ARG(str_of(ending.how)));
    if (g->outdated && g->pin_status == VERDICT_ALLOW && !ending.is_final) {
        /* Only what the old server had been sent is lost. */
        g->stays = true;
        restart_defer_open(g);
        note_ending(g, why);
        EACH_REQUEST(request, g->from_client)
            if (request->state == REQUEST_SENT)
                request_fail(g, request, why);
        return;
    }
    /* An approval may yet mend this. Our listener would start another session by itself. */
    bool may_be_mended =
        g->pin_status != VERDICT_ALLOW || g->reopening || notes_catch_up(g).tries > 0;
    g->stays = may_be_mended && !ending.is_final && !g->setup.is_listened;
    gateway_fail_requests(g, why);
}

int64_t gateway_advance(struct gateway *g)
{
    int64_t deadline = NEVER;
    if (g->handshake_until && g->now >= g->handshake_until) {
        AUTO_ARENA struct arena scratch = { 0 };
        gateway_lose_server(g,
                            str_format(&scratch, "it did not answer within the `start` limit of %s",
                                       unit_format(UNIT_TIME, g->setup.limits.start).text));
    }
    confirm_expire(g, g->now);
    /* Deciding on a call may bring the news that the server is outdated. */
    do {
        if (restart_is_pending(g))
            deadline = restart_advance(g);
        if (restart_is_pending(g))
            break;
        EACH_REQUEST(request, g->from_client)
            if (request->state == REQUEST_DEFERRED)
                request_forward(g, request, request->line);
        deadline = g->handshake_until ? NEVER : recheck_advance(g);
    } while (restart_is_pending(g));
    if (g->handshake_until)
        deadline = LESSER(deadline, g->handshake_until);
    int64_t for_questions = questions_expire(g, g->now);
    int64_t for_calls = confirm_expire(g, g->now);
    deadline = LESSER(deadline, for_calls);
    return LESSER(deadline, for_questions);
}

bool gateway_holds_requests(const struct gateway *g)
{
    EACH_REQUEST(request, g->from_client)
        if (request_is_held(request))
            return true;
    return false;
}

bool gateway_awaits_answers(const struct gateway *g)
{
    EACH_REQUEST(request, g->from_client)
        if (request->state != REQUEST_CANCELLED && request->rule.treatment != TREAT_SUBSCRIBE)
            return true;
    return false;
}

void gateway_route(struct gateway *g, enum sender sender, struct str line)
{
    if (sender == FROM_CLIENT)
        route_from_client(g, line);
    else if (!g->ended[0])
        route_from_server(g, line);
}
