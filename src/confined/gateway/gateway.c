#include <stdio.h>

#include "confined/gateway/session.h"

#define KEPT_MAX 256 /* unapproved definitions from one listing */

static const struct {
    enum item_kind kind;
    const char *method;
} announcements[] = {
    { ITEM_TOOL, "notifications/tools/list_changed" },
    { ITEM_PROMPT, "notifications/prompts/list_changed" },
    { ITEM_TEMPLATE, "notifications/resources/list_changed" },
};

/* Whether `other` shows an item that `pin` does not, or shows it otherwise. */
static bool lacks_any(const struct pin *pin, const struct pin *other, enum item_kind kind)
{
    EACH(item, other->words.catalog) {
        const struct item *same = catalog_match(&pin->words.catalog, item);
        if (item->kind == kind && (!same || same->quarantined != item->quarantined ||
                                   settings_bare(&pin->settings, kind, item->name) !=
                                       settings_bare(&other->settings, kind, item->name)))
            return true;
    }
    return !pin->settings.dev_until != !other->settings.dev_until;
}

static void announce(struct gateway *g, const char *method, const struct request *subscription)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = message_begin_request(&scratch, STR(""), method);
    if (subscription) {
        json_open(&w, "_meta", '{');
        json_put_raw(&w, META_SUBSCRIPTION, subscription->id.raw);
        json_close(&w, '}');
    }
    outbox_add(&g->to_client, message_end(&w));
}

static void announce_changes(struct gateway *g, const struct pin *old, const struct pin *new)
{
    for (size_t i = 0; i < COUNT_OF(announcements); i++) {
        enum item_kind kind = announcements[i].kind;
        if (!lacks_any(old, new, kind) && !lacks_any(new, old, kind))
            continue;
        if (g->revision && g->handshake.offers & KIND_BIT(kind))
            announce(g, announcements[i].method, NULL);
        EACH_REQUEST(request, g->from_client)
            if (request->state == REQUEST_SENT && request->subscribed & KIND_BIT(kind))
                announce(g, announcements[i].method, request);
    }
}

static void adopt(struct gateway *g, const struct packet *reply)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct json *document;
    struct pin *pin;
    struct error err;
    g->generation = reply->head.generation;
    g->pin_status = (enum verdict)reply->head.verdict;
    if (g->pin_status != VERDICT_ALLOW)
        return;
    if (json_read(&arena, str_copy(&arena, reply->field[FIELD_TEXT]), NULL, &document, &err) < 0 ||
        pin_read(&arena, document, &pin, &err) < 0) {
        g->pin_status = VERDICT_PIN_NOT_HONOURED;
        return;
    }
    if (g->pin)
        announce_changes(g, g->pin, pin);
    struct arena old = g->pin_arena;
    g->pin_arena = arena;
    g->pin = pin;
    arena = old;
}

struct packet *session_ask(struct gateway *g, struct arena *arena, struct packet *first)
{
    struct packet *replies = ARENA_NEW(arena, struct packet);
    EACH_LINKED(request, first)
        request->head.generation = g->generation;
    if (g->setup.monitor(g->setup.context, arena, first, replies) < 0) {
        g->pin_status = VERDICT_UNDECIDED;
        *replies = (struct packet){ .field[FIELD_DETAIL] = STR("the monitor has ended") };
        return replies;
    }
    EACH_LINKED(reply, replies)
        if (!reply->next && reply->head.generation != g->generation)
            adopt(g, reply);
    return replies;
}

void session_tell(struct gateway *g, const struct packet *packet)
{
    if (g->setup.monitor(g->setup.context, NULL, packet, NULL) < 0)
        g->pin_status = VERDICT_UNDECIDED;
}

void gateway_refresh(struct gateway *g)
{
    AUTO_ARENA struct arena scratch = { 0 };
    session_ask(g, &scratch, &(struct packet){ .head.type = ASK_PIN });
}

int gateway_init(struct gateway *g, const struct gateway_setup *setup, struct error *err)
{
    *g = (struct gateway){ .setup = *setup, .to_client.fd = -1, .to_server.fd = -1 };
    if (lister_init(&g->lister, &g->setup.limits, &g->setup.secrets, &g->to_server, err) < 0)
        return -1;
    if (setup->failure) {
        snprintf(g->ended, sizeof(g->ended), "pinlatch did not start the server: %s",
                 setup->failure);
        return 0;
    }
    gateway_refresh(g);
    return g->pin ? 0 : error_set(err, "the monitor gave no pin");
}

void gateway_free(struct gateway *g)
{
    EACH_REQUEST(request, g->from_client)
        requests_remove(&g->from_client, request);
    EACH_REQUEST(request, g->from_server)
        requests_remove(&g->from_server, request);
    recheck_forget(g);
    lister_free(&g->lister);
    arena_free(&g->round.arena);
    arena_free(&g->headers_arena);
    arena_free(&g->handshake_arena);
    arena_free(&g->pin_arena);
    arena_free(&g->to_client.arena);
    arena_free(&g->to_server.arena);
}

