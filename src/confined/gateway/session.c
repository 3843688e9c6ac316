#include "confined/gateway/gateway.h"

#include <stdio.h>

#include "base/text.h"

#define KEPT_MAX 256 /* unapproved definitions from one listing */
#define SAMPLE_MAX 160

bool session_ask(struct gateway *g, struct arena *arena, struct msg request, struct msg reply)
{
    if (g->monitor.ask(g->monitor.context, arena, request, reply) == 0)
        return true;
    g->pin_status = VERDICT_UNDECIDED;
    return false;
}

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
        bool is_withheld = settings_withhold(&pin->settings, kind, item->name);
        if (item->kind == kind &&
            (!same || is_withheld != settings_withhold(&other->settings, kind, item->name) ||
             same->quarantined != item->quarantined ||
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

void session_update_pin(struct gateway *g, const struct pin_news *news)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct json *document;
    struct pin *pin;
    struct error err;
    if (news->generation == g->generation)
        return;
    g->generation = news->generation;
    g->pin_status = news->status;
    g->outdated = news->outdated;
    snprintf(g->pin_cause, sizeof(g->pin_cause), "%s",
             str_dup(&arena, text_clip(news->cause, sizeof(g->pin_cause) - 1)));
    if (g->pin_status != VERDICT_ALLOW)
        return;
    if (json_read(&arena, str_copy(&arena, news->pin), NULL, &document, &err) < 0 ||
        pin_read(&arena, document, &pin, &err) < 0) {
        g->pin_status = VERDICT_PIN_NOT_HONOURED;
        return;
    }
    EACH(pattern, news->withheld)
        strv_add(&arena, &pin->settings.withheld_by_policy, str_dup(&arena, str_of(*pattern)));
    g->marks = (mark_list){ 0 };
    EACH(mark, news->marks)
        VEC_ADD(&arena, &g->marks,
                { str_dup(&arena, str_of(mark->name)), mark->len, mark->hint, mark->digest });

    for (size_t i = 0; g->pin && i < COUNT_OF(announcements); i++) {
        enum item_kind kind = announcements[i].kind;
        if (!lacks_any(g->pin, pin, kind) && !lacks_any(pin, g->pin, kind))
            continue;
        if (g->revision && g->handshake.offers & KIND_BIT(kind))
            announce(g, announcements[i].method, NULL);
        EACH_REQUEST(request, g->from_client)
            if (request->state == REQUEST_SENT && request->subscribed & KIND_BIT(kind))
                announce(g, announcements[i].method, request);
    }

    arena_free(&g->pin_arena);
    g->pin_arena = arena;
    g->pin = pin;
    arena = (struct arena){ 0 };
}

void session_refresh(struct gateway *g)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct pin_query query = { g->generation };
    struct pin_news news;
    if (session_ask(g, &scratch, MSG(pin_query, &query), MSG(pin_news, &news)))
        session_update_pin(g, &news);
}

void session_keep_handshake(struct gateway *g, struct arena *arena, const struct handshake *live,
                            struct str revision)
{
    g->revision = str_dup(arena, revision);
    g->handshake = *live;
    arena_free(&g->handshake_arena);
    g->handshake_arena = *arena;
    *arena = (struct arena){ 0 };
    recheck_forget(g);
}

/* The client keeps the instructions that it was shown, and the gate checks the new ones. */
void session_replace_handshake(struct gateway *g, struct arena *arena, struct json *result)
{
    struct handshake live = handshake_read(arena, result, false, &g->setup.secrets);
    report_unapproved(g, &live.catalog, false);
    session_keep_handshake(g, arena, &live, str_of(g->revision));
}

void session_cancel_servers_requests(struct gateway *g)
{
    AUTO_ARENA struct arena scratch = { 0 };
    EACH_REQUEST(request, g->from_server) {
        if (request->state == REQUEST_SENT)
            outbox_add(&g->to_client, message_cancellation(&scratch, request->id.raw));
        requests_remove(&g->from_server, request);
    }
}

const char *session_find_secret(const struct gateway *g, struct arena *arena,
                                const struct json *value, struct json **masked)
{
    struct mark_search search = { &g->marks, .encoded_most = SIZE_MAX };
    struct json_limits limits = limits_for_json(&g->setup.limits, 0);
    struct error ignored;
    struct str text = marks_mask(arena, &search, value ? value->raw : STR(""));
    if (search.found && masked && json_read(arena, text, &limits, masked, &ignored) < 0)
        *masked = NULL;
    return search.found;
}