void session_forward(struct gateway *g, struct request *request, struct str line)
{
    outbox_add(&g->to_server, line);
    request->state = REQUEST_SENT;
    request->sent_after = g->lister.sent;
    request->message = (struct message){ 0 };
    request->meta = STR("");
    arena_free(&request->held);
}

void session_answer(struct gateway *g, struct request *request, struct str line)
{
    outbox_add(&g->to_client, line);
    call_report(g, request, OUTCOME_LOST, STR(""));
    if (request->rule.treatment == TREAT_OPEN && !request->modern)
        g->handshake_until = 0;
    requests_remove(&g->from_client, request);
}

void session_fail(struct gateway *g, struct request *request, const char *cause)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *text =
        str_format(&scratch, "pinlatch: the server \"%s\" failed: %s; run `pinlatch check %s`",
                   g->setup.name, cause, g->setup.name);
    session_answer(g, request, message_error(&scratch, request->id.raw, RPC_SERVER_FAILED, text));
}

void session_refuse(struct gateway *g, struct request *request, const struct decision *decision,
                    const char *cause)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *text = gate_refusal_text(&scratch, g->pin, decision, cause);
    if (!request->takes_tool_error) {
        session_answer(g, request, message_error(&scratch, request->id.raw, RPC_REFUSED, text));
        return;
    }
    /* A model is shown a tool's errors, and often not the protocol's. */
    struct json_writer w = message_begin_result(&scratch, request->id.raw);
    if (request->modern)
        json_put_text(&w, "resultType", "complete");
    json_open(&w, "content", '[');
    message_put_text(&w, str_of(text));
    json_close(&w, ']');
    json_put_bool(&w, "isError", true);
    session_answer(g, request, message_end(&w));
}

void session_set_handshake(struct gateway *g, struct arena *arena, const struct handshake *live,
                           struct str revision)
{
    g->revision = str_dup(arena, revision);
    g->handshake = *live;
    arena_free(&g->handshake_arena);
    g->handshake_arena = *arena;
    *arena = (struct arena){ 0 };
    recheck_forget(g);
}

void session_keep_unapproved(struct gateway *g, const struct catalog *items, bool called)
{
    size_t kept = 0;
    if (g->pin->settings.dev_until)
        return;
    EACH(item, *items) {
        enum item_status pin_status = item_status(g->pin, item);
        if (pin_status == ITEM_IS_APPROVED || pin_status == ITEM_IS_WITHHELD)
            continue;
        if (++kept > KEPT_MAX)
            return;
        AUTO_ARENA struct arena scratch = { 0 };
        struct json_writer w = json_compact(&scratch);
        item_write(&w, item);
        session_ask(
            g, &scratch,
            &(struct packet){ .head = { .type = ASK_KEEP, .verdict = called, .kind = item->kind },
                              .field[FIELD_NAME] = item->name,
                              .field[FIELD_OBSERVED] = digest_to_field(&item->digest),
                              .field[FIELD_TEXT] = json_written(&w) });
    }
}

void gateway_take_line(struct gateway *g, enum sender sender, struct str line)
{
    if (sender == FROM_CLIENT)
        client_line(g, line);
    else if (!g->ended[0] && !bridge_line(g, line))
        server_line(g, line);
}

static const char *how_it_ended(struct gateway *g, struct arena *arena)
{
    struct packet *reply = session_ask(g, arena, &(struct packet){ .head.type = ASK_END });
    return str_format(arena, "%.*s", STR_ARG(reply->field[FIELD_DETAIL]));
}

void gateway_lose_server(struct gateway *g, const char *why)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (g->ended[0])
        return;
    why = why ? why : how_it_ended(g, &scratch);
    snprintf(g->ended, sizeof(g->ended),
             "pinlatch: the server \"%s\" failed: %s; run `pinlatch check %s`", g->setup.name, why,
             g->setup.name);
    g->to_server.broken = true;
    EACH_REQUEST(request, g->from_client) {
        if (request->state == REQUEST_CANCELLED)
            continue;
        if (request_is_held(request) && request->rule.treatment == TREAT_CALL)
            request->state = REQUEST_DUE;
        else if (g->pin_status == VERDICT_SUPERSEDED)
            session_fail(g, request, "it was stopped, as its pin was removed or has new grants");
        else
            session_fail(g, request, why);
    }
    calls_settle(g, &(struct call_basis){ .offer = &(struct offer){ 0 }, .cause = why });
}

int64_t gateway_advance(struct gateway *g)
{
    if (g->handshake_until && g->now >= g->handshake_until) {
        AUTO_ARENA struct arena scratch = { 0 };
        gateway_lose_server(g,
                            str_format(&scratch, "it did not answer within the `start` limit of %s",
                                       unit_format(UNIT_TIME, g->setup.limits.start).text));
    }
    if (g->ended[0])
        return NEVER;
    return g->handshake_until ? g->handshake_until : recheck_advance(g);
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