void report_unapproved(struct gateway *g, const struct catalog *items, bool called)
{
    size_t kept = 0;
    if (g->pin->settings.dev_until)
        return;
    EACH(item, *items) {
        enum item_status status = item_status(g->pin, item);
        if (status == ITEM_IS_APPROVED || status == ITEM_IS_WITHHELD)
            continue;
        if (++kept > KEPT_MAX)
            return;
        AUTO_ARENA struct arena scratch = { 0 };
        struct json_writer w = json_compact(&scratch);
        item_write(&w, item);
        struct unapproved_item seen = { item->kind, item->name, item->digest, called,
                                        json_written(&w) };
        session_ask(g, &scratch, MSG(unapproved_item, &seen), MSG_EMPTY(item_kept));
    }
}

void report_refusal(struct gateway *g, enum sender sender, const char *why, struct str sample,
                    const struct request *answered)
{
    AUTO_ARENA struct arena scratch = { 0 };
    sample = secrets_mask(&scratch, &g->setup.secrets, str_head(sample, 8 * KIB));
    struct refused_message refused = { sender, str_of(why), text_clip(sample, SAMPLE_MAX),
                                       answered ? request_invocation(answered) : 0 };
    session_ask(g, NULL, MSG(refused_message, &refused), (struct msg){ 0 });
}

void report_result(struct gateway *g, int64_t invocation, enum call_outcome outcome,
                   struct str output, const char *reason)
{
    struct call_result result = {
        invocation, outcome, { .profile = PROFILE_BYTES }, str_of(reason)
    };
    if (!invocation)
        return;
    if (output.len)
        result.output = digest_known(PROFILE_BYTES, inbox_hash(g->to_client.source, output));
    session_ask(g, NULL, MSG(call_result, &result), (struct msg){ 0 });
}

void request_read_again(struct gateway *g, struct request *request)
{
    struct message *m = &request->message;
    struct error ignored;
    if (message_read(&request->held, m->line, &g->setup.limits, 0, m, &ignored) < 0)
        request_refuse(g, request, &(struct decision){ 0 }, NULL);
}

void request_forward(struct gateway *g, struct request *request, struct str line)
{
    outbox_add(&g->to_server, line);
    request->state = REQUEST_SENT;
    request->sent_after = g->lister.sent;
    request->is_overtaken = false;
    request->since = notes_catch_up(g);
    if (request->continues && g->notes.has_carried)
        request->since = g->notes.carried;
    if (request->rule.treatment == TREAT_OPEN && !request->modern)
        g->handshake_until = g->now + (int64_t)g->setup.limits.start;
    request->message = (struct message){ 0 };
    request->meta = STR("");
    arena_free(&request->held);
}

void request_answer(struct gateway *g, struct request *request, struct str line)
{
    outbox_pass(&g->to_client, line);
    report_result(g, request->invocation, CALL_LOST, STR(""), NULL);
    if (request->rule.treatment == TREAT_OPEN && !request->modern)
        g->handshake_until = 0;
    requests_remove(&g->from_client, request);
}

void request_fail(struct gateway *g, struct request *request, const char *cause)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *text =
        str_format(&scratch, "pinlatch: the server \"%s\" failed: %s; run `pinlatch check %s`",
                   g->setup.name, cause, g->setup.name);
    request_answer_noted(g, request,
                         message_error(&scratch, request->id.raw, RPC_SERVER_FAILED, text), true,
                         STR(""));
}

void request_refuse(struct gateway *g, struct request *request, const struct decision *decision,
                    const char *cause)
{
    AUTO_ARENA struct arena scratch = { 0 };
    if (decision->verdict == g->pin_status && g->pin_cause[0])
        cause = g->pin_cause;
    const char *text =
        suggestions_completed(&scratch, gate_refusal_text(&scratch, g->pin, decision, cause));
    struct str line = message_error(&scratch, request->id.raw, RPC_REFUSED, text);
    /* A model is shown a tool's errors, and often not the protocol's. */
    if (request->rule.treatment == TREAT_CALL && request->rule.kind == ITEM_TOOL &&
        !request->asks_for_task) {
        struct json_writer w = message_begin_result(&scratch, request->id.raw);
        if (request->modern)
            json_put_text(&w, "resultType", "complete");
        json_open(&w, "content", '[');
        message_put_text(&w, str_of(text));
        json_close(&w, ']');
        json_put_bool(&w, "isError", true);
        line = message_end(&w);
    }
    if (decision->verdict == VERDICT_LISTING_FAILED)
        request_answer_noted(g, request, line, true, STR(""));
    else
        request_answer(g, request, line);
}
